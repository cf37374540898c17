"""The life of each run: started, advanced as its jobs end, and finished, failed or cancelled."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from keystate.errors import Cancelled, KeystateError, NotPossible, TimedOut, Unavailable
from keystate.specs.requests import RunRequest, Task
from keystate.specs.runs import Failure, Run, State
from keystate_services.orchestrator.dispatcher import Dispatcher, Flight, Outcome
from keystate_services.orchestrator.graph import Graph, Node
from keystate_services.orchestrator.ledger import Entry, Ledger, new_run_id
from keystate_services.orchestrator.plans import plan
from keystate_services.runtime.failures import as_failure
from keystate_services.runtime.logs import about
from keystate_services.runtime.queue import JobQueue, Order

log = logging.getLogger(__name__)

WATCH_POLL_SECONDS = 0.25


@dataclass(eq=False)
class _Active:
    run: Run
    resolved: RunRequest
    graph: Graph
    flights: dict[Node, Flight] = field(default_factory=dict)
    computed: int = 0
    inputs_held: bool = False
    stalled: str | None = None
    watchers: int = 0
    last_watched: float = field(default_factory=time.monotonic)

    def snapshot(self, obstacle: str | None = None) -> Run:
        if self.run.state != "running":
            return self.run
        running = {node: flight.done for node, flight in self.flights.items() if flight.done is not None}
        current = next(iter(running or self.flights), None)
        waiting = self.stalled or obstacle
        changes = {
            "progress": self.graph.progress(running),
            "activity": f"Waiting: {waiting}" if waiting else current.spec.activity if current else "",
            "jobs_computed": self.computed,
            "jobs_reused": len(self.graph.results) - self.computed,
            "work_seconds": self.graph.work_seconds(),
        }
        return self.run.model_copy(update=changes)


class Scheduler:
    """While the store or an owning service is away, runs wait for it: `tick` tries their steps again."""

    def __init__(
        self,
        ledger: Ledger,
        queue: JobQueue,
        name_result: Callable[[Task, str], None],
        abandon_seconds: float,
    ) -> None:
        self._ledger, self._name_result, self._abandon_seconds = ledger, name_result, abandon_seconds
        self._changed = threading.Condition()
        self._dispatcher = Dispatcher(ledger, queue, self._changed)
        self._active: dict[str, _Active] = {}
        self._unsaved: dict[str, Entry] = {}
        self._closed = False

    @property
    def running(self) -> int:
        return len(self._active)

    def submit(
        self, request: RunRequest, resolved: RunRequest, *, detached: bool, request_id: str = ""
    ) -> Run:
        graph = Graph(plan(resolved.task))
        with self._changed:
            self._check_open()
            now = datetime.now(UTC)
            run_id = fresh_id = new_run_id(now)
            if request_id:
                run_id = self._ledger.run_id_for(request_id, otherwise=fresh_id)
            if run_id != fresh_id and self._ledger.find(run_id):
                return self.get(run_id)
            run = Run(
                id=run_id,
                kind=request.kind,
                request=request,
                detached=detached,
                created=now,
                jobs=len(graph.nodes),
            )
            self._ledger.save(Entry(run=run, resolved=resolved))
            return self._start(_Active(run, resolved, graph), "submitted")

    def recover(self) -> None:
        """Go on with the runs that the last server left unfinished."""
        self._ledger.end_collection()
        for run_id in self._ledger.unfinished():
            self.get(run_id)

    def get(self, run_id: str) -> Run:
        """A run that is unfinished in the store and unknown here resumes, so none can stay stuck."""
        with self._changed:
            if active := self._active.get(run_id):
                return self._snapshot(active)
            entry = self._unsaved.get(run_id) or self._ledger.entry(run_id)
            if entry.run.state != "running" or self._closed:
                return entry.run
            return self._start(
                _Active(entry.run, entry.resolved, Graph(plan(entry.resolved.task))), "resumed"
            )

    def cancel(self, run_id: str, reason: str = "was cancelled") -> Run:
        with self._changed:
            self._check_open()
            if self.get(run_id).state == "running":
                message = (
                    f"Run {run_id} {reason}. `keystate runs resubmit {run_id}` goes on from where it was."
                )
                self._end(self._active[run_id], "cancelled", Failure(code=Cancelled.code, message=message))
            return self.get(run_id)

    def delete(self, run_id: str) -> None:
        with self._changed:
            self._save_endings()
            if entry := self._ledger.find(run_id):
                if entry.run.state == "running":
                    raise NotPossible(f"Run {run_id} has not ended. Cancel it first.")
                self._ledger.delete(run_id)

    def tick(self) -> None:
        """Repeat what an outage has held up, and cancel the runs whose clients have gone."""
        with self._changed:
            self._save_endings()
            self._dispatcher.retry_commits()
            # One failure says enough, and each costs time under the lock. The next tick begins elsewhere.
            stalled = [active for active in self._active.values() if active.stalled]
            for active in random.sample(stalled, len(stalled)):
                self._advance(active)
                if active.stalled:
                    break
            for active in list(self._active.values()):
                unwatched = 0.0 if active.watchers else time.monotonic() - active.last_watched
                if not active.run.detached and unwatched > self._abandon_seconds:
                    self.cancel(active.run.id, "was cancelled because its client went away")

    def watch(self, run_id: str, listening: Callable[[], bool]) -> Iterator[Run]:
        with self._changed:
            run, active = self.get(run_id), self._active.get(run_id)
            if active:
                active.watchers += 1
        try:
            yield run
            while active and run.state == "running" and listening():
                with self._changed:
                    self._check_open()
                    if self._snapshot(active) == run:
                        self._changed.wait(WATCH_POLL_SECONDS)
                    previous, run = run, self._snapshot(active)
                if run != previous:
                    yield run
        finally:
            if active:
                with self._changed:
                    active.watchers -= 1
                    active.last_watched = time.monotonic()

    def close(self) -> None:
        """Send the watchers away. Unfinished runs stay in the store for the next server."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable("The server is stopping. Its runs resume with the next one.")

    def _snapshot(self, active: _Active) -> Run:
        return active.snapshot(self._dispatcher.obstacle)

    def _start(self, active: _Active, how: str) -> Run:
        with about(run=active.run.id):
            log.info("Run %s: %s, with %d jobs", how, active.run.kind, active.run.jobs)
        self._active[active.run.id] = active
        self._advance(active)
        return self._snapshot(active)

    def _queue_ready_jobs(self, active: _Active) -> None:
        graph = active.graph
        while ready := graph.ready():
            inputs = () if active.inputs_held else graph.given
            results = self._ledger.reusable((job.key for job in ready.values()), inputs)
            active.inputs_held = True
            for node, job in ready.items():
                graph.take(node)
                if job.key in results:
                    graph.results[node] = results[job.key]
                else:
                    order = Order(job=job, queue=node.spec.queue, run=active.run.id)
                    active.flights[node] = self._dispatcher.want(
                        order, node, partial(self._on_outcome, active, node)
                    )

    def _advance(self, active: _Active) -> None:
        earlier, active.stalled = active.stalled, None
        with about(run=active.run.id):
            try:
                self._queue_ready_jobs(active)
                if active.graph.result:
                    # Under the lock, so that a cancelled run never moves a name.
                    self._name_result(active.resolved.task, active.graph.result)
                    self._end(active, "succeeded")
            except (Unavailable, TimedOut) as error:
                active.stalled = str(error)
                if not earlier:
                    log.info("Run waiting: %s", error)
            except Exception as error:
                self._end(active, "failed", as_failure(error, f"Run {active.run.id}"))

    def _on_outcome(self, active: _Active, node: Node, outcome: Outcome) -> None:
        del active.flights[node]
        if isinstance(outcome, Failure):
            self._end(active, "failed", outcome)
        else:
            active.graph.results[node] = outcome
            active.computed += 1
            self._advance(active)

    def _release(self, active: _Active) -> None:
        # The queued jobs go first, or each would start in the place of a running one as that is stopped.
        while active.flights:
            node, flight = active.flights.popitem()
            self._dispatcher.release(flight, node)

    def _end(self, active: _Active, state: State, error: Failure | None = None) -> None:
        self._release(active)
        active.stalled = None
        ending = {"state": state, "error": error, "finished": datetime.now(UTC)}
        active.run = active.snapshot().model_copy(
            update={**ending, "result": None if error else active.graph.result}
        )
        del self._active[active.run.id]
        self._changed.notify_all()
        with about(run=active.run.id):
            log.info("Run %s%s", state, f": {error.message}" if error else "")
        self._unsaved[active.run.id] = Entry(run=active.run, resolved=active.resolved)
        self._save_endings()

    def _save_endings(self) -> None:
        """Until this succeeds, only this server knows the outcome, and the next would repeat the run."""
        with suppress(OSError, KeystateError):
            for run_id, entry in list(self._unsaved.items()):
                self._ledger.save(entry)
                del self._unsaved[run_id]
