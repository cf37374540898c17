"""People's answers. Each has a key of its own, by who answered what and how often, and never changes.

So sending one again stores nothing new, and replicas of a service need not know of each other.
"""

import hashlib
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import lru_cache

from keystate import limits
from keystate.errors import AlreadyExists, TooLarge
from keystate.specs.base import Spec
from keystate.specs.surveys import Answer, Question
from keystate.storage.artifacts import FORMAT_VERSION, key_for, stored_record
from keystate.storage.store import Store

ANSWERS = "answers"
READS_AT_ONCE = 8
# Other replicas' answers are looked for no more often than this, and for at most this share of the time.
LISTING_SECONDS, LISTING_SHARE = 1.0, 0.02


class Record(Spec):
    """For a moment, `top` is whether `model` ranked it so. Its judge is never told."""

    format: int = FORMAT_VERSION
    answer: Answer
    model: str | None = None
    top: bool | None = None


@lru_cache(1024)
def person_of(annotator: str) -> str:
    """Nobody should count twice for typing their name in another letter case."""
    return hashlib.sha256(annotator.casefold().encode()).hexdigest()[:32]


def _key(annotator: str, question: Question) -> str:
    return f"{person_of(annotator)}_{question.id}_{question.revision}"


class AnswerLog:
    """Hold `lock` to read `by_person` and `by_question`, which give the latest revision of each answer."""

    def __init__(self, store: Store, survey: str) -> None:
        self._store, self._folder = store, key_for(ANSWERS, survey)
        self.lock, self._listing = threading.RLock(), threading.RLock()
        self.by_person: dict[str, dict[str, Record]] = defaultdict(dict)
        self.by_question: dict[str, dict[str, Record]] = defaultdict(dict)
        self._keys: set[str] = set()
        self._writing = [threading.Lock() for _ in range(64)]
        self._due = 0.0

    def _remember(self, record: Record) -> None:
        person, question = person_of(record.answer.annotator), record.answer.question
        with self.lock:
            self._keys.add(_key(record.answer.annotator, question))
            earlier = self.by_person[person].get(question.id)
            if not earlier or earlier.answer.question.revision < question.revision:
                self.by_person[person][question.id] = self.by_question[question.id][person] = record

    def _read(self, key: str) -> Record | None:
        data = self._store.read(f"{self._folder}/{key}")
        return Record(**stored_record(data)) if data else None

    def refresh(self) -> None:
        with self._listing:
            began = time.monotonic()
            keys = self._store.listing(self._folder).keys()
            pause = max(LISTING_SECONDS, (time.monotonic() - began) / LISTING_SHARE)
            with ThreadPoolExecutor(READS_AT_ONCE) as threads:
                for record in filter(
                    None, threads.map(self._read, [key for key in keys if key not in self._keys])
                ):
                    self._remember(record)
            # Only now, or another caller would go on with half of the answers.
            self._due = time.monotonic() + pause

    def refresh_if_due(self) -> None:
        if time.monotonic() >= self._due:
            with self._listing:
                if time.monotonic() >= self._due:
                    self.refresh()

    def add(self, record: Record) -> Answer:
        """The answer as it is stored, now or by an earlier call."""
        answer, key = record.answer, _key(record.answer.annotator, record.answer.question)
        with self._writing[hash(key) % len(self._writing)]:
            if not (stored := self._read(key)):
                if len(self._keys) >= limits.SURVEY_ANSWERS:
                    raise TooLarge(
                        f"A survey holds {limits.SURVEY_ANSWERS:,} answers. Go on under another name."
                    )
                stored = record.model_copy(
                    update={"answer": answer.model_copy(update={"time": datetime.now(UTC)})}
                )
                self._store.write(f"{self._folder}/{key}", stored.model_dump_json(exclude_none=True).encode())
            self._remember(stored)
        if _meaning(stored.answer) != _meaning(answer):
            raise AlreadyExists(
                f"{answer.annotator} has answered this otherwise already, perhaps in another window, and "
                "that answer stands. To change it, undo it."
            )
        return stored.answer

    def standing(self) -> list[Record]:
        """All that have not been undone, the earliest first."""
        self.refresh()
        with self.lock:
            records = [record for own in self.by_person.values() for record in own.values()]
        return in_order([record for record in records if record.answer.choice != "undo"])


def _meaning(answer: Answer) -> tuple[object, str]:
    return answer.choice if answer.preference is None else answer.preference, answer.note


def in_order(records: list[Record]) -> list[Record]:
    return sorted(
        records, key=lambda each: (each.answer.time, each.answer.annotator, each.answer.question.id)
    )
