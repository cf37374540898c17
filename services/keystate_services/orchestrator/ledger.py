"""What the orchestrator keeps in the store, as its only writer: runs, and the results of jobs."""

import re
import secrets
from datetime import datetime

from keystate.errors import NotFound
from keystate.specs.base import Spec
from keystate.specs.jobs import JobResult, canonical_json, digest_of
from keystate.specs.requests import RunRequest
from keystate.specs.runs import Run
from keystate.storage.artifacts import FORMAT_VERSION, key_for, stored_record
from keystate.storage.store import Store

_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{7}", re.ASCII)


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

    def entry(self, run_id: str) -> Entry:
        data = self._store.read(f"runs/{run_id}") if _RUN_ID.fullmatch(run_id) else None
        if data is None:
            raise NotFound(f"Unknown run {run_id!r:.60}. `keystate runs list` shows the ids.")
        return Entry(**stored_record(data))

    def run_ids(self) -> list[str]:
        return self._store.children("runs")

    def unfinished(self) -> list[Entry]:
        marked = [
            run_id for run_id in self._store.children("unfinished") if self._store.exists(f"runs/{run_id}")
        ]
        return [entry for entry in map(self.entry, marked) if entry.run.state == "running"]

    def run_for_request(self, request_id: str) -> str | None:
        data = self._store.read(key_for("requests", digest_of(request_id.encode())))
        return data.decode() if data else None

    def remember_request(self, request_id: str, run_id: str) -> None:
        self._store.write(key_for("requests", digest_of(request_id.encode())), run_id.encode())

    def result(self, job_key: str) -> JobResult | None:
        data = self._store.read(key_for("results", job_key))
        return JobResult(**stored_record(data)["result"]) if data else None

    def commit(self, job_key: str, result: JobResult) -> JobResult:
        """The job's result from now on. The first one wins."""
        if earlier := self.result(job_key):
            return earlier
        record = {"format": FORMAT_VERSION, "result": result.model_dump()}
        self._store.write(key_for("results", job_key), canonical_json(record))
        return result
