"""Jobs: functions from a spec and input artifacts to one artifact."""

import hashlib
import json
from functools import cached_property
from typing import Any, ClassVar, Literal

from keystate.specs.base import Seed, Spec
from keystate.specs.options import CloneOptions, FitOptions, GenerateOptions, ImportOptions, PerturbOptions

Queue = Literal["cpu", "gpu"]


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
    activity = "Reading the dataset"


class RecordEpisodes(JobSpec):
    activity = "Recording episodes"
    episodes: int
    seed: Seed


class LabelPairs(JobSpec, GenerateOptions):
    activity = "Labelling pairs"


class ReadLabels(JobSpec):
    activity = "Reading the labels"


class TryPenalties(JobSpec, FitOptions):
    activity = "Testing on held-out pairs"
    queue = "gpu"


class FitModel(JobSpec, FitOptions):
    """Without both penalties, it takes those of the best trial among its inputs."""

    activity = "Fitting on all pairs"
    queue = "gpu"


class AssessModel(JobSpec, FitOptions):
    activity = "Assessing the model"


class ScoreSteps(JobSpec):
    activity = "Scoring the dataset"


class ClonePolicies(JobSpec, CloneOptions):
    """One seed's policies: the baseline, then one for each of `arms()`."""

    activity = "Cloning policies"
    queue = "gpu"
    seed: Seed


class RollOut(JobSpec):
    activity = "Testing policies"
    env: str | None
    episodes: int
    seed: Seed


class SummariseStudy(JobSpec, PerturbOptions):
    activity = "Drawing the report"
