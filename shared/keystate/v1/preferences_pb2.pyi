from keystate.v1 import common_pb2 as _common_pb2
from keystate.v1 import surveys_pb2 as _surveys_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UploadChunk(_message.Message):
    __slots__ = ("path", "data", "last")
    PATH_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    path: str
    data: bytes
    last: bool
    def __init__(self, path: _Optional[str] = ..., data: _Optional[bytes] = ..., last: bool = ...) -> None: ...

class UploadInfo(_message.Message):
    __slots__ = ("digest", "name", "files")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    files: int
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., files: _Optional[int] = ...) -> None: ...

class ImportDataset(_message.Message):
    __slots__ = ("upload", "name", "env", "episode_steps", "observations")
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    upload: str
    name: str
    env: str
    episode_steps: int
    observations: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, upload: _Optional[str] = ..., name: _Optional[str] = ..., env: _Optional[str] = ..., episode_steps: _Optional[int] = ..., observations: _Optional[_Iterable[str]] = ...) -> None: ...

class RecordDemo(_message.Message):
    __slots__ = ("name", "episodes", "seed")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    name: str
    episodes: int
    seed: int
    def __init__(self, name: _Optional[str] = ..., episodes: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class RecordDataset(_message.Message):
    __slots__ = ("env", "name", "policy", "episodes", "episode_steps", "noise", "raw", "seed")
    ENV_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    NOISE_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    env: str
    name: str
    policy: str
    episodes: int
    episode_steps: int
    noise: float
    raw: bool
    seed: int
    def __init__(self, env: _Optional[str] = ..., name: _Optional[str] = ..., policy: _Optional[str] = ..., episodes: _Optional[int] = ..., episode_steps: _Optional[int] = ..., noise: _Optional[float] = ..., raw: bool = ..., seed: _Optional[int] = ...) -> None: ...

class GeneratePreferences(_message.Message):
    __slots__ = ("dataset", "name", "queries", "labels_per_pair", "episodes", "segments", "length", "seed", "sampling", "teacher")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    LABELS_PER_PAIR_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SAMPLING_FIELD_NUMBER: _ClassVar[int]
    TEACHER_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    name: str
    queries: int
    labels_per_pair: int
    episodes: int
    segments: int
    length: int
    seed: int
    sampling: str
    teacher: str
    def __init__(self, dataset: _Optional[str] = ..., name: _Optional[str] = ..., queries: _Optional[int] = ..., labels_per_pair: _Optional[int] = ..., episodes: _Optional[int] = ..., segments: _Optional[int] = ..., length: _Optional[int] = ..., seed: _Optional[int] = ..., sampling: _Optional[str] = ..., teacher: _Optional[str] = ...) -> None: ...

class ImportPreferences(_message.Message):
    __slots__ = ("upload", "dataset", "name", "first_wins", "length", "drop_crossing")
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FIRST_WINS_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    DROP_CROSSING_FIELD_NUMBER: _ClassVar[int]
    upload: str
    dataset: str
    name: str
    first_wins: int
    length: int
    drop_crossing: bool
    def __init__(self, upload: _Optional[str] = ..., dataset: _Optional[str] = ..., name: _Optional[str] = ..., first_wins: _Optional[int] = ..., length: _Optional[int] = ..., drop_crossing: bool = ...) -> None: ...

class Environment(_message.Message):
    __slots__ = ("id", "options_json", "step_limit", "wrappers")
    ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    STEP_LIMIT_FIELD_NUMBER: _ClassVar[int]
    WRAPPERS_FIELD_NUMBER: _ClassVar[int]
    id: str
    options_json: str
    step_limit: int
    wrappers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., options_json: _Optional[str] = ..., step_limit: _Optional[int] = ..., wrappers: _Optional[_Iterable[str]] = ...) -> None: ...

class DatasetInfo(_message.Message):
    __slots__ = ("digest", "name", "episodes", "steps", "terminated", "shortest", "longest", "state_shape", "features", "has_actions", "action_shape", "mean_return", "environment", "lowest_return", "highest_return", "format", "infos", "notes")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    SHORTEST_FIELD_NUMBER: _ClassVar[int]
    LONGEST_FIELD_NUMBER: _ClassVar[int]
    STATE_SHAPE_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    HAS_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_SHAPE_FIELD_NUMBER: _ClassVar[int]
    MEAN_RETURN_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    LOWEST_RETURN_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_RETURN_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    INFOS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    episodes: int
    steps: int
    terminated: int
    shortest: int
    longest: int
    state_shape: _containers.RepeatedScalarFieldContainer[int]
    features: _containers.RepeatedScalarFieldContainer[str]
    has_actions: bool
    action_shape: _containers.RepeatedScalarFieldContainer[int]
    mean_return: float
    environment: Environment
    lowest_return: float
    highest_return: float
    format: str
    infos: _containers.RepeatedScalarFieldContainer[str]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., episodes: _Optional[int] = ..., steps: _Optional[int] = ..., terminated: _Optional[int] = ..., shortest: _Optional[int] = ..., longest: _Optional[int] = ..., state_shape: _Optional[_Iterable[int]] = ..., features: _Optional[_Iterable[str]] = ..., has_actions: bool = ..., action_shape: _Optional[_Iterable[int]] = ..., mean_return: _Optional[float] = ..., environment: _Optional[_Union[Environment, _Mapping]] = ..., lowest_return: _Optional[float] = ..., highest_return: _Optional[float] = ..., format: _Optional[str] = ..., infos: _Optional[_Iterable[str]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class Episodes(_message.Message):
    __slots__ = ("lengths",)
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    lengths: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, lengths: _Optional[_Iterable[int]] = ...) -> None: ...

class PreferencesInfo(_message.Message):
    __slots__ = ("digest", "name", "dataset", "pairs", "ties", "labels", "segments", "longest_segment", "synthetic", "teacher", "crossing", "crossing_segments", "length_accuracy", "notes", "active")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    TIES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    LONGEST_SEGMENT_FIELD_NUMBER: _ClassVar[int]
    SYNTHETIC_FIELD_NUMBER: _ClassVar[int]
    TEACHER_FIELD_NUMBER: _ClassVar[int]
    CROSSING_FIELD_NUMBER: _ClassVar[int]
    CROSSING_SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    LENGTH_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    dataset: str
    pairs: int
    ties: int
    labels: int
    segments: int
    longest_segment: int
    synthetic: bool
    teacher: str
    crossing: str
    crossing_segments: int
    length_accuracy: float
    notes: _containers.RepeatedScalarFieldContainer[str]
    active: bool
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., dataset: _Optional[str] = ..., pairs: _Optional[int] = ..., ties: _Optional[int] = ..., labels: _Optional[int] = ..., segments: _Optional[int] = ..., longest_segment: _Optional[int] = ..., synthetic: bool = ..., teacher: _Optional[str] = ..., crossing: _Optional[str] = ..., crossing_segments: _Optional[int] = ..., length_accuracy: _Optional[float] = ..., notes: _Optional[_Iterable[str]] = ..., active: bool = ...) -> None: ...

class DatasetList(_message.Message):
    __slots__ = ("items", "next_page_token")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[DatasetInfo]
    next_page_token: str
    def __init__(self, items: _Optional[_Iterable[_Union[DatasetInfo, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class PreferencesList(_message.Message):
    __slots__ = ("items", "next_page_token")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[PreferencesInfo]
    next_page_token: str
    def __init__(self, items: _Optional[_Iterable[_Union[PreferencesInfo, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
