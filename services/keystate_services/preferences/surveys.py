"""The Preferences service's calls for surveys and clips. preferences.proto describes each."""

import secrets
import threading
from collections.abc import Iterator
from functools import lru_cache

from keystate.core.segments import default_length
from keystate.errors import InvalidInput, NotPossible
from keystate.specs.requests import RenderClip
from keystate.specs.results import ClipInfo, DatasetInfo, QueriesInfo
from keystate.specs.surveys import Answer, Asking, SurveyInfo, SurveyOpening
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.names import Names
from keystate.storage.surveys import LOGS_IN_MEMORY, PreferenceNames
from keystate.v1 import surveys_pb2 as pb
from keystate.v1.common_pb2 import FilePiece, Lookup
from keystate.wire import file_pieces, from_message, to_message
from keystate_services.preferences.asking import Desk
from keystate_services.preferences.tallies import report_of
from keystate_services.runtime.blocking import Context


class SurveyCalls:
    def __init__(self, artifacts: Artifacts) -> None:
        self._artifacts, self._dataset_names = artifacts, Names(artifacts, DatasetInfo)
        self._names, self._opening = PreferenceNames(artifacts), threading.Lock()
        self._desks = lru_cache(LOGS_IN_MEMORY)(
            lambda digest: Desk(artifacts, artifacts.info(digest, SurveyInfo), self._names.log(digest))
        )

    def _desk(self, survey: SurveyInfo) -> Desk:
        # Callers who come together must not each make one.
        with self._opening:
            return self._desks(survey.digest)

    def _new_survey(self, opening: SurveyOpening, dataset: Dataset) -> SurveyInfo:
        if self._names.has(opening.name):
            raise NotPossible(
                f"{opening.name} names preferences that were imported or generated. Give another name."
            )
        lengths = dataset.episodes.lengths
        length = opening.length or default_length(lengths)
        if (lengths - length + 1).clip(0).sum() < 2:
            raise InvalidInput(f"The dataset has no two segments of {length} steps. Lower --length.")
        info = SurveyInfo(
            title=opening.name, dataset=dataset.info.digest, length=length, key=secrets.token_hex(16)
        )
        with self._artifacts.draft() as draft:
            return self._names.surveys.set(opening.name, draft.commit(info))

    def OpenSurvey(self, request: pb.SurveyOpening, context: Context) -> pb.SurveyInfo:
        opening = from_message(request, SurveyOpening)
        dataset = Dataset(self._artifacts, self._dataset_names.get(opening.dataset).digest)
        with self._opening:
            known = self._names.surveys.has(opening.name)
            survey = self._names.surveys.get(opening.name) if known else self._new_survey(opening, dataset)
        if survey.dataset != dataset.info.digest:
            raise NotPossible(
                f"{opening.name} holds answers on other data. "
                f"Give another name, or that dataset: {survey.dataset}."
            )
        if opening.length not in (None, survey.length):
            raise NotPossible(
                f"{opening.name} has clips of {survey.length} steps. Leave out --length, or use another name."
            )
        return to_message(survey, pb.SurveyInfo)

    def NextQuestions(self, request: pb.Asking, context: Context) -> pb.Questions:
        asking = from_message(request, Asking)
        survey = self._names.open_survey(asking.survey)
        offered = self._names.offered(survey.digest, "queries" if asking.topic == "pairs" else "scores")
        return to_message(self._desk(survey).ask(asking, offered), pb.Questions)

    def AddAnswer(self, request: pb.NewAnswer, context: Context) -> pb.Answer:
        answer, desk = (
            from_message(request.answer, Answer),
            self._desk(self._names.open_survey(request.survey)),
        )
        return to_message(desk.log.add(desk.record_of(answer)), pb.Answer)

    def OfferQueries(self, request: pb.Offer, context: Context) -> pb.SurveyInfo:
        survey = self._names.open_survey(request.survey)
        if self._artifacts.info(request.digest, QueriesInfo).dataset != survey.dataset:
            raise InvalidInput(
                "These queries are on another dataset than the survey's. Select from its own labels."
            )
        self._names.offer(survey.digest, "queries", request.digest)
        return to_message(survey, pb.SurveyInfo)

    def OfferScores(self, request: pb.Offer, context: Context) -> pb.SurveyInfo:
        survey = self._names.open_survey(request.survey)
        self._desk(survey).check_scores(request.digest)
        self._names.offer(survey.digest, "scores", request.digest)
        return to_message(survey, pb.SurveyInfo)

    def GetSurveyReport(self, request: Lookup, context: Context) -> pb.SurveyReport:
        survey = self._names.open_survey(request.reference)
        offered = self._names.offered(survey.digest, "queries")
        queries = self._artifacts.info(offered, QueriesInfo) if offered else None
        return to_message(report_of(self._desk(survey).log.standing(), queries), pb.SurveyReport)

    def ReadAnswers(self, request: Lookup, context: Context) -> Iterator[pb.Answer]:
        for record in self._desk(self._names.open_survey(request.reference)).log.standing():
            yield to_message(record.answer, pb.Answer)

    def ValidateRenderClip(self, request: pb.RenderClip, context: Context) -> pb.RenderClip:
        task = from_message(request, RenderClip)
        dataset = Dataset(self._artifacts, self._dataset_names.get(task.dataset).digest)
        dataset.check_inside(task)
        return to_message(task, pb.RenderClip, dataset=dataset.info.digest)

    def GetClip(self, request: Lookup, context: Context) -> pb.ClipInfo:
        return to_message(self._artifacts.info(request.reference, ClipInfo), pb.ClipInfo)

    def ReadClip(self, request: Lookup, context: Context) -> Iterator[FilePiece]:
        ((path, blob),) = self._artifacts.manifest(request.reference, ClipInfo).blobs.items()
        with self._artifacts.file(blob) as file, file.open("rb") as stream:
            yield from file_pieces(path, stream)
