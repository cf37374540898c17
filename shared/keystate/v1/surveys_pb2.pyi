from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Span(_message.Message):
    __slots__ = ("episode", "start", "length")
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    episode: int
    start: int
    length: int
    def __init__(self, episode: _Optional[int] = ..., start: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class SelectQueries(_message.Message):
    __slots__ = ("preferences", "count", "length", "episodes", "actions", "seed", "earlier")
    PREFERENCES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    preferences: str
    count: int
    length: int
    episodes: int
    actions: bool
    seed: int
    earlier: str
    def __init__(self, preferences: _Optional[str] = ..., count: _Optional[int] = ..., length: _Optional[int] = ..., episodes: _Optional[int] = ..., actions: bool = ..., seed: _Optional[int] = ..., earlier: _Optional[str] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("first", "second")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    first: Span
    second: Span
    def __init__(self, first: _Optional[_Union[Span, _Mapping]] = ..., second: _Optional[_Union[Span, _Mapping]] = ...) -> None: ...

class CurvePoint(_message.Message):
    __slots__ = ("labels", "test_pairs", "accuracy", "true_accuracy")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    TEST_PAIRS_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    TRUE_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    labels: int
    test_pairs: int
    accuracy: float
    true_accuracy: float
    def __init__(self, labels: _Optional[int] = ..., test_pairs: _Optional[int] = ..., accuracy: _Optional[float] = ..., true_accuracy: _Optional[float] = ...) -> None: ...

class QueriesInfo(_message.Message):
    __slots__ = ("digest", "name", "dataset", "actions", "queries", "curve")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    dataset: str
    actions: bool
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    curve: _containers.RepeatedCompositeFieldContainer[CurvePoint]
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., dataset: _Optional[str] = ..., actions: bool = ..., queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., curve: _Optional[_Iterable[_Union[CurvePoint, _Mapping]]] = ...) -> None: ...

class RenderClip(_message.Message):
    __slots__ = ("dataset", "episode", "start", "length", "env")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    episode: int
    start: int
    length: int
    env: str
    def __init__(self, dataset: _Optional[str] = ..., episode: _Optional[int] = ..., start: _Optional[int] = ..., length: _Optional[int] = ..., env: _Optional[str] = ...) -> None: ...

class ClipInfo(_message.Message):
    __slots__ = ("digest", "name", "dataset", "source", "steps")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    dataset: str
    source: str
    steps: int
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., dataset: _Optional[str] = ..., source: _Optional[str] = ..., steps: _Optional[int] = ...) -> None: ...

class SurveyOpening(_message.Message):
    __slots__ = ("dataset", "name", "length")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    name: str
    length: int
    def __init__(self, dataset: _Optional[str] = ..., name: _Optional[str] = ..., length: _Optional[int] = ...) -> None: ...

class SurveyInfo(_message.Message):
    __slots__ = ("digest", "name", "title", "dataset", "length", "key")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    digest: str
    name: str
    title: str
    dataset: str
    length: int
    key: str
    def __init__(self, digest: _Optional[str] = ..., name: _Optional[str] = ..., title: _Optional[str] = ..., dataset: _Optional[str] = ..., length: _Optional[int] = ..., key: _Optional[str] = ...) -> None: ...

