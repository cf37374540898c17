"""A child process that runs jobs one after another. It stays warm between them, and can be killed."""

import os
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress

from pydantic import TypeAdapter

from keystate.home import Home
from keystate.specs.jobs import Job
from keystate_services.runtime.queue import Event, Listener, Lost, Progressed

_EVENTS: TypeAdapter[Event] = TypeAdapter(Event)


class JobProcess:
    """Jobs go in and events come out as lines of JSON. The child exits when its input closes, so it
    cannot outlive this process."""

    def __init__(self, home: Home, threads: int) -> None:
        self._scratch = home.scratch / uuid.uuid4().hex
        self._scratch.mkdir(parents=True)
        environment = {
            # Otherwise glibc returns each step's tensors to the kernel, and faults their pages in again.
            "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
            "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
            **os.environ,
            # Fixed, because the order of a sum depends on it, and the same seed must give the same model.
            **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)),
        }
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "keystate_services.worker", str(home.root), str(self._scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def run(self, job: Job, on_progress: Listener) -> Event:
        """The event that ends the job."""
        assert self._child.stdin
        assert self._child.stdout
        with suppress(BrokenPipeError):
            self._child.stdin.write(job.model_dump_json().encode() + b"\n")
            self._child.stdin.flush()
        while (line := self._child.stdout.readline()).endswith(b"\n"):
            event = _EVENTS.validate_json(line)
            if not isinstance(event, Progressed):
                return event
            on_progress(event)
        status = self._child.wait()
        return Lost(cause=f"exit status {status}" if status >= 0 else signal.strsignal(-status) or "a signal")

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._child:
            shutil.rmtree(self._scratch, ignore_errors=True)
