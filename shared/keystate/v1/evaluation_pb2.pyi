from keystate.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Perturb(_message.Message):
    __slots__ = ("model", "dataset", "seeds", "fractions", "rankings", "bc_steps", "episodes", "env", "own_rankings", "episode_steps")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    FRACTIONS_FIELD_NUMBER: _ClassVar[int]
    RANKINGS_FIELD_NUMBER: _ClassVar[int]
    BC_STEPS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    OWN_RANKINGS_FIELD_NUMBER: _ClassVar[int]
    EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    model: str
    dataset: str
    seeds: int
    fractions: _containers.RepeatedScalarFieldContainer[float]
    rankings: _containers.RepeatedScalarFieldContainer[str]
    bc_steps: int
    episodes: int
    env: str
    own_rankings: _containers.RepeatedCompositeFieldContainer[OwnRanking]
    episode_steps: int
    def __init__(self, model: _Optional[str] = ..., dataset: _Optional[str] = ..., seeds: _Optional[int] = ..., fractions: _Optional[_Iterable[float]] = ..., rankings: _Optional[_Iterable[str]] = ..., bc_steps: _Optional[int] = ..., episodes: _Optional[int] = ..., env: _Optional[str] = ..., own_rankings: _Optional[_Iterable[_Union[OwnRanking, _Mapping]]] = ..., episode_steps: _Optional[int] = ...) -> None: ...

class OwnRanking(_message.Message):
    __slots__ = ("name", "upload")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    name: str
    upload: str
    def __init__(self, name: _Optional[str] = ..., upload: _Optional[str] = ...) -> None: ...

class Arm(_message.Message):
    __slots__ = ("ranking", "fraction", "mean", "stderr", "returns")
    RANKING_FIELD_NUMBER: _ClassVar[int]
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    STDERR_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    ranking: str
    fraction: float
    mean: float
    stderr: float
    returns: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, ranking: _Optional[str] = ..., fraction: _Optional[float] = ..., mean: _Optional[float] = ..., stderr: _Optional[float] = ..., returns: _Optional[_Iterable[float]] = ...) -> None: ...

class Comparison(_message.Message):
    __slots__ = ("ranking", "control", "outcome", "difference", "low", "high")
    RANKING_FIELD_NUMBER: _ClassVar[int]
    CONTROL_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    ranking: str
    control: str
    outcome: str
    difference: float
    low: float
    high: float
    def __init__(self, ranking: _Optional[str] = ..., control: _Optional[str] = ..., outcome: _Optional[str] = ..., difference: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class StudyInfo(_message.Message):
    __slots__ = ("digest", "name", "model", "dataset", "scores", "environment", "seeds", "episodes", "bc_steps", "baseline", "baseline_stderr", "baseline_returns", "arms", "comparisons", "verdict")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    BC_STEPS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    BASELINE_STDERR_FIELD_NUMBER: _ClassVar[int]
    BASELINE_RETURNS_FIELD_NUMBER: _ClassVar[int]
    ARMS_FIELD_NUMBER: _ClassVar[int]
    COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    model: str
    dataset: str
    scores: str
    environment: str
    seeds: int
    episodes: int
    bc_steps: int
    baseline: float
    baseline_stderr: float
    baseline_returns: _containers.RepeatedScalarFieldContainer[float]
    arms: _containers.RepeatedCompositeFieldContainer[Arm]
    comparisons: _containers.RepeatedCompositeFieldContainer[Comparison]
    verdict: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., model: _Optional[str] = ..., dataset: _Optional[str] = ..., scores: _Optional[str] = ..., environment: _Optional[str] = ..., seeds: _Optional[int] = ..., episodes: _Optional[int] = ..., bc_steps: _Optional[int] = ..., baseline: _Optional[float] = ..., baseline_stderr: _Optional[float] = ..., baseline_returns: _Optional[_Iterable[float]] = ..., arms: _Optional[_Iterable[_Union[Arm, _Mapping]]] = ..., comparisons: _Optional[_Iterable[_Union[Comparison, _Mapping]]] = ..., verdict: _Optional[_Iterable[str]] = ...) -> None: ...

class Evaluate(_message.Message):
    __slots__ = ("models", "dataset", "algo", "recipe", "steps", "ending", "env", "seeds", "episodes", "episode_steps", "checkpoints", "stack", "checks")
    MODELS_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    ALGO_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedScalarFieldContainer[str]
    dataset: str
    algo: str
    recipe: str
    steps: int
    ending: str
    env: str
    seeds: int
    episodes: int
    episode_steps: int
    checkpoints: int
    stack: int
    checks: int
    def __init__(self, models: _Optional[_Iterable[str]] = ..., dataset: _Optional[str] = ..., algo: _Optional[str] = ..., recipe: _Optional[str] = ..., steps: _Optional[int] = ..., ending: _Optional[str] = ..., env: _Optional[str] = ..., seeds: _Optional[int] = ..., episodes: _Optional[int] = ..., episode_steps: _Optional[int] = ..., checkpoints: _Optional[int] = ..., stack: _Optional[int] = ..., checks: _Optional[int] = ...) -> None: ...

