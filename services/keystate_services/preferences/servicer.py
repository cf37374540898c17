"""The Preferences service. protos/keystate/v1/preferences.proto describes each call."""

import io
from collections.abc import Iterator

from keystate.errors import Cancelled, InvalidInput, NotPossible
from keystate.formats.labels.sheet_writing import sheet_pieces
from keystate.specs import requests
from keystate.specs.results import UploadInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import read_labels
from keystate.storage.uploads import check_one_file, write_upload
from keystate.v1 import preferences_pb2 as pb
from keystate.v1.common_pb2 import Deleted, Deletion, FilePiece, Lookup, Naming, Page
from keystate.v1.preferences_pb2_grpc import PreferencesServicer
from keystate.wire import file_pieces, from_message, to_message
from keystate_services.preferences.surveys import SurveyCalls
from keystate_services.runtime.blocking import Context
from keystate_services.runtime.named import NamedCalls

EPISODES_IN_A_PIECE = 2**18


def _files(chunks: Iterator[pb.UploadChunk]) -> Iterator[tuple[str, bytes]]:
    for chunk in chunks:
        yield chunk.path, chunk.data
        if chunk.last:
            return
    raise Cancelled("The upload ended before a chunk marked `last`, so it may be cut off. Send it again.")


class Preferences(SurveyCalls, PreferencesServicer):
    def __init__(self, artifacts: Artifacts) -> None:
        super().__init__(artifacts)
        self._datasets = NamedCalls(self._dataset_names, pb.DatasetInfo)
        self._preferences = NamedCalls(self._names, pb.PreferencesInfo)

    def Upload(self, request_iterator: Iterator[pb.UploadChunk], context: Context) -> pb.UploadInfo:
        digest = write_upload(self._artifacts, _files(request_iterator))
        return to_message(self._artifacts.info(digest, UploadInfo), pb.UploadInfo)

    def ValidateImportDataset(self, request: pb.ImportDataset, context: Context) -> pb.ImportDataset:
        task = from_message(request, requests.ImportDataset)
        self._artifacts.info(task.upload, UploadInfo)
        return to_message(task, pb.ImportDataset)

    def ValidateRecordDemo(self, request: pb.RecordDemo, context: Context) -> pb.RecordDemo:
        return to_message(from_message(request, requests.RecordDemo), pb.RecordDemo)

    def ValidateRecordDataset(self, request: pb.RecordDataset, context: Context) -> pb.RecordDataset:
        task = from_message(request, requests.RecordDataset)
        if task.policy:
            check_one_file(self._artifacts, task.policy, "A policy")
        return to_message(task, pb.RecordDataset)

    def ValidateGeneratePreferences(
        self, request: pb.GeneratePreferences, context: Context
    ) -> pb.GeneratePreferences:
        task = from_message(request, requests.GeneratePreferences)
        self._names.check_movable(task.name)
        dataset = self._dataset_names.get(task.dataset)
        if dataset.mean_return is None:
            raise NotPossible("The dataset has no rewards to draw labels from. Use `keystate prefs import`.")
        if task.length and task.length > dataset.longest:
            raise InvalidInput(
                f"No episode has {task.length} steps: the longest has {dataset.longest}. Lower --length."
            )
        return to_message(task, pb.GeneratePreferences, dataset=dataset.digest)

    def ValidateImportPreferences(
        self, request: pb.ImportPreferences, context: Context
    ) -> pb.ImportPreferences:
        task = from_message(request, requests.ImportPreferences)
        self._names.check_movable(task.name)
        check_one_file(self._artifacts, task.upload, "A set of labels")
        if task.dataset is None:
            return to_message(task, pb.ImportPreferences)
        return to_message(task, pb.ImportPreferences, dataset=self._dataset_names.get(task.dataset).digest)

    def GetDataset(self, request: Lookup, context: Context) -> pb.DatasetInfo:
        return self._datasets.get(request)

    def ReadEpisodes(self, request: Lookup, context: Context) -> Iterator[pb.Episodes]:
        lengths = Dataset(self._artifacts, self._dataset_names.get(request.reference).digest).episodes.lengths
        for start in range(0, len(lengths), EPISODES_IN_A_PIECE):
            yield pb.Episodes(lengths=lengths[start : start + EPISODES_IN_A_PIECE].tolist())

    def ListDatasets(self, request: Page, context: Context) -> pb.DatasetList:
        return pb.DatasetList(**self._datasets.page(request))

    def NameDataset(self, request: Naming, context: Context) -> pb.DatasetInfo:
        return self._datasets.name(request)

    def DeleteDataset(self, request: Deletion, context: Context) -> Deleted:
        return self._datasets.delete(request)

    def GetPreferences(self, request: Lookup, context: Context) -> pb.PreferencesInfo:
        return self._preferences.get(request)

    def ReadSheet(self, request: Lookup, context: Context) -> Iterator[FilePiece]:
        labels = read_labels(self._artifacts, self._preferences.get(request).digest)
        for data in sheet_pieces(labels):
            yield from file_pieces("labels.csv", io.BytesIO(data))

    def ListPreferences(self, request: Page, context: Context) -> pb.PreferencesList:
        return pb.PreferencesList(**self._preferences.page(request))

    def NamePreferences(self, request: Naming, context: Context) -> pb.PreferencesInfo:
        return self._preferences.name(request)

    def DeletePreferences(self, request: Deletion, context: Context) -> Deleted:
        return self._preferences.delete(request)
