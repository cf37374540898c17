"""A cluster's worker: it takes one order at a time from Celery, and runs it under a lease."""

import logging
import math
import os
import socket
import threading
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from celery.worker import state
from redis import RedisError

from keystate.cluster_settings import ClusterSettings
from keystate.errors import KeystateError
from keystate.specs.jobs import Queue
from keystate_services.cluster.board import Board, Lease
from keystate_services.cluster.broker import TASK, celery_app
from keystate_services.cluster.cached_store import own_folder
from keystate_services.runtime.job_process import JobProcess
from keystate_services.runtime.listening import stop_signal
from keystate_services.runtime.local_queue import LocalQueue
from keystate_services.runtime.logs import start_logging
from keystate_services.runtime.queue import Event, Lost, Order, Progressed

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5


class _Withdrawn(Exception):
    """The job was cancelled, or given to another worker."""


class _Claim:
    def __init__(self, board: Board, key: str, lease: Lease, epoch: str) -> None:
        self._board, self._key, self._lease, self._epoch = board, key, lease, epoch

    def renew(self, done: float, ending: Event | None = None) -> bool:
        """Whether Redis answered. The job goes on without it."""
        self._lease = self._lease.model_copy(update={"beat": self._lease.beat + 1, "done": done})
        try:
            epoch = self._board.renew(self._key, self._lease, self._epoch, ending)
        except RedisError:
            return False
        if epoch is None:
            raise _Withdrawn
        self._epoch = epoch
        return True


class Worker:
    def __init__(self, queue: Queue, settings: ClusterSettings, pool: LocalQueue) -> None:
        self._queue, self._settings, self._pool, self._board = queue, settings, pool, Board(settings)
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._leave_by = math.inf
        self._last_busy = time.monotonic()

    def take(self, ticket: str, text: str) -> None:
        """The Celery task. A message that is dropped here is sent again, if its job is still wanted."""
        order, lease, epoch = Order.model_validate_json(text), Lease(ticket=ticket, worker=self._name), None
        self._last_busy = time.monotonic()
        with order.logged():
            with suppress(RedisError):
                epoch = self._board.claim(order.job.key, lease) if self._leave_by == math.inf else None
            if epoch is None:
                log.info("Delivery ignored: the job is taken, done, withdrawn or queued elsewhere")
                return
            log.info("Job started")
            try:
                log.info("Job %s", self._run(order, _Claim(self._board, order.job.key, lease, epoch)).event)
            except _Withdrawn:
                log.info("Job withdrawn")
        self._pool.warm()

    def _run(self, order: Order, claim: _Claim) -> Event:
        events: SimpleQueue[Event] = SimpleQueue()
        stop = self._pool.submit(order, events.put)
        latest: Event = Progressed(done=0)
        try:
            while isinstance(latest, Progressed):
                done, due = latest.done, time.monotonic() + BEAT_SECONDS
                with suppress(Empty):
                    while isinstance(
                        latest := events.get(timeout=max(0, due - time.monotonic())), Progressed
                    ):
                        done = latest.done
                self._last_busy = time.monotonic()
                if isinstance(latest, Progressed):
                    claim.renew(done)
                    if time.monotonic() > self._leave_by:
                        latest = Lost(cause=f"the worker {self._name} was told to stop", interrupted=True)
        finally:
            stop()
        while not claim.renew(1, latest) and time.monotonic() < self._leave_by:
            time.sleep(BEAT_SECONDS)
        return latest

    def attend(self, stop: threading.Event, sign_of_life: Path) -> None:
        """Be counted as serving the queue until `stop`, and then have Celery leave after the current job."""
        while not stop.is_set():
            try:
                # An idle worker that leaves messages waiting has lost its connection without noticing.
                idle = time.monotonic() - self._last_busy > self._settings.lease_seconds
                if not (idle and self._board.backlog(self._queue)):
                    self._board.attend(self._queue, self._name)
                    sign_of_life.touch()
            except RedisError:
                sign_of_life.touch()  # A restart would not bring Redis back.
            stop.wait(2 * BEAT_SECONDS)
        log.info("Draining")
        self._leave_by = time.monotonic() + self._settings.drain_seconds
        with suppress(RedisError):
            self._board.attend(self._queue, self._name, staying=False)
        state.should_stop = 0  # type: ignore[assignment]


def run_worker(queue: Queue, settings: ClusterSettings) -> None:
    start_logging(f"{queue}-worker", settings.secrets(), logging.INFO)
    if queue == "cpu":
        # On a machine that has both kinds of worker, each GPU runs one job.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    stop, app = stop_signal(), celery_app(settings)
    with own_folder(settings) as folder:
        program = ["keystate_services.cluster.job_main", queue, str(folder)]
        with closing(
            LocalQueue(partial(JobProcess, program, folder / "scratch", settings.threads), 1)
        ) as pool:
            pool.warm()
            worker = Worker(queue, settings, pool)
            app.task(name=TASK, shared=False)(worker.take)
            threading.Thread(target=worker.attend, args=[stop, settings.home / "alive"], daemon=True).start()
            consumer = app.WorkController(
                queues=[queue],
                pool_cls="solo",
                concurrency=1,
                without_mingle=True,
                without_gossip=True,
                without_heartbeat=True,
            )
            log.info("Taking jobs from the %s queue, with %d threads", queue, settings.threads)
            consumer.start()
    if not stop.is_set():
        raise KeystateError("Celery stopped by itself. The log has the cause.")
