"""Descriptions of artifacts. The same records go in manifests, over gRPC and into `--json`."""

from typing import ClassVar, Literal

from pydantic import Field

from keystate import limits
from keystate.specs.base import Spec
from keystate.specs.offline import Algorithm
from keystate.specs.options import Method, Penalties, Recipe

SCORE_NAMES = ("importance", "weight", "reward", "percentile", "far", "spread")
ExportFormat = Literal["minari", "d4rl"]
ClipSource = Literal["frames", "robot", "plots"]
STEPS_A_SECOND = 20
Crossing = Literal["all", "d4rl"]
"""How a segment runs on past its episode's end: through every step, or past each timeout row."""


class Info(Spec):
    """`digest` and `name` are filled in when an artifact is looked up; its manifest holds neither."""

    kind: ClassVar[str]
    digest: str = ""
    name: str | None = None


class UploadInfo(Info):
    kind = "upload"
    files: int


class Environment(Spec):
    """What a dataset says of its environment. It never says which code to load."""

    id: str
    options_json: str = "{}"
    step_limit: int | None = None
    wrappers: tuple[str, ...] = ()


class DatasetInfo(Info):
    kind = "dataset"
    episodes: int
    steps: int
    terminated: int
    shortest: int
    longest: int
    state_shape: tuple[int, ...]
    features: tuple[str, ...] = ()
    has_actions: bool
    action_shape: tuple[int, ...] = ()
    mean_return: float | None = None
    lowest_return: float | None = None
    highest_return: float | None = None
    environment: Environment | None = None
    format: str | None = None
    infos: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def env_id(self) -> str | None:
        return self.environment.id if self.environment else None


class PreferencesInfo(Info):
    kind = "preferences"
    dataset: str
    pairs: int
    ties: int
    labels: int
    segments: int
    longest_segment: int
    synthetic: bool
    teacher: str | None = None
    crossing: Crossing | None = None
    crossing_segments: int = 0
    length_accuracy: float | None = None
    notes: tuple[str, ...] = ()
    active: bool = False


class Span(Spec):
    """Consecutive steps of one episode."""

    episode: int = Field(ge=0, le=limits.DATASET_STEPS)
    start: int = Field(ge=0, le=limits.DATASET_STEPS)
    length: int = Field(ge=1, le=limits.SEGMENT_STEPS)


class Query(Spec):
    first: Span
    second: Span


class CurvePoint(Spec):
    """How the fit to the first so many `labels` does on the test pairs, and against the dataset's rewards."""

    labels: int
    test_pairs: int
    accuracy: float | None = None
    true_accuracy: float | None = None


class QueriesInfo(Info):
    """The best come first. Its blobs are the fits behind the `curve`, which is empty if they are random."""

    kind = "queries"
    dataset: str
    actions: bool
    queries: tuple[Query, ...] = ()
    curve: tuple[CurvePoint, ...] = ()


class ClipInfo(Info):
    """Its blob is an MP4 video, with a frame for each step."""

    kind = "clip"
    dataset: str
    source: ClipSource
    steps: int


class Trial(Penalties):
    """How one candidate did on the held-out pairs."""

    held_out_pairs: int
    loss: float | None = None
    accuracy: float | None = None
    brief: bool = False


class TrialInfo(Info):
    """Its blob holds each trial's loss on each held-out pair."""

    kind = "trial"
    trials: tuple[Trial, ...]
    untied_pairs: int


class FitInfo(Info):
    kind = "fit"


class ModelInfo(Info):
    kind = "model"
    preferences: str
    dataset: str
    method: Method
    recipe: Recipe
    seed: int
    state_shape: tuple[int, ...]
    features: tuple[str, ...] = ()
    actions: bool
    action_shape: tuple[int, ...] = ()
    mask: tuple[str, ...] = ()
    members: int
    lambda1: float
    lambda2: float
    decay: float
    held_out_pairs: int
    held_out_accuracy: float | None = None
    length_accuracy: float | None = None
    learned_nothing: bool
    agreement: float | None = None
    unseen_episodes: int
    unseen_accuracy: float | None = None
    search: tuple[Trial, ...] = ()


class ScoresInfo(Info):
    kind = "scores"
    model: str
    dataset: str
    steps: int


class ExportInfo(Info):
    """Its blobs are the files."""

    kind = "export"
    format: ExportFormat
    episodes: int
    steps: int
    size_bytes: int
    notes: tuple[str, ...] = ()


class Moment(Spec):
    episode: int
    step: int
    importance: float
    weight: float
    reward: float
    percentile: float
    far: bool
    spread: float | None = None


class Feature(Spec):
    """How one input differs on the top states of one `side`: those above the median reward, or below it."""

    name: str
    column: int
    side: Literal["good", "bad"]
    separation: float
    reliance: float
    top_median: float
    median: float


class ExplanationInfo(Info):
    kind = "explanation"
    model: str
    dataset: str
    scores: str
    moments: tuple[Moment, ...] = ()
    features: tuple[Feature, ...] = ()
    frames: bool
    learned_nothing: bool


class PoliciesInfo(Info):
    """Arms that remove the same states share a policy. A blob says which is each arm's."""

    kind = "policies"
    dataset: str


class ReturnsInfo(Info):
    """Its blob holds the return of each arm in each test episode."""

    kind = "returns"
    environment: str


class Arm(Spec):
    """`returns` holds one mean over test episodes for each seed. With one seed there is no `stderr`."""

    ranking: str
    fraction: float
    mean: float
    stderr: float | None = None
    returns: tuple[float, ...] = ()


class Comparison(Spec):
    """How much more return `ranking` costs than `control`, with the ends of its 95% confidence interval."""

    ranking: str
    control: str
    outcome: Literal["more", "less", "unclear", "identical"]
    difference: float
    low: float | None = None
    high: float | None = None


class StudyInfo(Info):
    kind = "study"
    model: str
    dataset: str
    scores: str
    environment: str
    seeds: int
    episodes: int
    bc_steps: int
    baseline: float
    baseline_stderr: float | None = None
    baseline_returns: tuple[float, ...] = ()
    arms: tuple[Arm, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    verdict: tuple[str, ...] = ()


class RewardArm(Spec):
    """The policies trained on one reward. `returns` holds each seed's mean over its test episodes, and
    `curve` the mean of those at each checkpoint. Only a learned reward has a `model`. `strengths` says how
    much of its change from the data's clone each seed's policy kept, if it was checked against that."""

    reward: Literal["learned", "true", "constant"]
    model: str | None = None
    method: Method | None = None
    mean: float
    stderr: float | None = None
    returns: tuple[float, ...] = ()
    normalised: float | None = None
    normalised_stderr: float | None = None
    curve: tuple[float, ...] = ()
    strengths: tuple[float, ...] = ()


class EvaluationInfo(Info):
    kind = "evaluation"
    dataset: str
    environment: str
    algo: Algorithm
    recipe: Recipe
    steps: int
    ending: Literal["bad", "good"]
    seeds: int
    episodes: int
    episode_steps: int | None = None
    checkpoint_steps: tuple[int, ...] = ()
    dataset_return: float | None = None
    arms: tuple[RewardArm, ...] = ()
    verdict: tuple[str, ...] = ()


class Reproduced(Spec):
    title: str
    evaluation: EvaluationInfo
    study: StudyInfo | None = None


class ReproductionInfo(Info):
    kind = "reproduction"
    datasets: tuple[Reproduced, ...] = ()


# The results that have a report. They have no names, so their runs keep them.
REPORTED = (StudyInfo, ExplanationInfo, EvaluationInfo, ReproductionInfo)
