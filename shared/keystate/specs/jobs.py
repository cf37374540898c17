"""Jobs: functions from a spec and input artifacts to one artifact."""

import hashlib
import json
from functools import cached_property
from typing import Any, ClassVar, Literal

from keystate.specs.base import Seed, Spec
from keystate.specs.offline import EvaluateOptions, OfflineOptions
from keystate.specs.options import (
    CloneOptions,
    ExplainOptions,
    ExportOptions,
    GenerateOptions,
    ImportOptions,
    LabelOptions,
    LearnOptions,
    Penalties,
    PerturbOptions,
    RecordOptions,
    SelectOptions,
    Teacher,
)
from keystate.specs.results import ExportFormat, Span

Queue = Literal["cpu", "gpu"]
ServiceName = Literal["preferences", "training", "scoring", "evaluation", "orchestrator"]


def canonical_json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Job(Spec):
    """A job as it is queued. `inputs` are digests."""

    kind: str
    version: int
    spec: dict[str, Any]
    inputs: dict[str, str]

    @cached_property
    def key(self) -> str:
        return digest_of(canonical_json(self.model_dump()))


class JobResult(Spec):
    """The artifact that a job made, and when it worked on it, in seconds since the epoch."""

    artifact: str
    started: float
    finished: float


class JobSpec(Spec):
    """Raise `version` with any change to what the job computes, or old results will be reused."""

    version: ClassVar[int] = 1
    queue: ClassVar[Queue] = "cpu"
    activity: ClassVar[str]

    def job(self, inputs: dict[str, str]) -> Job:
        spec = self.model_dump(mode="json")
        return Job(kind=type(self).__name__, version=self.version, spec=spec, inputs=inputs)


class ReadDataset(JobSpec, ImportOptions):
    version = 3
    activity = "Reading the dataset"


class RecordEpisodes(JobSpec):
    version = 2
    activity = "Recording episodes"
    episodes: int
    seed: Seed


class PlayEpisodes(JobSpec, RecordOptions):
    """At random, unless there is an input called `policy`."""

    version = 2
    activity = "Recording episodes"
    env: str


class LabelPairs(JobSpec, GenerateOptions):
    version = 3
    activity = "Labelling pairs"


class ChooseQueries(JobSpec, SelectOptions):
    """At random, if its input is a `dataset` and not `preferences`. It carries on the curve of `earlier`."""

    activity = "Choosing pairs"
    queue = "gpu"


class LabelQueries(JobSpec):
    """Adds a teacher's labels for its input `queries` to its input `preferences`, if it has one."""

    activity = "Labelling pairs"
    teacher: Teacher
    labels_per_pair: int
    seed: Seed
    last: bool


class DrawClip(JobSpec, Span):
    activity = "Drawing a clip"
    env: str | None


class ReadLabels(JobSpec, LabelOptions):
    version = 2
    activity = "Reading the labels"


class ReadModelFile(JobSpec):
    activity = "Reading the model"


class TryPenalties(JobSpec, LearnOptions):
    """A trial of each candidate, as one stacked computation.

    With `briefly_first`, brief trials of the first and the last take their place if the reward looks smooth.
    """

    version = 3
    activity = "Testing on held-out pairs"
    queue = "gpu"
    candidates: tuple[Penalties, ...]
    briefly_first: bool = False


class FitModel(JobSpec, LearnOptions):
    """Without `penalties`, it takes those of the best trial among its inputs.

    If that trial was brief, its result is its input called `brief`.
    """

    version = 3
    activity = "Fitting on all pairs"
    queue = "gpu"
    members: int
    penalties: Penalties | None
    brief: bool = False


class AssessModel(JobSpec, LearnOptions):
    version = 4
    activity = "Assessing the model"


class ScoreSteps(JobSpec):
    version = 3
    activity = "Scoring the dataset"


class WriteExport(JobSpec, ExportOptions):
    """With an input called `scores`, it adds a model's."""

    activity = "Writing the dataset"
    format: ExportFormat
    minari_id: str


class ExplainScores(JobSpec, ExplainOptions):
    version = 2
    activity = "Drawing the explanation"


class ClonePolicies(JobSpec, CloneOptions):
    """One seed's policies: the baseline, then one for each of `arms()`.

    An input called `own` is a user's ranking, and takes the place of importance.
    """

    version = 4
    activity = "Cloning policies"
    queue = "gpu"
    seed: Seed


class TrainPolicies(JobSpec, OfflineOptions):
    """The steps from `start` to `stop`. Unless they are the first, it goes on from its input `checkpoint`.

    With `fallbacks`, it gives the candidates that `CheckPolicies` chooses from.
    """

    activity = "Training policies"
    queue = "gpu"
    seeds: tuple[Seed, ...]
    start: int
    stop: int
    fallbacks: bool


class CheckPolicies(JobSpec):
    activity = "Checking policies against their clone"
    env: str | None
    episode_steps: int | None
    ending: str
    checks: int
    seed: Seed


class RollOut(JobSpec):
    version = 3
    activity = "Testing policies"
    env: str | None
    episodes: int
    episode_steps: int | None = None
    seed: Seed


class SummariseStudy(JobSpec, PerturbOptions):
    version = 2
    activity = "Drawing the report"
    own_names: tuple[str, ...]


class SummariseEvaluation(JobSpec, EvaluateOptions):
    version = 2
    activity = "Drawing the report"


class SummariseReproduction(JobSpec):
    activity = "Drawing the report"
    titles: tuple[str, ...]
