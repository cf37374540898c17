"""The queue of a cluster, as the orchestrator sees it.

One thread compares the attempts that are wanted with the board, again and again, and mends the difference.
It assumes nothing of the step before, so the same steps recover from whatever Redis or a worker has lost.
"""

import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from kombu.exceptions import OperationalError
from redis import AuthenticationError, RedisError

from keystate.cluster_settings import ClusterSettings
from keystate.errors import NotPossible, Unavailable
from keystate.specs.jobs import Queue
from keystate.specs.runs import Failure
from keystate_services.cluster import metrics
from keystate_services.cluster.board import Board, Lease, View
from keystate_services.cluster.broker import TASK, Lane, celery_app
from keystate_services.runtime.queue import Event, Failed, Listener, Lost, Order, Progressed

log = logging.getLogger(__name__)

STEP_SECONDS = 0.25
# A step looks at every attempt. With thousands of them, it lets their news gather between steps.
REST_SECONDS_FOR_EACH = 25e-6


def lane_for(order: Order, workers: Mapping[Queue, int]) -> Lane:
    """The job's own queue, unless only the other has workers. Retries go first, and long training last."""
    served = [queue for queue, count in workers.items() if count]
    queue = order.queue if order.queue in served or not served else served[0]
    return Lane(queue, 0 if order.attempt > 1 else 1 if order.queue == "cpu" else 2)


@dataclass(eq=False)
class _Attempt:
    """`lease` is the last one seen, at the time `heard`. Times are this process's own."""

    order: Order
    listener: Listener
    wanted_since: float
    lane: Lane | None = None
    sent: float = 0.0
    lease: Lease | None = None
    heard: float = 0.0


