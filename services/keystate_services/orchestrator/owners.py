"""The orchestrator's calls to the service that owns each kind of task."""

from keystate.client.connection import Connection
from keystate.specs.requests import RunRequest, Task
from keystate.specs.results import (
    ClipInfo,
    DatasetInfo,
    EvaluationInfo,
    ExplanationInfo,
    ExportInfo,
    ModelInfo,
    PreferencesInfo,
    QueriesInfo,
    ReproductionInfo,
    ScoresInfo,
    StudyInfo,
)
from keystate.v1 import orchestrator_pb2
from keystate.v1.common_pb2 import Naming
from keystate.v1.evaluation_pb2_grpc import EvaluationStub
from keystate.v1.preferences_pb2_grpc import PreferencesStub
from keystate.v1.scoring_pb2_grpc import ScoringStub
from keystate.v1.training_pb2_grpc import TrainingStub
from keystate.wire import from_message, to_message

# By what a task makes: the service, and its method for naming one.
_OWNERS: dict[type, tuple[type, str | None]] = {
    DatasetInfo: (PreferencesStub, "NameDataset"),
    PreferencesInfo: (PreferencesStub, "NamePreferences"),
    ClipInfo: (PreferencesStub, None),
    QueriesInfo: (TrainingStub, None),
    ModelInfo: (TrainingStub, "NameModel"),
    ScoresInfo: (ScoringStub, None),
    ExplanationInfo: (ScoringStub, None),
    ExportInfo: (ScoringStub, None),
    StudyInfo: (EvaluationStub, None),
    EvaluationInfo: (EvaluationStub, None),
    ReproductionInfo: (EvaluationStub, None),
}
VALIDATE_SECONDS, NAME_SECONDS = 100, 30


class Owners:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def validate(self, request: RunRequest) -> RunRequest:
        """The request with digests in place of names."""
        kind = type(request.task)
        message = getattr(to_message(request, orchestrator_pb2.RunRequest), request.kind)
        stub, _ = _OWNERS[kind.makes]
        reply = self._connection.call(stub, f"Validate{kind.__name__}", message, VALIDATE_SECONDS)
        return RunRequest.of(from_message(reply, kind))

    def name_result(self, task: Task, digest: str) -> None:
        stub, method = _OWNERS[task.makes]
        if method:
            self._connection.call(stub, method, Naming(name=dict(task)["name"], digest=digest), NAME_SECONDS)
