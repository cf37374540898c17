"""Surveys, and their names among those of preferences. Looking one up there makes a snapshot."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from keystate.errors import NotFound, NotPossible
from keystate.labels import Labels
from keystate.specs.jobs import canonical_json
from keystate.specs.results import PreferencesInfo
from keystate.specs.surveys import Answer, SurveyInfo
from keystate.storage.answers import AnswerLog, person_of
from keystate.storage.artifacts import FORMAT_VERSION, Artifacts, key_for, stored_record
from keystate.storage.datasets import Dataset
from keystate.storage.holds import hold
from keystate.storage.names import Names
from keystate.storage.preferences import write_preferences

Offer = Literal["queries", "scores"]
LOGS_IN_MEMORY = 32


def labels_of(answers: Sequence[Answer]) -> Labels:
    """Segment a is the one that comes first in the dataset. A person's name is as they first spelled it."""
    given = [answer for answer in answers if answer.preference is not None]
    clips = [
        sorted((clip.episode, clip.start, clip.length) for clip in each.question.clips) for each in given
    ]
    episodes, starts, lengths = np.array(clips, np.int64).reshape(-1, 2, 3).transpose(2, 0, 1)
    people: dict[str, tuple[int, str]] = {}
    numbers = [
        people.setdefault(person_of(each.annotator), (len(people), each.annotator))[0] for each in given
    ]
    return Labels(
        episodes,
        starts,
        lengths,
        preference=np.array([each.preference for each in given], np.float64),
        annotators=np.array(numbers, np.int64),
        annotator_names=tuple(name for _, name in people.values()),
        places=np.arange(len(given)),
        active=True,
    )


class PreferenceNames(Names[PreferencesInfo]):
    """A name is a survey's or that of fixed preferences. It never moves off a survey, and its answers."""

    def __init__(self, artifacts: Artifacts) -> None:
        super().__init__(artifacts, PreferencesInfo)
        self.surveys = Names(artifacts, SurveyInfo)
        self.log = lru_cache(LOGS_IN_MEMORY)(partial(AnswerLog, artifacts.store))

    def check_movable(self, name: str) -> None:
        if self.surveys.has(name):
            raise NotPossible(
                f"{name} holds answers from `keystate label`. Give another name, or delete that one."
            )

    def set(self, name: str, digest: str) -> PreferencesInfo:
        self.check_movable(name)
        return super().set(name, digest)

    def all(self) -> list[str]:
        return sorted({*super().all(), *self.surveys.all()})

    def get(self, reference: str) -> PreferencesInfo:
        if not self.surveys.has(reference):
            return super().get(reference)
        survey = self.surveys.get(reference)
        labels = labels_of([record.answer for record in self.log(survey.digest).standing()])
        digest = write_preferences(
            self._artifacts, Dataset(self._artifacts, survey.dataset), labels, growing=True
        )
        return super().get(digest).model_copy(update={"name": reference})

    def delete(self, name: str) -> None:
        if self.surveys.has(name):
            digest = self.surveys.get(name).digest
            # So that its answers, however old the survey, outlast the next collection.
            hold(self._artifacts.store, [digest])
            for offer in ("queries", "scores"):
                self._artifacts.store.delete(self._offer_key(digest, offer))
            self.surveys.delete(name)
        super().delete(name)

    def open_survey(self, reference: str) -> SurveyInfo:
        """One that has lost its name takes no answers, since they would be collected."""
        if self.has(reference):
            raise NotPossible(f"{reference} was imported or generated. Give a name from `keystate label`.")
        survey = self.surveys.get(reference)
        if not self.surveys.has(survey.title) or self.surveys.get(survey.title).digest != survey.digest:
            raise NotFound(f"The survey {survey.title} has been deleted. Start `keystate label` again.")
        return survey

    # Under names/, so that what they point at is never collected.
    def _offer_key(self, survey: str, offer: Offer) -> str:
        return f"{key_for('names/offers', survey)}-{offer}"

    def offer(self, survey: str, offer: Offer, digest: str) -> None:
        hold(self._artifacts.store, [digest])
        record = canonical_json({"format": FORMAT_VERSION, "digest": digest})
        self._artifacts.store.write(self._offer_key(survey, offer), record)

    def offered(self, survey: str, offer: Offer) -> str | None:
        data = self._artifacts.store.read(self._offer_key(survey, offer))
        return stored_record(data)["digest"] if data else None
