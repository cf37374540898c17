"""The life of each run: started, advanced as its jobs end, and finished, failed or cancelled."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from keystate.errors import Cancelled, Unavailable
from keystate.specs.requests import RunRequest, Task
from keystate.specs.runs import Failure, Run, State
from keystate_services.orchestrator.dispatcher import Dispatcher, Flight, Outcome
from keystate_services.orchestrator.graph import Graph, Node
from keystate_services.orchestrator.ledger import Entry, Ledger, new_run_id
from keystate_services.orchestrator.plans import plan
from keystate_services.runtime.failures import as_failure
from keystate_services.runtime.queue import JobQueue

log = logging.getLogger(__name__)

WATCH_POLL_SECONDS = 0.25


@dataclass(eq=False)
class _Active:
    run: Run
    resolved: RunRequest
    graph: Graph
    flights: dict[Node, Flight] = field(default_factory=dict)
    computed: int = 0
    watchers: int = 0
    last_watched: float = field(default_factory=time.monotonic)

    def snapshot(self) -> Run:
        if self.run.state != "running":
            return self.run
        running = {node: flight.done for node, flight in self.flights.items() if flight.done is not None}
        current = next(iter(running or self.flights), None)
        changes = {
            "progress": self.graph.progress(running),
            "activity": current.spec.activity if current else "",
            "jobs_computed": self.computed,
            "jobs_reused": len(self.graph.results) - self.computed,
            "work_seconds": self.graph.work_seconds(),
        }
        return self.run.model_copy(update=changes)


class Scheduler:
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
        self._closed = False

    @property
    def busy(self) -> bool:
        return bool(self._active)

    def submit(
        self, request: RunRequest, resolved: RunRequest, *, detached: bool, request_id: str = ""
    ) -> Run:
        graph = Graph(plan(resolved.task))
        with self._changed:
            self._check_open()
            if request_id and (earlier := self._ledger.run_for_request(request_id)):
                return self.get(earlier)
            now = datetime.now(UTC)
            run = Run(
                id=new_run_id(now),
                kind=request.kind,
                request=request,
                detached=detached,
                created=now,
                jobs=len(graph.nodes),
            )
            self._ledger.save(Entry(run=run, resolved=resolved))
            if request_id:
                self._ledger.remember_request(request_id, run.id)
            return self._start(_Active(run, resolved, graph))

    def recover(self) -> None:
        """Go on with the runs that the last server left unfinished."""
        with self._changed:
            for entry in self._ledger.unfinished():
                self._start(_Active(entry.run, entry.resolved, Graph(plan(entry.resolved.task))))

    def get(self, run_id: str) -> Run:
        with self._changed:
            active = self._active.get(run_id)
            return active.snapshot() if active else self._ledger.entry(run_id).run

    def cancel(self, run_id: str, reason: str = "was cancelled") -> Run:
        with self._changed:
            self._check_open()
            if active := self._active.get(run_id):
                message = (
                    f"Run {run_id} {reason}. `keystate runs resubmit {run_id}` goes on from where it was."
                )
                self._end(active, "cancelled", Failure(code=Cancelled.code, message=message))
            return self.get(run_id)

    def cancel_abandoned(self) -> None:
        with self._changed:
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
                    if active.snapshot() == run:
                        self._changed.wait(WATCH_POLL_SECONDS)
                    previous, run = run, active.snapshot()
                if run != previous:
                    yield run
        finally:
            if active:
                with self._changed:
                    active.watchers -= 1
                    active.last_watched = time.monotonic()

    def close(self) -> None:
        """Stop the jobs, and leave their runs in the store for the next server."""
        with self._changed:
            self._closed = True
            for active in self._active.values():
                self._release(active)
            self._changed.notify_all()

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable("The server is stopping. Its runs resume with the next one.")

    def _start(self, active: _Active) -> Run:
        self._active[active.run.id] = active
        self._advance(active)
        return active.snapshot()

    def _advance(self, active: _Active) -> None:
        try:
            while ready := active.graph.take_ready():
                for node, job in ready:
                    if result := self._ledger.result(job.key):
                        active.graph.results[node] = result
                    else:
                        on_outcome = partial(self._on_outcome, active, node)
                        active.flights[node] = self._dispatcher.want(job, node.spec.queue, node, on_outcome)
            if active.graph.result:
                # Under the lock, so that a cancelled run never moves a name.
                self._name_result(active.resolved.task, active.graph.result)
                self._end(active, "succeeded")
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
        ending = {"state": state, "error": error, "finished": datetime.now(UTC)}
        active.run = active.snapshot().model_copy(
            update={**ending, "result": None if error else active.graph.result}
        )
        del self._active[active.run.id]
        self._changed.notify_all()
        try:
            self._ledger.save(Entry(run=active.run, resolved=active.resolved))
        except OSError:
            # Its watchers still learn the outcome. The next server finds the run unfinished, and repeats it.
            log.exception("Could not record the end of run %s", active.run.id)
