"""The Scoring service. protos/keystate/v1/scoring.proto describes each call."""

from collections.abc import AsyncIterator, Iterator, Mapping

import numpy as np

from keystate.errors import InvalidInput, NotPossible
from keystate.specs.requests import Explain, ExportDataset, ScoreDataset
from keystate.specs.results import DatasetInfo, ExplanationInfo, ExportInfo, ScoresInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.names import Names
from keystate.storage.scores import top_states
from keystate.v1 import scoring_pb2 as pb
from keystate.v1.common_pb2 import FilePiece, Lookup, Report, ReportRequest
from keystate.v1.scoring_pb2_grpc import ScoringServicer
from keystate.wire import file_pieces, fill_tensor, from_message, from_tensor, to_message
from keystate_services.runtime.blocking import Context
from keystate_services.runtime.checks import model_and_dataset
from keystate_services.scoring.serving import ServedModels

ROWS_IN_A_PIECE = 65_536
MOST_TOP_STATES = 10_000


def _reply(model: str, scores: Mapping[str, np.ndarray]) -> pb.Scores:
    reply = pb.Scores(model=model)
    for name, values in scores.items():
        fill_tensor(getattr(reply, name), values)
    return reply


def _check_export(task: ExportDataset, dataset: DatasetInfo) -> None:
    if (task.keep_top or task.drop_top) and not task.model:
        raise InvalidInput("Filtering by importance needs a model. Give --model.")
    has_rewards = dataset.mean_return is not None or (task.model and task.rewards == "learned")
    if task.best_episodes and not has_rewards:
        raise NotPossible(
            "The dataset has no rewards to rank episodes by. Give --model, and use its rewards."
        )
    if task.format == "minari" and not (has_rewards and dataset.has_actions):
        remedy = "Give --model and use its rewards, or export" if dataset.has_actions else "Export"
        raise NotPossible(
            f"Minari needs actions and rewards, and the dataset lacks one. {remedy} to a .hdf5 file."
        )


class Scoring(ScoringServicer):
    def __init__(self, artifacts: Artifacts, models: ServedModels) -> None:
        self._artifacts, self._models = artifacts, models

    async def Score(self, request: pb.ScoreRequest, context: object) -> pb.Scores:
        model, states = await self._models.find(request.model), from_tensor(request.states)
        actions = from_tensor(request.actions) if request.HasField("actions") else None
        return _reply(model.info.digest, await self._models.score(model, states, actions))

    async def ScoreStream(
        self, requests: AsyncIterator[pb.ScoreRequest], context: object
    ) -> AsyncIterator[pb.Scores]:
        async for request in requests:
            yield await self.Score(request, context)

    def ValidateScoreDataset(self, request: pb.ScoreDataset, context: Context) -> pb.ScoreDataset:
        task = from_message(request, ScoreDataset)
        model, dataset = model_and_dataset(self._artifacts, task.model, task.dataset)
        return pb.ScoreDataset(model=model.digest, dataset=dataset.digest)

    def GetScores(self, request: Lookup, context: Context) -> pb.ScoresInfo:
        return to_message(self._artifacts.info(request.reference, ScoresInfo), pb.ScoresInfo)

    def ReadScores(self, request: Lookup, context: Context) -> Iterator[pb.Scores]:
        info = self._artifacts.info(request.reference, ScoresInfo)
        scores = self._artifacts.arrays(info.digest, ScoresInfo)
        for start in range(0, info.steps, ROWS_IN_A_PIECE):
            yield _reply(
                info.model, {name: values[start:][:ROWS_IN_A_PIECE] for name, values in scores.items()}
            )

    def TopStates(self, request: pb.TopStatesRequest, context: Context) -> pb.TopStatesReply:
        if not 1 <= request.count <= MOST_TOP_STATES:
            raise InvalidInput(f"Ask for 1 to {MOST_TOP_STATES:,} top states.")
        moments = top_states(self._artifacts, request.scores, request.count)
        return pb.TopStatesReply(moments=[to_message(moment, pb.Moment) for moment in moments])

    def ValidateExportDataset(self, request: pb.ExportDataset, context: Context) -> pb.ExportDataset:
        task = from_message(request, ExportDataset)
        dataset = Names(self._artifacts, DatasetInfo).get(task.dataset)
        _check_export(task, dataset)
        if task.model:
            model, _ = model_and_dataset(self._artifacts, task.model, dataset.digest)
            task = task.model_copy(update={"model": model.digest})
        return to_message(task, pb.ExportDataset, dataset=dataset.digest)

    def GetExport(self, request: Lookup, context: Context) -> pb.ExportInfo:
        return to_message(self._artifacts.info(request.reference, ExportInfo), pb.ExportInfo)

    def ReadExport(self, request: Lookup, context: Context) -> Iterator[FilePiece]:
        for path, blob in self._artifacts.manifest(request.reference, ExportInfo).blobs.items():
            with self._artifacts.file(blob) as file, file.open("rb") as stream:
                yield from file_pieces(path, stream)

    def ValidateExplain(self, request: pb.Explain, context: Context) -> pb.Explain:
        task = from_message(request, Explain)
        model, dataset = model_and_dataset(self._artifacts, task.model, task.dataset)
        return to_message(task, pb.Explain, model=model.digest, dataset=dataset.digest)

    def GetExplanation(self, request: Lookup, context: Context) -> pb.ExplanationInfo:
        return to_message(self._artifacts.info(request.reference, ExplanationInfo), pb.ExplanationInfo)

    def GetExplanationReport(self, request: ReportRequest, context: Context) -> Report:
        from keystate_services.scoring.page import report_files

        return Report(files=report_files(self._artifacts, request.digest, request.title))
