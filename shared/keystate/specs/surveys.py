"""Surveys: preferences that people are still adding to. What is asked, what is answered, and the report."""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from keystate import limits
from keystate.specs.base import Digest, EnvironmentId, Name, Reference, Spec
from keystate.specs.results import CurvePoint, Info, Span

Topic = Literal["pairs", "moments"]
Choice = Literal["left", "right", "tie", "yes", "no", "skip", "undo"]
CHOICES: dict[Topic, tuple[Choice, ...]] = {
    "pairs": ("left", "right", "tie", "skip", "undo"),
    "moments": ("yes", "no", "skip", "undo"),
}
# The page trains a model under the survey's name and this.
MODEL_SUFFIX = "/live"


def _tidy_person(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name or any(unicodedata.category(letter) == "Cc" for letter in name):
        raise ValueError("give a name, with no control characters")
    return name


Person = Annotated[str, Field(max_length=limits.PERSON_LETTERS), AfterValidator(_tidy_person)]
Overlap = Annotated[float, Field(ge=0, le=1)]


class SurveyOptions(Spec):
    length: int | None = Field(
        None,
        ge=1,
        le=limits.SEGMENT_STEPS,
        description="Steps in a clip. By default 60, or half the median episode if that is 60 or less.",
    )


class PageOptions(SurveyOptions):
    overlap: Overlap = Field(
        0.2, description="The share of each person's pairs that another has answered, to measure agreement."
    )
    actions: bool = Field(
        False, description="Let the page's models depend on the action as well as the state."
    )
    env: EnvironmentId | None = Field(
        None, description="The Gymnasium environment to draw clips with. By default, the dataset's."
    )
    model: Reference | None = Field(
        None, description="The model for the results and the blind check. By default, one of these answers."
    )


class SurveyOpening(SurveyOptions):
    dataset: Reference
    name: Name

    @model_validator(mode="after")
    def _leaves_room_for_the_model(self) -> Self:
        if len((self.name + MODEL_SUFFIX).encode()) > 120:
            raise ValueError(f"Give a name of at most {120 - len(MODEL_SUFFIX)} bytes.")
        return self


class SurveyInfo(Info):
    """`title` is the name that it was opened under. `key` is a random secret, for the link to its page."""

    kind = "survey"
    title: str
    dataset: str
    length: int
    key: str


class Question(Spec):
    """Two clips, the left one first. Or one clip, the `step` to judge, and the `scores` that it came from.

    `revision` counts what this person has sent on it before.
    """

    clips: tuple[Span, ...] = Field(min_length=1, max_length=2)
    step: int | None = Field(None, ge=0, le=limits.DATASET_STEPS)
    scores: Digest | None = None
    revision: int = Field(0, ge=0, le=1_000_000)

    @model_validator(mode="after")
    def _is_a_pair_or_a_moment(self) -> Self:
        is_pair = len(set(self.clips)) == 2
        if (self.step is None, self.scores is None, len(self.clips) == 2) != (is_pair,) * 3:
            raise ValueError("A question has two different clips, or one with a step and its scores.")
        return self

    @property
    def topic(self) -> Topic:
        return "pairs" if self.step is None else "moments"

    @property
    def id(self) -> str:
        """The same whichever way round a pair is shown."""
        if self.step is not None:
            return f"{self.clips[0].episode}.{self.step}.{str(self.scores)[-16:]}"
        return "-".join(sorted(f"{clip.episode}.{clip.start}.{clip.length}" for clip in self.clips))


class Answer(Spec):
    """`undo` takes back the revision before it. The service sets `time`."""

    annotator: Person
    question: Question
    choice: Choice
    note: str = Field("", max_length=limits.NOTE_LETTERS)
    time: datetime | None = None

    @model_validator(mode="after")
    def _suits_its_question(self) -> Self:
        if self.choice not in (choices := CHOICES[self.question.topic]):
            raise ValueError(f"Answer this question with one of: {', '.join(choices)}.")
        return self

    @property
    def preference(self) -> float | None:
        """As in `Labels`, with the clip that comes first in the dataset as segment a."""
        if self.choice not in ("left", "right"):
            return 0.5 if self.choice == "tie" else None
        left, right = ((clip.episode, clip.start, clip.length) for clip in self.question.clips)
        return float((self.choice == "left") == (left < right))


class Asking(Spec):
    """`held` are the questions that the caller has already. `recent` asks for past answers too."""

    survey: Reference
    annotator: Person
    topic: Topic = "pairs"
    count: int = Field(1, ge=0, le=100)
    overlap: Overlap = PageOptions.model_fields["overlap"].default
    held: tuple[Question, ...] = Field((), max_length=1000)
    recent: bool = False


class Questions(Spec):
    """`answered` counts this person's standing answers on the topic. `recent` has the latest last."""

    questions: tuple[Question, ...] = ()
    answered: int
    recent: tuple[Answer, ...] = ()


class Tally(Spec):
    """`agreement` is the share of others' answers to this person's pairs that match."""

    annotator: str
    labels: int
    skips: int
    agreement: float | None = None


class BlindCheck(Spec):
    """How often moments of each kind were judged critical, with the 95% interval of the difference."""

    model: str
    top_moments: int
    random_moments: int
    top_rate: float | None = None
    random_rate: float | None = None
    low: float | None = None
    high: float | None = None


class SurveyReport(Spec):
    """`alpha` is Krippendorff's, and `notes` are the latest answers that have one."""

    labels: int
    pairs: int
    skips: int
    people: tuple[Tally, ...] = ()
    shared_pairs: int
    agreement: float | None = None
    alpha: float | None = None
    curve: tuple[CurvePoint, ...] = ()
    queries: str | None = None
    checks: tuple[BlindCheck, ...] = ()
    notes: tuple[Answer, ...] = ()
