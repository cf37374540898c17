"""The client's calls for surveys: preferences that people are still adding to."""

from collections.abc import Iterator, Sequence

from keystate.client.connection import Connection
from keystate.specs.results import QueriesInfo, ScoresInfo
from keystate.specs.surveys import (
    Answer,
    Asking,
    Choice,
    Question,
    Questions,
    SurveyInfo,
    SurveyOpening,
    SurveyReport,
    Topic,
)
from keystate.v1 import surveys_pb2 as pb
from keystate.v1.common_pb2 import Lookup
from keystate.v1.preferences_pb2_grpc import PreferencesStub
from keystate.wire import from_message, to_message


class Surveys:
    """A survey goes by its name or its digest. Its name also stands for a snapshot of its labels so far."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def open(self, dataset: str, *, name: str, length: int | None = None) -> SurveyInfo:
        """Start a survey, or go on with the one of that name."""
        request = to_message(
            SurveyOpening.checked(dataset=dataset, name=name, length=length), pb.SurveyOpening
        )
        return from_message(self._connection.call(PreferencesStub, "OpenSurvey", request), SurveyInfo)

    def ask(
        self,
        survey: str,
        annotator: str,
        count: int = 1,
        *,
        topic: Topic = "pairs",
        overlap: float = Asking.model_fields["overlap"].default,
        held: Sequence[Question] = (),
        recent: bool = False,
    ) -> Questions:
        """A person's next questions, besides those `held`. They stay the same until they are answered."""
        asking = Asking.checked(
            survey=survey,
            annotator=annotator,
            count=count,
            topic=topic,
            overlap=overlap,
            held=held,
            recent=recent,
        )
        return from_message(
            self._connection.call(PreferencesStub, "NextQuestions", to_message(asking, pb.Asking)), Questions
        )

    def answer(
        self, survey: str, annotator: str, question: Question, choice: Choice, note: str = ""
    ) -> Answer:
        """It is stored when this returns, and only once however often it is sent."""
        answer = Answer.checked(annotator=annotator, question=question, choice=choice, note=note)
        request = pb.NewAnswer(survey=survey, answer=to_message(answer, pb.Answer))
        return from_message(self._connection.call(PreferencesStub, "AddAnswer", request), Answer)

    def undo(self, survey: str, answer: Answer) -> None:
        """Take an answer back. Its question is then that person's next."""
        question = answer.question.model_copy(update={"revision": answer.question.revision + 1})
        self.answer(survey, answer.annotator, question, "undo")

    def offer(self, survey: str, what: QueriesInfo | ScoresInfo) -> None:
        """Ask these queries next, or draw the blind check's moments from these scores."""
        method = "OfferQueries" if isinstance(what, QueriesInfo) else "OfferScores"
        self._connection.call(PreferencesStub, method, pb.Offer(survey=survey, digest=what.digest))

    def report(self, survey: str) -> SurveyReport:
        return from_message(
            self._connection.call(PreferencesStub, "GetSurveyReport", Lookup(reference=survey)), SurveyReport
        )

    def answers(self, survey: str) -> Iterator[Answer]:
        """Every answer that stands, the earliest first, with skips, notes and judged moments."""
        replies = self._connection.receive(
            PreferencesStub, "ReadAnswers", Lookup(reference=survey), resume=True
        )
        return (from_message(reply, Answer) for reply in replies)
