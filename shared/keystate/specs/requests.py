"""What a run can be asked to do."""

from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import Field, model_validator

from keystate.errors import InvalidInput
from keystate.specs.base import Digest, EnvironmentId, Name, Reference, Seed, Spec
from keystate.specs.offline import Algorithm, EvaluateOptions, ReproduceOptions
from keystate.specs.options import (
    RANKINGS,
    ExplainOptions,
    ExportOptions,
    FitOptions,
    GenerateOptions,
    ImportOptions,
    LabelOptions,
    PerturbOptions,
    RecordOptions,
    SelectOptions,
)
from keystate.specs.results import (
    ClipInfo,
    DatasetInfo,
    EvaluationInfo,
    ExplanationInfo,
    ExportFormat,
    ExportInfo,
    Info,
    ModelInfo,
    PreferencesInfo,
    QueriesInfo,
    ReproductionInfo,
    ScoresInfo,
    Span,
    StudyInfo,
)

MOST_TESTS = 10_000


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


class RecordDataset(Task, RecordOptions):
    """`policy` is an upload that holds one exported policy. Without it, play is random."""

    makes = DatasetInfo
    env: EnvironmentId
    name: Name
    policy: Digest | None = None


class GeneratePreferences(Task, GenerateOptions):
    makes = PreferencesInfo
    dataset: Reference
    name: Name


class ImportPreferences(Task, LabelOptions):
    makes = PreferencesInfo
    upload: Digest
    dataset: Reference | None = None
    name: Name


class SelectQueries(Task, SelectOptions):
    """`earlier` is a result of this task on fewer of the same labels, whose curve it carries on."""

    makes = QueriesInfo
    preferences: Reference
    earlier: Digest | None = None


class RenderClip(Task, Span):
    makes = ClipInfo
    dataset: Reference
    env: EnvironmentId | None = None


class Train(Task, FitOptions):
    makes = ModelInfo
    preferences: Reference
    name: Name


class ImportModel(Task):
    makes = ModelInfo
    upload: Digest
    name: Name


class ExportDataset(Task, ExportOptions):
    makes = ExportInfo
    dataset: Reference
    model: Reference | None = None
    format: ExportFormat = "minari"
    minari_id: str = Field("exported-v0", pattern=r"^([-\w]+/)*[-\w]+-v\d+$", max_length=256)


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


class Evaluate(Task, EvaluateOptions):
    makes = EvaluationInfo
    models: tuple[Reference, ...] = Field(min_length=1, max_length=8)
    dataset: Reference | None = None


class Subject(Spec):
    """One dataset of a reproduction. Validation fills in the rest."""

    dataset: Reference
    title: Reference | None = None
    expert: bool | None = None
    algo: Algorithm | None = None
    frames: bool | None = None
    env: str | None = None


def subjects(datasets: Sequence[str], experts: Sequence[str] | None) -> list[Subject]:
    for name in set(experts or ()) - set(datasets):
        raise InvalidInput(f"The expert {name!r:.130} is not among the datasets. Add it to them.")
    return [
        Subject.checked(dataset=name, expert=None if experts is None else name in experts)
        for name in dict.fromkeys(datasets)
    ]


class Reproduce(Task, ReproduceOptions):
    makes = ReproductionInfo
    datasets: tuple[Subject, ...] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _is_of_a_size_to_schedule(self) -> Self:
        tests = len(self.datasets) * self.seeds * len(EvaluateOptions.taken_from(self).stops())
        if tests > MOST_TESTS:
            raise ValueError(
                f"Datasets × seeds × checkpoints is {tests:,}, and a run takes {MOST_TESTS:,}. "
                "Split the datasets over several runs."
            )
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
    record_dataset: RecordDataset | None = None
    evaluate: Evaluate | None = None
    reproduce: Reproduce | None = None
    import_model: ImportModel | None = None
    export_dataset: ExportDataset | None = None
    select_queries: SelectQueries | None = None
    render_clip: RenderClip | None = None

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
