"""What keystate reads from the environment, as KEYSTATE_ and the field's name in capitals."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, FilePath, SecretStr, ValidationError

from keystate.errors import InvalidInput
from keystate.specs.base import Spec


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _fits_a_header(token: SecretStr) -> SecretStr:
    if not all("!" <= character <= "~" for character in token.get_secret_value()):
        raise ValueError("use printable ASCII with no spaces")
    return token


Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]


class Settings(Spec):
    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        Path("~/.keystate"),
        validate_default=True,
        description="The folder that holds all data on one machine.",
    )
    address: str | None = Field(
        None,
        description="HOST:PORT of a server, or https://HOST:PORT for TLS. "
        "Unset, a command joins or starts its home's own server.",
    )
    token: Token | None = Field(None, description="The token that clients send and servers demand.")
    label_token: Token | None = Field(
        None,
        description="The token that a labelling page demands, if not KEYSTATE_TOKEN. It opens nothing else.",
    )
    ca_file: FilePath | None = Field(
        None, description="A PEM file with the certificates to trust for TLS, in place of the public ones."
    )
    patience_seconds: float = Field(
        120, ge=0, description="How long a call waits for a server or a store that has gone away."
    )
    workers: int = Field(
        default_factory=lambda: min(usable_cores(), 8),
        ge=1,
        description="Training jobs that run at once; the cores are shared among them. One a core, up to 8.",
    )
    environment_modules: str = Field(
        "", description="Modules that register Gymnasium environments, separated by commas."
    )
    idle_seconds: float = Field(
        3, ge=0, description="How long a home's own server stays after its last client and run."
    )
    abandon_seconds: float = Field(
        3, gt=0, description="How long a run that is not detached goes on with nobody watching it."
    )

    @property
    def secret(self) -> str | None:
        return self.token.get_secret_value() if self.token else None

    @classmethod
    def read(cls, **overrides: object) -> Self:
        # Not pydantic-settings, whose import would add a tenth of a second to each of three processes.
        given = {
            name: overrides.get(name) or os.environ.get(f"KEYSTATE_{name.upper()}")
            for name in cls.model_fields
        }
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(f"KEYSTATE_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None
