"""Which questions of a survey each person gets next. It never waits for a model."""

import hashlib
import time
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, count, islice

import numpy as np

from keystate.core.queries import is_test_pair, random_starts
from keystate.errors import InvalidInput
from keystate.specs.results import QueriesInfo, ScoresInfo, Span
from keystate.specs.surveys import Answer, Asking, Question, Questions, SurveyInfo
from keystate.storage.answers import AnswerLog, Record, in_order, person_of
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate_services.preferences.blind_check import deck

# Others are not given a person's open questions until they have been silent this long.
LEASE_SECONDS = 600
RECENT_ANSWERS, REPEATS_FROM_LAST, RANDOM_DRAWS = 100, 2000, 1000


def _secret_number(*parts: str) -> int:
    return int.from_bytes(hashlib.sha256("/".join(parts).encode()).digest()[:8])


class Desk:
    """Its memory only spares people each other's questions, so a restart or a replica loses nothing."""

    def __init__(self, artifacts: Artifacts, survey: SurveyInfo, log: AnswerLog) -> None:
        self._artifacts, self._survey, self.log = artifacts, survey, log
        self._dataset = dataset = Dataset(artifacts, survey.dataset)
        self._roomy = dataset.episodes[dataset.episodes.lengths >= survey.length]
        self._leases: dict[str, tuple[float, dict[str, Question]]] = {}
        self._chosen, self._deck = (
            lru_cache(2)(self._read_chosen),
            lru_cache(8)(partial(deck, artifacts, survey)),
        )

    def _read_chosen(self, queries: str) -> list[Question]:
        return [
            Question(clips=(each.first, each.second))
            for each in self._artifacts.info(queries, QueriesInfo).queries
        ]

    def check_scores(self, scores: str) -> None:
        self._deck(scores)

    def record_of(self, answer: Answer) -> Record:
        question = answer.question
        for clip in question.clips:
            self._dataset.check_inside(clip)
        if question.scores is None:
            return Record(answer=answer)
        # Not NotFound, after which the page would keep trying, with its later answers waiting behind this.
        if not self._artifacts.has(question.scores):
            raise InvalidInput("That moment's scores are no longer stored. Reload, for the current check.")
        top = self._deck(question.scores).get(question.model_copy(update={"revision": 0}))
        if top is None:
            raise InvalidInput("That moment is not among the survey's questions. Answer one that it gave.")
        return Record(answer=answer, top=top, model=self._artifacts.info(question.scores, ScoresInfo).model)

    def _at_random(self) -> Iterator[Question]:
        rows = random_starts(self._roomy, self._survey.length, 2 * RANDOM_DRAWS, np.random.default_rng())
        for episodes, starts in zip(*self._dataset.locate(rows.reshape(-1, 2)), strict=True):
            clips = {
                Span(episode=e, start=s, length=self._survey.length)
                for e, s in zip(episodes, starts, strict=True)
            }
            if len(clips) == 2:
                yield Question(clips=tuple(clips))

    def _repeats(self, person: str) -> Iterator[Question]:
        """Test pairs first: the others are close calls, and would understate how far people agree."""
        found = []
        for answers in islice(reversed(self.log.by_question.values()), REPEATS_FROM_LAST):
            given = [each.answer for each in answers.values() if each.answer.preference is not None]
            if given and person not in answers:
                found.append((len(given), given[0].question.clips))
        if found:
            places = np.array([[(clip.episode, clip.start) for clip in clips] for _, clips in found])
            tests = is_test_pair(self._dataset.episodes.starts[places[..., 0]] + places[..., 1])
            order = np.lexsort(
                [
                    np.random.default_rng().random(len(found)),
                    ~tests,
                    np.array([people for people, _ in found]),
                ]
            )
            yield from (Question(clips=found[place][1]) for place in order)

    def _sided(self, question: Question, person: str) -> Question:
        """At random, but the same after a reload."""
        clips = sorted(
            question.clips, key=lambda clip: _secret_number(self._survey.key, person, question.id, str(clip))
        )
        return question.model_copy(update={"clips": tuple(clips)})

    def _pairs(
        self, person: str, first: int, overlap: float, chosen: list[Question], taken: set[str]
    ) -> Iterator[Question]:
        """Those from the person's `first` on. `taken` grows as the caller takes them."""
        leased = {key for other, (_, open_) in self._leases.items() if other != person for key in open_}
        offered = chain(chosen, self._at_random())
        new = (each for each in offered if each.id not in self.log.by_question and each.id not in leased)
        new, repeats = (
            (each for each in source if each.id not in taken) for source in (new, self._repeats(person))
        )
        for place in count(first):
            due = int(place * overlap) > int((place - 1) * overlap)
            question = next(chain(repeats, new) if due else chain(new, repeats), None)
            if not question:
                return
            yield self._sided(question, person)

    def ask(self, asking: Asking, offered: str | None) -> Questions:
        """`offered` is the digest of the latest queries, or of the scores to check."""
        person, now, pairs = person_of(asking.annotator), time.monotonic(), asking.topic == "pairs"
        source = list((self._chosen if pairs else self._deck)(offered)) if offered else []
        (self.log.refresh if asking.recent else self.log.refresh_if_due)()
        with self.log.lock:
            own = self.log.by_person.get(person, {})
            records = [each for each in own.values() if each.answer.question.topic == asking.topic]
            standing = [each for each in records if each.answer.choice != "undo"]
            held = {each.id: each for each in asking.held}
            given = [
                each.answer.question.model_copy(update={"revision": each.answer.question.revision + 1})
                for each in records
                if each.answer.choice == "undo" and each.answer.question.id not in held
            ]
            taken = own.keys() | held.keys()
            if pairs:
                self._leases = {other: lease for other, lease in self._leases.items() if lease[0] > now}
                earlier = self._leases.get(person, (now, {}))[1]
                given += [each for key, each in earlier.items() if key not in taken]
                taken |= earlier.keys()
                more = self._pairs(person, len(taken) + 1, asking.overlap, source, taken)
            else:
                source.sort(key=lambda each: _secret_number(self._survey.key, person, each.id))
                more = (each for each in source if each.id not in taken)
            for question in islice(more, max(0, asking.count - len(given))):
                given.append(question)
                taken.add(question.id)
            if pairs:
                open_ = {**held, **{each.id: each for each in given}}
                self._leases[person] = (
                    now + LEASE_SECONDS,
                    {key: each for key, each in open_.items() if key not in own},
                )
        recent = [each.answer for each in in_order(standing)[-RECENT_ANSWERS:]] if asking.recent else []
        return Questions(questions=tuple(given[: asking.count]), answered=len(standing), recent=tuple(recent))
