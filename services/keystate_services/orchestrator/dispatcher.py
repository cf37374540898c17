"""The jobs in flight: one attempt for each key however many runs need it, and the retries."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from keystate.errors import KeystateError
from keystate.specs.jobs import Job, JobResult, Queue
from keystate.specs.runs import Failure
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.runtime.failures import as_failure
from keystate_services.runtime.queue import Event, Failed, Finished, JobQueue, Lost, Progressed

ATTEMPTS = 3

Outcome = JobResult | Failure


@dataclass(eq=False)
class Flight:
    job: Job
    queue: Queue
    waiters: dict[Hashable, Callable[[Outcome], None]] = field(default_factory=dict)
    attempts: int = 0
    done: float | None = None
    stop: Callable[[], None] = lambda: None


class Dispatcher:
    """Call it holding `changed`. It takes that itself for events from the queue, and notifies it."""

    def __init__(self, ledger: Ledger, queue: JobQueue, changed: threading.Condition) -> None:
        self._ledger, self._queue, self._changed = ledger, queue, changed
        self._flights: dict[str, Flight] = {}

    def want(self, job: Job, queue: Queue, waiter: Hashable, on_outcome: Callable[[Outcome], None]) -> Flight:
        if job.key not in self._flights:
            self._flights[job.key] = Flight(job, queue)
            self._attempt(self._flights[job.key])
        self._flights[job.key].waiters[waiter] = on_outcome
        return self._flights[job.key]

    def release(self, flight: Flight, waiter: Hashable) -> None:
        """Stop the job, unless another run is waiting for it."""
        flight.waiters.pop(waiter, None)
        if not flight.waiters and self._flights.get(flight.job.key) is flight:
            del self._flights[flight.job.key]
            flight.stop()

    def _attempt(self, flight: Flight) -> None:
        flight.attempts += 1
        flight.done = None
        flight.stop = self._queue.submit(flight.job, flight.queue, partial(self._on_event, flight))

    def _on_event(self, flight: Flight, event: Event) -> None:
        with self._changed:
            if self._flights.get(flight.job.key) is not flight:
                return
            try:
                outcome = self._outcome(flight, event)
            except Exception as error:
                outcome = as_failure(error, "Recording a job's result")
            if outcome:
                del self._flights[flight.job.key]
                while flight.waiters:
                    flight.waiters.popitem()[1](outcome)
            self._changed.notify_all()

    def _outcome(self, flight: Flight, event: Event) -> Outcome | None:
        match event:
            case Progressed():
                flight.done = event.done
            case Finished():
                return self._ledger.commit(flight.job.key, event.result)
            case Failed():
                return event.failure
            case Lost() if flight.attempts < ATTEMPTS:
                self._attempt(flight)
            case Lost():
                raise KeystateError(
                    f"The job {flight.job.kind} lost its process {ATTEMPTS} times ({event.cause}). "
                    "If memory ran out, lower KEYSTATE_WORKERS; then resubmit the run."
                )
        return None
