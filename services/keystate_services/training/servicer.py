"""The Training service. protos/keystate/v1/training.proto describes each call."""

import io
from collections.abc import Iterator

from keystate.errors import InvalidInput, NotPossible
from keystate.formats.model_file import packed
from keystate.specs.requests import ImportModel, SelectQueries, Train
from keystate.specs.results import DatasetInfo, ModelInfo, QueriesInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.models import model_files
from keystate.storage.names import Names
from keystate.storage.preferences import check_has_winners
from keystate.storage.surveys import PreferenceNames
from keystate.storage.uploads import check_one_file
from keystate.v1 import surveys_pb2
from keystate.v1 import training_pb2 as pb
from keystate.v1.common_pb2 import Deleted, Deletion, FilePiece, Lookup, Naming, Page
from keystate.v1.training_pb2_grpc import TrainingServicer
from keystate.wire import file_pieces, from_message, to_message
from keystate_services.runtime.blocking import Context
from keystate_services.runtime.checks import has_frames
from keystate_services.runtime.named import NamedCalls


def _check_actions(dataset: DatasetInfo, *, wanted: bool) -> None:
    if wanted and not dataset.has_actions:
        raise NotPossible("The dataset has no actions. Leave out --actions.")


class Training(TrainingServicer):
    def __init__(self, artifacts: Artifacts) -> None:
        self._artifacts = artifacts
        self._models = NamedCalls(Names(artifacts, ModelInfo), pb.ModelInfo)
        self._preferences = PreferenceNames(artifacts)

    def ValidateTrain(self, request: pb.Train, context: Context) -> pb.Train:
        task = from_message(request, Train)
        preferences = self._preferences.get(task.preferences)
        check_has_winners(preferences.pairs, preferences.ties)
        dataset = self._artifacts.info(preferences.dataset, DatasetInfo)
        task = task.suited_to(frames=has_frames(dataset), env_id=dataset.env_id)
        if task.method == "trex" and dataset.mean_return is None:
            raise NotPossible(
                "T-REX ranks episodes by their rewards, and the dataset has none. Use --method bt."
            )
        _check_actions(dataset, wanted=task.actions)
        return to_message(task, pb.Train, preferences=preferences.digest)

    def ValidateSelectQueries(
        self, request: surveys_pb2.SelectQueries, context: Context
    ) -> surveys_pb2.SelectQueries:
        task = from_message(request, SelectQueries)
        preferences = self._preferences.get(task.preferences)
        dataset = self._artifacts.info(preferences.dataset, DatasetInfo)
        has_frames(dataset)
        _check_actions(dataset, wanted=task.actions)
        earlier = self._artifacts.info(task.earlier, QueriesInfo) if task.earlier else None
        if earlier and earlier.dataset != dataset.digest:
            raise InvalidInput("The earlier queries are on another dataset. Leave them out.")
        if earlier and earlier.actions != task.actions:
            # Its fits take other inputs, so the curve begins again.
            task = task.model_copy(update={"earlier": None})
        return to_message(task, surveys_pb2.SelectQueries, preferences=preferences.digest)

    def GetQueries(self, request: Lookup, context: Context) -> surveys_pb2.QueriesInfo:
        return to_message(self._artifacts.info(request.reference, QueriesInfo), surveys_pb2.QueriesInfo)

    def ValidateImportModel(self, request: pb.ImportModel, context: Context) -> pb.ImportModel:
        task = from_message(request, ImportModel)
        check_one_file(self._artifacts, task.upload, "A model")
        return to_message(task, pb.ImportModel)

    def GetModel(self, request: Lookup, context: Context) -> pb.ModelInfo:
        return self._models.get(request)

    def ReadModel(self, request: Lookup, context: Context) -> Iterator[FilePiece]:
        digest = self._models.get(request).digest
        data = packed(self._artifacts.manifest(digest, ModelInfo), *model_files(self._artifacts, digest))
        yield from file_pieces("model.safetensors", io.BytesIO(data))

    def ListModels(self, request: Page, context: Context) -> pb.ModelList:
        return pb.ModelList(**self._models.page(request))

    def NameModel(self, request: Naming, context: Context) -> pb.ModelInfo:
        return self._models.name(request)

    def DeleteModel(self, request: Deletion, context: Context) -> Deleted:
        return self._models.delete(request)