class Question(_message.Message):
    __slots__ = ("clips", "step", "scores", "revision")
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    clips: _containers.RepeatedCompositeFieldContainer[Span]
    step: int
    scores: str
    revision: int
    def __init__(self, clips: _Optional[_Iterable[_Union[Span, _Mapping]]] = ..., step: _Optional[int] = ..., scores: _Optional[str] = ..., revision: _Optional[int] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("annotator", "question", "choice", "note", "time")
    ANNOTATOR_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    CHOICE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    annotator: str
    question: Question
    choice: str
    note: str
    time: _timestamp_pb2.Timestamp
    def __init__(self, annotator: _Optional[str] = ..., question: _Optional[_Union[Question, _Mapping]] = ..., choice: _Optional[str] = ..., note: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class NewAnswer(_message.Message):
    __slots__ = ("survey", "answer")
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    survey: str
    answer: Answer
    def __init__(self, survey: _Optional[str] = ..., answer: _Optional[_Union[Answer, _Mapping]] = ...) -> None: ...

class Asking(_message.Message):
    __slots__ = ("survey", "annotator", "topic", "count", "overlap", "held", "recent")
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    ANNOTATOR_FIELD_NUMBER: _ClassVar[int]
    TOPIC_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    survey: str
    annotator: str
    topic: str
    count: int
    overlap: float
    held: _containers.RepeatedCompositeFieldContainer[Question]
    recent: bool
    def __init__(self, survey: _Optional[str] = ..., annotator: _Optional[str] = ..., topic: _Optional[str] = ..., count: _Optional[int] = ..., overlap: _Optional[float] = ..., held: _Optional[_Iterable[_Union[Question, _Mapping]]] = ..., recent: bool = ...) -> None: ...

class Questions(_message.Message):
    __slots__ = ("questions", "answered", "recent")
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    questions: _containers.RepeatedCompositeFieldContainer[Question]
    answered: int
    recent: _containers.RepeatedCompositeFieldContainer[Answer]
    def __init__(self, questions: _Optional[_Iterable[_Union[Question, _Mapping]]] = ..., answered: _Optional[int] = ..., recent: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ...) -> None: ...

class Offer(_message.Message):
    __slots__ = ("survey", "digest")
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    survey: str
    digest: str
    def __init__(self, survey: _Optional[str] = ..., digest: _Optional[str] = ...) -> None: ...

class Tally(_message.Message):
    __slots__ = ("annotator", "labels", "skips", "agreement")
    ANNOTATOR_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SKIPS_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    annotator: str
    labels: int
    skips: int
    agreement: float
    def __init__(self, annotator: _Optional[str] = ..., labels: _Optional[int] = ..., skips: _Optional[int] = ..., agreement: _Optional[float] = ...) -> None: ...

class BlindCheck(_message.Message):
    __slots__ = ("model", "top_moments", "random_moments", "top_rate", "random_rate", "low", "high")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TOP_MOMENTS_FIELD_NUMBER: _ClassVar[int]
    RANDOM_MOMENTS_FIELD_NUMBER: _ClassVar[int]
    TOP_RATE_FIELD_NUMBER: _ClassVar[int]
    RANDOM_RATE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    model: str
    top_moments: int
    random_moments: int
    top_rate: float
    random_rate: float
    low: float
    high: float
    def __init__(self, model: _Optional[str] = ..., top_moments: _Optional[int] = ..., random_moments: _Optional[int] = ..., top_rate: _Optional[float] = ..., random_rate: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class SurveyReport(_message.Message):
    __slots__ = ("labels", "pairs", "skips", "people", "shared_pairs", "agreement", "alpha", "curve", "queries", "checks", "notes")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    SKIPS_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    SHARED_PAIRS_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    labels: int
    pairs: int
    skips: int
    people: _containers.RepeatedCompositeFieldContainer[Tally]
    shared_pairs: int
    agreement: float
    alpha: float
    curve: _containers.RepeatedCompositeFieldContainer[CurvePoint]
    queries: str
    checks: _containers.RepeatedCompositeFieldContainer[BlindCheck]
    notes: _containers.RepeatedCompositeFieldContainer[Answer]
    def __init__(self, labels: _Optional[int] = ..., pairs: _Optional[int] = ..., skips: _Optional[int] = ..., people: _Optional[_Iterable[_Union[Tally, _Mapping]]] = ..., shared_pairs: _Optional[int] = ..., agreement: _Optional[float] = ..., alpha: _Optional[float] = ..., curve: _Optional[_Iterable[_Union[CurvePoint, _Mapping]]] = ..., queries: _Optional[str] = ..., checks: _Optional[_Iterable[_Union[BlindCheck, _Mapping]]] = ..., notes: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ...) -> None: ...
