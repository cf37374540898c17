"""What a run can be asked to do."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from keystate.specs.base import Digest, Name, Reference, Seed, Spec
from keystate.specs.options import (
    RANKINGS,
    ExplainOptions,
    FitOptions,
    GenerateOptions,
    ImportOptions,
    PerturbOptions,
)
from keystate.specs.results import (
    DatasetInfo,
    ExplanationInfo,
    Info,
    ModelInfo,
    PreferencesInfo,
    ScoresInfo,
    StudyInfo,
)


class Task(Spec):
    makes: ClassVar[type[Info]]


class ImportDataset(Task, ImportOptions):
    makes = DatasetInfo
    upload: Digest
    name: Name


class RecordDemo(Task):
    makes = DatasetInfo
    name: Name
    episodes: int = Field(100, ge=1, le=1000)
    seed: Seed = 0


class GeneratePreferences(Task, GenerateOptions):
    makes = PreferencesInfo
    dataset: Reference
    name: Name


class ImportPreferences(Task):
    makes = PreferencesInfo
    upload: Digest
    dataset: Reference | None = None
    name: Name


class Train(Task, FitOptions):
    makes = ModelInfo
    preferences: Reference
    name: Name


class ScoreDataset(Task):
    makes = ScoresInfo
    model: Reference
    dataset: Reference


class Explain(Task, ExplainOptions):
    makes = ExplanationInfo
    model: Reference
    dataset: Reference | None = None


class OwnRanking(Spec):
    """`upload` holds one .npy file, with a score for each step of the dataset."""

    name: Name
    upload: Digest


class Perturb(Task, PerturbOptions):
    makes = StudyInfo
    model: Reference
    dataset: Reference | None = None
    own_rankings: tuple[OwnRanking, ...] = Field((), max_length=20)

    @model_validator(mode="after")
    def _rankings_have_distinct_names(self) -> Self:
        taken: set[str] = {*RANKINGS}
        for own in self.own_rankings:
            if own.name.lower() in taken:
                raise ValueError(f"There is a ranking called {own.name} already. Give yours another name.")
            taken.add(own.name.lower())
        return self


class RunRequest(Spec):
    """Holds exactly one task."""

    import_dataset: ImportDataset | None = None
    record_demo: RecordDemo | None = None
    generate_preferences: GeneratePreferences | None = None
    import_preferences: ImportPreferences | None = None
    train: Train | None = None
    score_dataset: ScoreDataset | None = None
    perturb: Perturb | None = None
    explain: Explain | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        (kind,) = (name for name, field in cls.model_fields.items() if field.annotation == type(task) | None)
        return cls.model_validate({kind: task})

    @model_validator(mode="after")
    def _holds_one_task(self) -> Self:
        if sum(task is not None for _, task in self) != 1:
            raise ValueError(f"A run needs exactly one of: {', '.join(type(self).model_fields)}.")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind, task in self if task is not None)

    @property
    def task(self) -> Task:
        task: Task = getattr(self, self.kind)
        return task
