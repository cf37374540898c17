"""The jobs in flight: one attempt for each key however many runs need it, and the retries."""

import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from keystate.errors import KeystateError, Unavailable
from keystate.specs.jobs import JobResult
from keystate.specs.runs import Failure
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.runtime.failures import as_failure
from keystate_services.runtime.queue import Event, Failed, Finished, JobQueue, Lost, Order, Progressed

log = logging.getLogger(__name__)

# A crash may be the job's own doing. An interruption is not, and GPU nodes come and go.
CRASHES, INTERRUPTIONS = 3, 20

Outcome = JobResult | Failure


@dataclass(eq=False)
class Flight:
    order: Order
    waiters: dict[Hashable, Callable[[Outcome], None]] = field(default_factory=dict)
    crashes: int = 0
    interruptions: int = 0
    done: float | None = None
    stop: Callable[[], None] = lambda: None


class Dispatcher:
    """Call it holding `changed`. It takes that itself for events from the queue, and notifies it."""

    def __init__(self, ledger: Ledger, queue: JobQueue, changed: threading.Condition) -> None:
        self._ledger, self._queue, self._changed = ledger, queue, changed
        self._flights: dict[str, Flight] = {}
        self._uncommitted: dict[Flight, Finished] = {}
        self._store_trouble: str | None = None

    @property
    def obstacle(self) -> str | None:
        return self._store_trouble if self._uncommitted else self._queue.obstacle

    def want(self, order: Order, waiter: Hashable, on_outcome: Callable[[Outcome], None]) -> Flight:
        key = order.job.key
        if key not in self._flights:
            self._flights[key] = Flight(order)
            self._attempt(self._flights[key])
        else:
            with order.logged():
                log.info("Job shared with the run %s", self._flights[key].order.run)
        self._flights[key].waiters[waiter] = on_outcome
        return self._flights[key]

    def release(self, flight: Flight, waiter: Hashable) -> None:
        """Stop the job, unless another run is waiting for it."""
        flight.waiters.pop(waiter, None)
        if not flight.waiters and self._flights.get(flight.order.job.key) is flight:
            del self._flights[flight.order.job.key]
            flight.stop()

    def retry_commits(self) -> None:
        for flight in list(self._uncommitted):
            self._on_event(flight, self._uncommitted.pop(flight))
            if flight in self._uncommitted:
                return

    def _attempt(self, flight: Flight) -> None:
        flight.done = None
        flight.order = flight.order.model_copy(update={"attempt": 1 + flight.crashes + flight.interruptions})
        flight.stop = self._queue.submit(flight.order, partial(self._on_event, flight))

    def _on_event(self, flight: Flight, event: Event) -> None:
        with self._changed:
            if self._flights.get(flight.order.job.key) is not flight:
                return
            with flight.order.logged():
                try:
                    outcome = self._outcome(flight, event)
                except Exception as error:
                    outcome = as_failure(error, "Recording a job's result")
            if outcome:
                del self._flights[flight.order.job.key]
                while flight.waiters:
                    flight.waiters.popitem()[1](outcome)
            self._changed.notify_all()

    def _outcome(self, flight: Flight, event: Event) -> Outcome | None:
        match event:
            case Progressed():
                flight.done = event.done
            case Finished():
                return self._commit(flight, event)
            case Failed():
                return event.failure
            case Lost():
                self._retry(flight, event)
        return None

    def _commit(self, flight: Flight, event: Finished) -> JobResult | None:
        try:
            result = self._ledger.commit(flight.order.job.key, event.result)
        except Unavailable as error:
            self._uncommitted[flight], self._store_trouble = event, str(error)
            return None
        log.info("Job committed")
        return result

    def _retry(self, flight: Flight, event: Lost) -> None:
        flight.interruptions += event.interrupted
        flight.crashes += not event.interrupted
        job = f"The job {flight.order.job.kind}"
        if flight.crashes >= CRASHES:
            raise KeystateError(
                f"{job} lost its process {CRASHES} times ({event.cause}). If memory ran out, give workers "
                "more, or on one machine lower KEYSTATE_WORKERS; then resubmit the run."
            )
        if flight.interruptions >= INTERRUPTIONS:
            raise KeystateError(
                f"{job} was interrupted {INTERRUPTIONS} times ({event.cause}). "
                "Resubmit the run when the workers and the store are steady."
            )
        log.info("Job lost, and queued again: %s", event.cause)
        self._attempt(flight)
