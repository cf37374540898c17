"""What the orchestrator keeps in the store, as its only writer: runs, and the results of jobs."""

import re
import secrets
import time
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from keystate.errors import NotFound
from keystate.specs.base import Spec
from keystate.specs.jobs import JobResult, canonical_json, digest_of
from keystate.specs.requests import RunRequest
from keystate.specs.runs import Run
from keystate.storage.artifacts import FORMAT_VERSION, key_for, stored_record
from keystate.storage.holds import CONDEMNED, hold
from keystate.storage.store import Store

_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{7}", re.ASCII)
REQUEST_SECONDS = 24 * 3600


class Entry(Spec):
    """`resolved` is the run's request with the digests that its names pointed to when it was submitted."""

    format: int = FORMAT_VERSION
    run: Run
    resolved: RunRequest


def new_run_id(now: datetime) -> str:
    """Ids sort by time, to the millisecond."""
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def save(self, entry: Entry) -> None:
        # The mark spans the run's life, so that a restart need not read every run there has been.
        mark, running = f"unfinished/{entry.run.id}", entry.run.state == "running"
        if running:
            self._store.write(mark, b"")
        self._store.write(f"runs/{entry.run.id}", entry.model_dump_json().encode())
        if not running:
            self._store.delete(mark)

    def find(self, run_id: str) -> Entry | None:
        data = self._store.read(f"runs/{run_id}") if _RUN_ID.fullmatch(run_id) else None
        return Entry(**stored_record(data)) if data else None

    def entry(self, run_id: str) -> Entry:
        if entry := self.find(run_id):
            return entry
        raise NotFound(f"Unknown run {run_id!r:.60}. `keystate runs list` shows the ids.")

    def delete(self, run_id: str) -> None:
        self._store.delete(f"runs/{run_id}")

    def run_ids(self) -> list[str]:
        return [key for key in self._store.listing("runs") if _RUN_ID.fullmatch(key)]

    def entries(self) -> Iterator[Entry]:
        return filter(None, map(self.find, self.run_ids()))

    def unfinished(self) -> dict[str, float]:
        """When each was submitted, by the store's clock."""
        marks = self._store.listing("unfinished")
        entries = filter(None, map(self.find, marks))
        return {each.run.id: marks[each.run.id].written for each in entries if each.run.state == "running"}

    def run_id_for(self, request_id: str, otherwise: str) -> str:
        """The id that this request was given the first time."""
        key = key_for("requests", digest_of(request_id.encode()))
        if earlier := self._store.read(key):
            return earlier.decode()
        self._store.write(key, otherwise.encode())
        return otherwise

    def result(self, job_key: str) -> JobResult | None:
        data = self._store.read(key_for("results", job_key))
        return JobResult(**stored_record(data)["result"]) if data else None

    def reusable(self, job_keys: Iterable[str], inputs: Collection[str]) -> dict[str, JobResult]:
        """The results that there are, made safe from collection together with a run's `inputs`."""
        found = {key: result for key in job_keys if (result := self.result(key))}
        if found or inputs:
            hold(self._store, [*inputs, *(result.artifact for result in found.values())])
        # Looked up again, since a collection may have ended just before the hold.
        return {key: result for key, result in found.items() if self.result(key) == result}

    def commit(self, job_key: str, result: JobResult) -> JobResult:
        """The job's result from now on. The first one wins."""
        if earlier := self.result(job_key):
            return earlier
        record = {"format": FORMAT_VERSION, "result": result.model_dump()}
        self._store.write(key_for("results", job_key), canonical_json(record))
        return result

    def forget_results(self, artifacts: Collection[str]) -> None:
        for key in self._store.listing("results") if artifacts else ():
            if (result := self.result(f"sha256:{key}")) and result.artifact in artifacts:
                self._store.delete(f"results/{key}")

    def forget_old_requests(self) -> None:
        for key, stat in self._store.listing("requests").items():
            if stat.written < time.time() - REQUEST_SECONDS:
                self._store.delete(f"requests/{key}")

    def end_collection(self) -> None:
        """For one that was cut off, since writers wait on its list."""
        self._store.delete(CONDEMNED)
