"""Descriptions of artifacts. The same records go in manifests, over gRPC and into `--json`."""

from typing import ClassVar

from keystate.specs.base import Spec
from keystate.specs.options import Method, Ranking, Recipe

SCORE_NAMES = ("importance", "weight", "reward", "percentile")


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
    environment: Environment | None = None


class PreferencesInfo(Info):
    kind = "preferences"
    dataset: str
    pairs: int
    ties: int
    labels: int
    segments: int
    longest_segment: int
    synthetic: bool


class Trial(Spec):
    """How one pair of penalties did on the held-out pairs."""

    lambda1: float
    lambda2: float
    held_out_pairs: int
    loss: float | None = None
    accuracy: float | None = None


class TrialInfo(Info):
    kind = "trial"
    trial: Trial


class FitInfo(Info):
    kind = "fit"
    lambda1: float
    lambda2: float


class ModelInfo(Info):
    kind = "model"
    preferences: str
    dataset: str
    method: Method
    recipe: Recipe
    seed: int
    state_shape: tuple[int, ...]
    features: tuple[str, ...] = ()
    lambda1: float
    lambda2: float
    held_out_pairs: int
    held_out_accuracy: float | None = None
    unseen_episodes: int
    unseen_accuracy: float | None = None
    search: tuple[Trial, ...] = ()


class ScoresInfo(Info):
    kind = "scores"
    model: str
    dataset: str
    steps: int


class Moment(Spec):
    episode: int
    step: int
    importance: float
    weight: float
    reward: float
    percentile: float


class PoliciesInfo(Info):
    kind = "policies"
    dataset: str


class ReturnsInfo(Info):
    """Its blob holds the return of each policy in each test episode."""

    kind = "returns"
    environment: str


class Arm(Spec):
    """`returns` holds one mean over test episodes for each seed. With one seed there is no `stderr`."""

    ranking: Ranking
    fraction: float
    mean: float
    stderr: float | None = None
    returns: tuple[float, ...] = ()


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
