from keystate.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ScoreRequest(_message.Message):
    __slots__ = ("model", "states")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    model: str
    states: _common_pb2.Tensor
    def __init__(self, model: _Optional[str] = ..., states: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("model", "importance", "weight", "reward", "percentile")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    PERCENTILE_FIELD_NUMBER: _ClassVar[int]
    model: str
    importance: _common_pb2.Tensor
    weight: _common_pb2.Tensor
    reward: _common_pb2.Tensor
    percentile: _common_pb2.Tensor
    def __init__(self, model: _Optional[str] = ..., importance: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., weight: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., reward: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ..., percentile: _Optional[_Union[_common_pb2.Tensor, _Mapping]] = ...) -> None: ...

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

class TopStatesRequest(_message.Message):
    __slots__ = ("scores", "count")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    scores: str
    count: int
    def __init__(self, scores: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class Moment(_message.Message):
    __slots__ = ("episode", "step", "importance", "weight", "reward", "percentile")
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    PERCENTILE_FIELD_NUMBER: _ClassVar[int]
    episode: int
    step: int
    importance: float
    weight: float
    reward: float
    percentile: float
    def __init__(self, episode: _Optional[int] = ..., step: _Optional[int] = ..., importance: _Optional[float] = ..., weight: _Optional[float] = ..., reward: _Optional[float] = ..., percentile: _Optional[float] = ...) -> None: ...

class TopStatesReply(_message.Message):
    __slots__ = ("moments",)
    MOMENTS_FIELD_NUMBER: _ClassVar[int]
    moments: _containers.RepeatedCompositeFieldContainer[Moment]
    def __init__(self, moments: _Optional[_Iterable[_Union[Moment, _Mapping]]] = ...) -> None: ...
