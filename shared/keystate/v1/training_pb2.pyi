from keystate.v1 import common_pb2 as _common_pb2
from keystate.v1 import surveys_pb2 as _surveys_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Train(_message.Message):
    __slots__ = ("preferences", "name", "method", "recipe", "steps", "lambda1", "lambda2", "seed", "actions", "members", "decay", "mask")
    PREFERENCES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    LAMBDA1_FIELD_NUMBER: _ClassVar[int]
    LAMBDA2_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    DECAY_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    preferences: str
    name: str
    method: str
    recipe: str
    steps: int
    lambda1: float
    lambda2: float
    seed: int
    actions: bool
    members: int
    decay: float
    mask: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, preferences: _Optional[str] = ..., name: _Optional[str] = ..., method: _Optional[str] = ..., recipe: _Optional[str] = ..., steps: _Optional[int] = ..., lambda1: _Optional[float] = ..., lambda2: _Optional[float] = ..., seed: _Optional[int] = ..., actions: bool = ..., members: _Optional[int] = ..., decay: _Optional[float] = ..., mask: _Optional[_Iterable[str]] = ...) -> None: ...

class Trial(_message.Message):
    __slots__ = ("lambda1", "lambda2", "held_out_pairs", "loss", "accuracy", "decay", "brief")
    LAMBDA1_FIELD_NUMBER: _ClassVar[int]
    LAMBDA2_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_PAIRS_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    DECAY_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    lambda1: float
    lambda2: float
    held_out_pairs: int
    loss: float
    accuracy: float
    decay: float
    brief: bool
    def __init__(self, lambda1: _Optional[float] = ..., lambda2: _Optional[float] = ..., held_out_pairs: _Optional[int] = ..., loss: _Optional[float] = ..., accuracy: _Optional[float] = ..., decay: _Optional[float] = ..., brief: bool = ...) -> None: ...

class ModelInfo(_message.Message):
    __slots__ = ("digest", "name", "preferences", "dataset", "method", "recipe", "seed", "state_shape", "features", "lambda1", "lambda2", "held_out_pairs", "held_out_accuracy", "unseen_episodes", "unseen_accuracy", "search", "decay", "actions", "action_shape", "members", "agreement", "learned_nothing", "mask", "length_accuracy")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PREFERENCES_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    STATE_SHAPE_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    LAMBDA1_FIELD_NUMBER: _ClassVar[int]
    LAMBDA2_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_PAIRS_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    UNSEEN_EPISODES_FIELD_NUMBER: _ClassVar[int]
    UNSEEN_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    DECAY_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_SHAPE_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    LEARNED_NOTHING_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    LENGTH_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    preferences: str
    dataset: str
    method: str
    recipe: str
    seed: int
    state_shape: _containers.RepeatedScalarFieldContainer[int]
    features: _containers.RepeatedScalarFieldContainer[str]
    lambda1: float
    lambda2: float
    held_out_pairs: int
    held_out_accuracy: float
    unseen_episodes: int
    unseen_accuracy: float
    search: _containers.RepeatedCompositeFieldContainer[Trial]
    decay: float
    actions: bool
    action_shape: _containers.RepeatedScalarFieldContainer[int]
    members: int
    agreement: float
    learned_nothing: bool
    mask: _containers.RepeatedScalarFieldContainer[str]
    length_accuracy: float
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., preferences: _Optional[str] = ..., dataset: _Optional[str] = ..., method: _Optional[str] = ..., recipe: _Optional[str] = ..., seed: _Optional[int] = ..., state_shape: _Optional[_Iterable[int]] = ..., features: _Optional[_Iterable[str]] = ..., lambda1: _Optional[float] = ..., lambda2: _Optional[float] = ..., held_out_pairs: _Optional[int] = ..., held_out_accuracy: _Optional[float] = ..., unseen_episodes: _Optional[int] = ..., unseen_accuracy: _Optional[float] = ..., search: _Optional[_Iterable[_Union[Trial, _Mapping]]] = ..., decay: _Optional[float] = ..., actions: bool = ..., action_shape: _Optional[_Iterable[int]] = ..., members: _Optional[int] = ..., agreement: _Optional[float] = ..., learned_nothing: bool = ..., mask: _Optional[_Iterable[str]] = ..., length_accuracy: _Optional[float] = ...) -> None: ...

class ImportModel(_message.Message):
    __slots__ = ("upload", "name")
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    upload: str
    name: str
    def __init__(self, upload: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ModelList(_message.Message):
    __slots__ = ("items", "next_page_token")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[ModelInfo]
    next_page_token: str
    def __init__(self, items: _Optional[_Iterable[_Union[ModelInfo, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