class CeleryQueue:
    """Call `lead`, submit the attempts that are left from before, and then `start`: it keeps those that are
    still running, and stops all others."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._settings, self._board, self._app = settings, Board(settings), celery_app(settings)
        self._name = uuid.uuid4().hex
        self._lock, self._wake, self._closed = threading.Lock(), threading.Event(), threading.Event()
        self._attempts: dict[str, _Attempt] = {}
        self._stopped: set[str] = set()
        self._stepper = threading.Thread(target=self._steps, daemon=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._last_clear = time.monotonic()
        self.obstacle: str | None = None
        self.deposed = False

    def lead(self) -> None:
        """Become the cluster's one orchestrator."""
        try:
            if not self._board.lead(self._name):
                raise Unavailable("Another orchestrator is running, or died within the length of a lease.")
        except AuthenticationError:
            raise NotPossible("Redis refuses the password. Check KEYSTATE_REDIS_PASSWORD.") from None
        except RedisError as error:
            raise self._redis_away(error) from None
        self._listener.start()

    def start(self) -> None:
        with suppress(RedisError):
            self._board.void_tickets()
        self._stepper.start()

    def submit(self, order: Order, listener: Listener) -> Callable[[], None]:
        attempt = _Attempt(order, listener, time.monotonic())
        with self._lock:
            self._attempts[order.job.key] = attempt
        self._wake.set()
        return partial(self._stop, attempt)

    def _stop(self, attempt: _Attempt) -> None:
        if self._remove(attempt):
            with self._lock:
                self._stopped.add(attempt.order.job.key)
            self._wake.set()

    def _remove(self, attempt: _Attempt) -> bool:
        with self._lock:
            wanted = self._attempts.get(attempt.order.job.key) is attempt
            if wanted:
                del self._attempts[attempt.order.job.key]
            return wanted

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        for thread in (self._stepper, self._listener):
            if thread.is_alive():
                thread.join()
        with suppress(RedisError):
            self._board.resign(self._name)
        self._app.close()

    def _redis_away(self, error: Exception) -> Unavailable:
        return Unavailable(f"Redis at {self._settings.redis_url} does not answer ({error!s:.200}).")

    def _listen(self) -> None:
        """Apart from the steps, so that a slow store cannot cost the orchestrator its place."""
        while not self._closed.is_set():
            try:
                if not self._board.lead(self._name):
                    self.deposed = True
                    self._closed.set()
                self._board.wait_for_an_ending(STEP_SECONDS)
            except RedisError:
                self._closed.wait(STEP_SECONDS)
            self._wake.set()

    def _steps(self) -> None:
        while not self._closed.is_set():
            self._wake.clear()
            try:
                served = self._step()
                obstacle = None if served else "No worker of this version of keystate is running."
            except (RedisError, OperationalError) as error:
                obstacle = str(self._redis_away(error))
                # Workers could not be heard meanwhile, so their silence says nothing.
                for attempt in self._wanted().values():
                    attempt.heard = time.monotonic()
            except Exception:
                log.exception("A step of the queue failed")
                obstacle = "The orchestrator cannot read its queue. Its log has the cause."
            self._note(obstacle)
            self._closed.wait(min(2 * STEP_SECONDS, REST_SECONDS_FOR_EACH * len(self._attempts)))
            self._wake.wait(STEP_SECONDS)

    def _wanted(self) -> dict[str, _Attempt]:
        with self._lock:
            return dict(self._attempts)

    def _step(self) -> bool:
        """Whether there is any worker."""
        view = self._board.view()
        with self._lock:
            attempts, stopped = dict(self._attempts), set(self._stopped)
        self._board.withdraw((stopped | view.leases.keys() | view.endings.keys()) - attempts.keys())
        with self._lock:
            self._stopped -= stopped
        queued = []
        for key, attempt in attempts.items():
            if key in view.endings:
                self._end(attempt, view.endings[key])
            elif key in view.leases:
                attempt.lane = attempt.lane or lane_for(attempt.order, view.workers)
                self._follow(attempt, view)
            else:
                queued.append(attempt)
        self._deliver(queued, view)
        metrics.show_jobs(
            ((each.order.queue, each.lane, key in view.leases) for key, each in self._wanted().items()),
            view.workers,
        )
        return any(view.workers.values()) or bool(view.leases)

    def _end(self, attempt: _Attempt, ending: Event) -> None:
        self._board.withdraw([attempt.order.job.key])
        self._tell_ending(attempt, ending)

    def _tell_ending(self, attempt: _Attempt, ending: Event) -> None:
        if self._remove(attempt):
            metrics.count_ending(attempt.order, ending)
            attempt.listener(ending)

    def _follow(self, attempt: _Attempt, view: View) -> None:
        lease = view.leases[attempt.order.job.key]
        if lease != attempt.lease:
            attempt.lease, attempt.heard = lease, time.monotonic()
            attempt.listener(Progressed(done=lease.done))
        elif view.time - attempt.heard > self._settings.lease_seconds:
            self._end(attempt, Lost(cause=f"the worker {lease.worker} died or was cut off"))

    def _deliver(self, queued: list[_Attempt], view: View) -> None:
        lanes = defaultdict(list)
        for attempt in queued:
            lane = lane_for(attempt.order, view.workers)
            if attempt.lane == lane:
                lanes[lane].append(attempt)
            else:
                self._send(attempt, lane)
        for lane, waiting in lanes.items():
            # A list is served in order. If it is too short for all, the oldest messages have left it, and
            # any that no worker claims soon was lost.
            waiting.sort(key=lambda attempt: attempt.sent, reverse=True)
            for attempt in waiting[: view.backlog[lane]]:
                attempt.heard = view.time
            for attempt in reversed(waiting[view.backlog[lane] :]):
                if view.time - attempt.heard > self._settings.lease_seconds / 3:
                    self._send(attempt, lane)

    def _send(self, attempt: _Attempt, lane: Lane) -> None:
        if ticket := self._board.offer(attempt.order.job.key):
            arguments = [ticket, attempt.order.model_dump_json()]
            self._app.send_task(TASK, arguments, queue=lane.queue, priority=lane.priority)
            with attempt.order.logged():
                log.info("Job queued for %s workers", lane.queue)
        attempt.lane = lane
        attempt.sent = attempt.heard = time.monotonic()

    def _note(self, obstacle: str | None) -> None:
        """Show what keeps jobs from running, and give up on them if it lasts."""
        if bool(obstacle) != bool(self.obstacle):
            log.log(logging.WARNING if obstacle else logging.INFO, obstacle or "Jobs can run again")
        self.obstacle, now, limit = obstacle, time.monotonic(), self._settings.worker_wait_seconds
        if not obstacle:
            self._last_clear = now
            return
        message = f"{obstacle} A job waited {limit:g} s for that to change. Mend it, and resubmit the run."
        for attempt in self._wanted().values():
            if now - max(self._last_clear, attempt.wanted_since) > limit:
                with self._lock:
                    self._stopped.add(attempt.order.job.key)
                self._tell_ending(attempt, Failed(failure=Failure(code=NotPossible.code, message=message)))
