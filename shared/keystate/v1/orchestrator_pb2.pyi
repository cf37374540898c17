from google.protobuf import timestamp_pb2 as _timestamp_pb2
from keystate.v1 import common_pb2 as _common_pb2
from keystate.v1 import evaluation_pb2 as _evaluation_pb2
from keystate.v1 import preferences_pb2 as _preferences_pb2
from keystate.v1 import scoring_pb2 as _scoring_pb2
from keystate.v1 import surveys_pb2 as _surveys_pb2
from keystate.v1 import training_pb2 as _training_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunRequest(_message.Message):
    __slots__ = ("import_dataset", "record_demo", "generate_preferences", "import_preferences", "train", "score_dataset", "perturb", "explain", "record_dataset", "evaluate", "reproduce", "import_model", "export_dataset", "select_queries", "render_clip")
    IMPORT_DATASET_FIELD_NUMBER: _ClassVar[int]
    RECORD_DEMO_FIELD_NUMBER: _ClassVar[int]
    GENERATE_PREFERENCES_FIELD_NUMBER: _ClassVar[int]
    IMPORT_PREFERENCES_FIELD_NUMBER: _ClassVar[int]
    TRAIN_FIELD_NUMBER: _ClassVar[int]
    SCORE_DATASET_FIELD_NUMBER: _ClassVar[int]
    PERTURB_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    RECORD_DATASET_FIELD_NUMBER: _ClassVar[int]
    EVALUATE_FIELD_NUMBER: _ClassVar[int]
    REPRODUCE_FIELD_NUMBER: _ClassVar[int]
    IMPORT_MODEL_FIELD_NUMBER: _ClassVar[int]
    EXPORT_DATASET_FIELD_NUMBER: _ClassVar[int]
    SELECT_QUERIES_FIELD_NUMBER: _ClassVar[int]
    RENDER_CLIP_FIELD_NUMBER: _ClassVar[int]
    import_dataset: _preferences_pb2.ImportDataset
    record_demo: _preferences_pb2.RecordDemo
    generate_preferences: _preferences_pb2.GeneratePreferences
    import_preferences: _preferences_pb2.ImportPreferences
    train: _training_pb2.Train
    score_dataset: _scoring_pb2.ScoreDataset
    perturb: _evaluation_pb2.Perturb
    explain: _scoring_pb2.Explain
    record_dataset: _preferences_pb2.RecordDataset
    evaluate: _evaluation_pb2.Evaluate
    reproduce: _evaluation_pb2.Reproduce
    import_model: _training_pb2.ImportModel
    export_dataset: _scoring_pb2.ExportDataset
    select_queries: _surveys_pb2.SelectQueries
    render_clip: _surveys_pb2.RenderClip
    def __init__(self, import_dataset: _Optional[_Union[_preferences_pb2.ImportDataset, _Mapping]] = ..., record_demo: _Optional[_Union[_preferences_pb2.RecordDemo, _Mapping]] = ..., generate_preferences: _Optional[_Union[_preferences_pb2.GeneratePreferences, _Mapping]] = ..., import_preferences: _Optional[_Union[_preferences_pb2.ImportPreferences, _Mapping]] = ..., train: _Optional[_Union[_training_pb2.Train, _Mapping]] = ..., score_dataset: _Optional[_Union[_scoring_pb2.ScoreDataset, _Mapping]] = ..., perturb: _Optional[_Union[_evaluation_pb2.Perturb, _Mapping]] = ..., explain: _Optional[_Union[_scoring_pb2.Explain, _Mapping]] = ..., record_dataset: _Optional[_Union[_preferences_pb2.RecordDataset, _Mapping]] = ..., evaluate: _Optional[_Union[_evaluation_pb2.Evaluate, _Mapping]] = ..., reproduce: _Optional[_Union[_evaluation_pb2.Reproduce, _Mapping]] = ..., import_model: _Optional[_Union[_training_pb2.ImportModel, _Mapping]] = ..., export_dataset: _Optional[_Union[_scoring_pb2.ExportDataset, _Mapping]] = ..., select_queries: _Optional[_Union[_surveys_pb2.SelectQueries, _Mapping]] = ..., render_clip: _Optional[_Union[_surveys_pb2.RenderClip, _Mapping]] = ...) -> None: ...

class SubmitRunRequest(_message.Message):
    __slots__ = ("request", "attached", "request_id")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    request: RunRequest
    attached: bool
    request_id: str
    def __init__(self, request: _Optional[_Union[RunRequest, _Mapping]] = ..., attached: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class ResubmitRunRequest(_message.Message):
    __slots__ = ("id", "attached", "request_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    attached: bool
    request_id: str
    def __init__(self, id: _Optional[str] = ..., attached: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class RunId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: str
    message: str
    def __init__(self, code: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("id", "kind", "request", "detached", "state", "created", "finished", "progress", "activity", "jobs", "jobs_computed", "jobs_reused", "work_seconds", "result", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    DETACHED_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    JOBS_COMPUTED_FIELD_NUMBER: _ClassVar[int]
    JOBS_REUSED_FIELD_NUMBER: _ClassVar[int]
    WORK_SECONDS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: str
    request: RunRequest
    detached: bool
    state: str
    created: _timestamp_pb2.Timestamp
    finished: _timestamp_pb2.Timestamp
    progress: float
    activity: str
    jobs: int
    jobs_computed: int
    jobs_reused: int
    work_seconds: float
    result: str
    error: Failure
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., request: _Optional[_Union[RunRequest, _Mapping]] = ..., detached: bool = ..., state: _Optional[str] = ..., created: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., finished: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., progress: _Optional[float] = ..., activity: _Optional[str] = ..., jobs: _Optional[int] = ..., jobs_computed: _Optional[int] = ..., jobs_reused: _Optional[int] = ..., work_seconds: _Optional[float] = ..., result: _Optional[str] = ..., error: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class RunList(_message.Message):
    __slots__ = ("items", "next_page_token")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, items: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CollectOptions(_message.Message):
    __slots__ = ("keep_minutes", "dry_run")
    KEEP_MINUTES_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    keep_minutes: int
    dry_run: bool
    def __init__(self, keep_minutes: _Optional[int] = ..., dry_run: bool = ...) -> None: ...

class Collected(_message.Message):
    __slots__ = ("dry_run", "artifacts", "freed_bytes", "recent_bytes", "needed_bytes")
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    ARTIFACTS_FIELD_NUMBER: _ClassVar[int]
    FREED_BYTES_FIELD_NUMBER: _ClassVar[int]
    RECENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    NEEDED_BYTES_FIELD_NUMBER: _ClassVar[int]
    dry_run: bool
    artifacts: int
    freed_bytes: int
    recent_bytes: int
    needed_bytes: int
    def __init__(self, dry_run: bool = ..., artifacts: _Optional[int] = ..., freed_bytes: _Optional[int] = ..., recent_bytes: _Optional[int] = ..., needed_bytes: _Optional[int] = ...) -> None: ...