class RewardArm(_message.Message):
    __slots__ = ("reward", "model", "method", "mean", "stderr", "returns", "normalised", "normalised_stderr", "curve", "strengths")
    REWARD_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    STDERR_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    NORMALISED_FIELD_NUMBER: _ClassVar[int]
    NORMALISED_STDERR_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    STRENGTHS_FIELD_NUMBER: _ClassVar[int]
    reward: str
    model: str
    method: str
    mean: float
    stderr: float
    returns: _containers.RepeatedScalarFieldContainer[float]
    normalised: float
    normalised_stderr: float
    curve: _containers.RepeatedScalarFieldContainer[float]
    strengths: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, reward: _Optional[str] = ..., model: _Optional[str] = ..., method: _Optional[str] = ..., mean: _Optional[float] = ..., stderr: _Optional[float] = ..., returns: _Optional[_Iterable[float]] = ..., normalised: _Optional[float] = ..., normalised_stderr: _Optional[float] = ..., curve: _Optional[_Iterable[float]] = ..., strengths: _Optional[_Iterable[float]] = ...) -> None: ...

class EvaluationInfo(_message.Message):
    __slots__ = ("digest", "name", "dataset", "environment", "algo", "recipe", "steps", "ending", "seeds", "episodes", "episode_steps", "checkpoint_steps", "dataset_return", "arms", "verdict")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    ALGO_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_STEPS_FIELD_NUMBER: _ClassVar[int]
    DATASET_RETURN_FIELD_NUMBER: _ClassVar[int]
    ARMS_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    dataset: str
    environment: str
    algo: str
    recipe: str
    steps: int
    ending: str
    seeds: int
    episodes: int
    episode_steps: int
    checkpoint_steps: _containers.RepeatedScalarFieldContainer[int]
    dataset_return: float
    arms: _containers.RepeatedCompositeFieldContainer[RewardArm]
    verdict: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., dataset: _Optional[str] = ..., environment: _Optional[str] = ..., algo: _Optional[str] = ..., recipe: _Optional[str] = ..., steps: _Optional[int] = ..., ending: _Optional[str] = ..., seeds: _Optional[int] = ..., episodes: _Optional[int] = ..., episode_steps: _Optional[int] = ..., checkpoint_steps: _Optional[_Iterable[int]] = ..., dataset_return: _Optional[float] = ..., arms: _Optional[_Iterable[_Union[RewardArm, _Mapping]]] = ..., verdict: _Optional[_Iterable[str]] = ...) -> None: ...

class PolicyRequest(_message.Message):
    __slots__ = ("evaluation", "arm", "seed")
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    ARM_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    evaluation: str
    arm: int
    seed: int
    def __init__(self, evaluation: _Optional[str] = ..., arm: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class PolicyPiece(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class Reproduce(_message.Message):
    __slots__ = ("datasets", "recipe", "seeds", "queries", "fit_steps", "steps", "bc_steps", "episodes", "episode_steps", "checkpoints", "stack", "checks")
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    FIT_STEPS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    BC_STEPS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[Subject]
    recipe: str
    seeds: int
    queries: int
    fit_steps: int
    steps: int
    bc_steps: int
    episodes: int
    episode_steps: int
    checkpoints: int
    stack: int
    checks: int
    def __init__(self, datasets: _Optional[_Iterable[_Union[Subject, _Mapping]]] = ..., recipe: _Optional[str] = ..., seeds: _Optional[int] = ..., queries: _Optional[int] = ..., fit_steps: _Optional[int] = ..., steps: _Optional[int] = ..., bc_steps: _Optional[int] = ..., episodes: _Optional[int] = ..., episode_steps: _Optional[int] = ..., checkpoints: _Optional[int] = ..., stack: _Optional[int] = ..., checks: _Optional[int] = ...) -> None: ...

class Subject(_message.Message):
    __slots__ = ("dataset", "title", "expert", "algo", "frames", "env")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    EXPERT_FIELD_NUMBER: _ClassVar[int]
    ALGO_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    title: str
    expert: bool
    algo: str
    frames: bool
    env: str
    def __init__(self, dataset: _Optional[str] = ..., title: _Optional[str] = ..., expert: bool = ..., algo: _Optional[str] = ..., frames: bool = ..., env: _Optional[str] = ...) -> None: ...

class Reproduced(_message.Message):
    __slots__ = ("title", "evaluation", "study")
    TITLE_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    STUDY_FIELD_NUMBER: _ClassVar[int]
    title: str
    evaluation: EvaluationInfo
    study: StudyInfo
    def __init__(self, title: _Optional[str] = ..., evaluation: _Optional[_Union[EvaluationInfo, _Mapping]] = ..., study: _Optional[_Union[StudyInfo, _Mapping]] = ...) -> None: ...

class ReproductionInfo(_message.Message):
    __slots__ = ("digest", "name", "datasets")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    datasets: _containers.RepeatedCompositeFieldContainer[Reproduced]
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., datasets: _Optional[_Iterable[_Union[Reproduced, _Mapping]]] = ...) -> None: ...
