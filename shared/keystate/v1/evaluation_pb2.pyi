from keystate.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Perturb(_message.Message):
    __slots__ = ("model", "dataset", "seeds", "fractions", "rankings", "bc_steps", "episodes", "env", "own_rankings")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    FRACTIONS_FIELD_NUMBER: _ClassVar[int]
    RANKINGS_FIELD_NUMBER: _ClassVar[int]
    BC_STEPS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    OWN_RANKINGS_FIELD_NUMBER: _ClassVar[int]
    model: str
    dataset: str
    seeds: int
    fractions: _containers.RepeatedScalarFieldContainer[float]
    rankings: _containers.RepeatedScalarFieldContainer[str]
    bc_steps: int
    episodes: int
    env: str
    own_rankings: _containers.RepeatedCompositeFieldContainer[OwnRanking]
    def __init__(self, model: _Optional[str] = ..., dataset: _Optional[str] = ..., seeds: _Optional[int] = ..., fractions: _Optional[_Iterable[float]] = ..., rankings: _Optional[_Iterable[str]] = ..., bc_steps: _Optional[int] = ..., episodes: _Optional[int] = ..., env: _Optional[str] = ..., own_rankings: _Optional[_Iterable[_Union[OwnRanking, _Mapping]]] = ...) -> None: ...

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
