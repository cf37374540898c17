from keystate.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ScoreRequest(_message.Message):
    __slots__ = ("model", "states", "actions")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    model: str
    states: _common_pb2.Tensor
    actions: _common_pb2.Tensor
    def __init__(self, model: _Optional[str] = ..., states: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., actions: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("model", "importance", "weight", "reward", "percentile", "far", "spread")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    PERCENTILE_FIELD_NUMBER: _ClassVar[int]
    FAR_FIELD_NUMBER: _ClassVar[int]
    SPREAD_FIELD_NUMBER: _ClassVar[int]
    model: str
    importance: _common_pb2.Tensor
    weight: _common_pb2.Tensor
    reward: _common_pb2.Tensor
    percentile: _common_pb2.Tensor
    far: _common_pb2.Tensor
    spread: _common_pb2.Tensor
    def __init__(self, model: _Optional[str] = ..., importance: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., weight: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., reward: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., percentile: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., far: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., spread: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ...) -> None: ...

class ScoreDataset(_message.Message):
    __slots__ = ("model", "dataset")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    model: str
    dataset: str
    def __init__(self, model: _Optional[str] = ..., dataset: _Optional[str] = ...) -> None: ...

class ScoresInfo(_message.Message):
    __slots__ = ("digest", "name", "model", "dataset", "steps")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    model: str
    dataset: str
    steps: int
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., model: _Optional[str] = ..., dataset: _Optional[str] = ..., steps: _Optional[int] = ...) -> None: ...

class ExportDataset(_message.Message):
    __slots__ = ("dataset", "model", "format", "minari_id", "rewards", "ending", "keep_top", "drop_top", "best_episodes")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MINARI_ID_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    KEEP_TOP_FIELD_NUMBER: _ClassVar[int]
    DROP_TOP_FIELD_NUMBER: _ClassVar[int]
    BEST_EPISODES_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    model: str
    format: str
    minari_id: str
    rewards: str
    ending: str
    keep_top: float
    drop_top: float
    best_episodes: float
    def __init__(self, dataset: _Optional[str] = ..., model: _Optional[str] = ..., format: _Optional[str] = ..., minari_id: _Optional[str] = ..., rewards: _Optional[str] = ..., ending: _Optional[str] = ..., keep_top: _Optional[float] = ..., drop_top: _Optional[float] = ..., best_episodes: _Optional[float] = ...) -> None: ...

class ExportInfo(_message.Message):
    __slots__ = ("digest", "name", "format", "episodes", "steps", "size_bytes", "notes")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    format: str
    episodes: int
    steps: int
    size_bytes: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., format: _Optional[str] = ..., episodes: _Optional[int] = ..., steps: _Optional[int] = ..., size_bytes: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class TopStatesRequest(_message.Message):
    __slots__ = ("scores", "count")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    scores: str
    count: int
    def __init__(self, scores: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class Moment(_message.Message):
    __slots__ = ("episode", "step", "importance", "weight", "reward", "percentile", "far", "spread")
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    PERCENTILE_FIELD_NUMBER: _ClassVar[int]
    FAR_FIELD_NUMBER: _ClassVar[int]
    SPREAD_FIELD_NUMBER: _ClassVar[int]
    episode: int
    step: int
    importance: float
    weight: float
    reward: float
    percentile: float
    far: bool
    spread: float
    def __init__(self, episode: _Optional[int] = ..., step: _Optional[int] = ..., importance: _Optional[float] = ..., weight: _Optional[float] = ..., reward: _Optional[float] = ..., percentile: _Optional[float] = ..., far: bool = ..., spread: _Optional[float] = ...) -> None: ...

class TopStatesReply(_message.Message):
    __slots__ = ("moments",)
    MOMENTS_FIELD_NUMBER: _ClassVar[int]
    moments: _containers.RepeatedCompositeFieldContainer[Moment]
    def __init__(self, moments: _Optional[_Iterable[_Union[Moment, _Mapping]]] = ...) -> None: ...

class Explain(_message.Message):
    __slots__ = ("model", "dataset", "moments", "env")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    MOMENTS_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    model: str
    dataset: str
    moments: int
    env: str
    def __init__(self, model: _Optional[str] = ..., dataset: _Optional[str] = ..., moments: _Optional[int] = ..., env: _Optional[str] = ...) -> None: ...

class Feature(_message.Message):
    __slots__ = ("name", "column", "side", "separation", "reliance", "top_median", "median")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    SEPARATION_FIELD_NUMBER: _ClassVar[int]
    RELIANCE_FIELD_NUMBER: _ClassVar[int]
    TOP_MEDIAN_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_FIELD_NUMBER: _ClassVar[int]
    name: str
    column: int
    side: str
    separation: float
    reliance: float
    top_median: float
    median: float
    def __init__(self, name: _Optional[str] = ..., column: _Optional[int] = ..., side: _Optional[str] = ..., separation: _Optional[float] = ..., reliance: _Optional[float] = ..., top_median: _Optional[float] = ..., median: _Optional[float] = ...) -> None: ...

class ExplanationInfo(_message.Message):
    __slots__ = ("digest", "name", "model", "dataset", "scores", "moments", "features", "frames", "learned_nothing")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    MOMENTS_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    LEARNED_NOTHING_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    model: str
    dataset: str
    scores: str
    moments: _containers.RepeatedCompositeFieldContainer[Moment]
    features: _containers.RepeatedCompositeFieldContainer[Feature]
    frames: bool
    learned_nothing: bool
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., model: _Optional[str] = ..., dataset: _Optional[str] = ..., scores: _Optional[str] = ..., moments: _Optional[_Iterable[_Union[Moment, _Mapping]]] = ..., features: _Optional[_Iterable[_Union[Feature, _Mapping]]] = ..., frames: bool = ..., learned_nothing: bool = ...) -> None: ...
