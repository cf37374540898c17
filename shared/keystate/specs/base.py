"""The base of every spec, and the field types that they share."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from keystate.errors import InvalidInput

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_NAME = re.compile(r"\w[\w.+@/-]*")
# Gymnasium imports whatever precedes a colon in an id, so there is none.
ENVIRONMENT_ID = re.compile(r"[\w./-]{1,128}")


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, /, **fields: Any) -> Self:
        """Build one from users' input, with a one-line error."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InvalidInput(explain(error)) from None

    @classmethod
    def taken_from(cls, other: "Spec", /, **fields: Any) -> Self:
        """Build one from the fields that it shares with `other`, and those given."""
        return cls(**{**other.model_dump(include=set(cls.model_fields)), **fields})


def explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), None)
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        return f"There is no option called {field}."
    if problem["type"] == "missing":
        return f"{field} is required."
    return (
        f"{field} cannot be {problem['input']!r:.80}: {reason[0].lower()}{reason[1:]}." if field else reason
    )


def is_name(text: str) -> bool:
    # A name is stored as a file name of twice its length, and those end at 255 bytes.
    return bool(_NAME.fullmatch(text)) and len(text.encode()) <= 120


def _such_that(holds: Callable[[str], object], remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not holds(text):
            raise ValueError(remedy)
        return text

    return AfterValidator(check)


Name = Annotated[
    str, _such_that(is_name, "use up to 120 letters, digits and _.+@/-, starting with no symbol")
]
Digest = Annotated[str, _such_that(DIGEST.fullmatch, "give sha256: and 64 hexadecimal digits")]
Reference = Annotated[str, Field(min_length=1, max_length=120)]
"""A name or a digest."""
EnvironmentId = Annotated[str, _such_that(ENVIRONMENT_ID.fullmatch, "give a Gymnasium id such as Hopper-v5")]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
