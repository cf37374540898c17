"""The queue on one machine: a pool of job processes."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import get_args

from keystate.specs.jobs import Queue
from keystate_services.runtime.job_process import JobProcess
from keystate_services.runtime.queue import Event, Listener, Lost, Order


@dataclass(eq=False)
class _Attempt:
    order: Order
    listener: Listener
    process: JobProcess | None = None


class LocalQueue:
    """Each queue runs up to `workers` jobs at once, so that an import never waits behind a study."""

    obstacle: str | None = None

    def __init__(self, start_process: Callable[[], JobProcess], workers: int) -> None:
        self._start_process = start_process
        self._lanes = {queue: ThreadPoolExecutor(workers) for queue in get_args(Queue)}
        self._lock = threading.Lock()
        self._wanted: set[_Attempt] = set()
        self._idle: list[JobProcess] = []
        self._closed = False

    def submit(self, order: Order, listener: Listener) -> Callable[[], None]:
        attempt = _Attempt(order, listener)
        with self._lock:
            if not self._closed:
                self._wanted.add(attempt)
                self._lanes[order.queue].submit(self._run, attempt)
        return partial(self._stop, attempt)

    def warm(self) -> None:
        """Have a process ready before the next job comes."""
        with self._lock:
            self._idle.append(self._warmest_process())

    def _warmest_process(self) -> JobProcess:
        while self._idle:
            process = self._idle.pop()
            if process.alive:
                return process
            process.close()
        return self._start_process()

    def _run(self, attempt: _Attempt) -> None:
        ending: Event
        try:
            with self._lock:
                if attempt not in self._wanted:
                    return
                attempt.process = self._warmest_process()
            ending = attempt.process.run(attempt.order, attempt.listener)
        except Exception as error:
            ending = Lost(cause=str(error))
        with self._lock:
            wanted = attempt in self._wanted
            self._wanted.discard(attempt)
            crashed = isinstance(ending, Lost) and not ending.interrupted
            if attempt.process and wanted and not crashed:
                self._idle.append(attempt.process)
            elif attempt.process:
                attempt.process.close()
        if wanted:
            attempt.listener(ending)

    def _stop(self, attempt: _Attempt) -> None:
        with self._lock:
            if attempt in self._wanted and attempt.process:
                attempt.process.kill()
            self._wanted.discard(attempt)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for attempt in self._wanted:
                if attempt.process:
                    attempt.process.kill()
            self._wanted.clear()
        for lane in self._lanes.values():
            lane.shutdown()
        for process in self._idle:
            process.close()
