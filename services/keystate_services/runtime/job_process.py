"""A child process that runs jobs one after another. It stays warm between them, and can be killed."""

import os
import shutil
import signal
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from keystate_services.runtime.queue import EVENTS, Event, Listener, Lost, Order, Progressed

# Otherwise glibc returns each step's tensors to the kernel, and faults their pages in again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20)}


class JobProcess:
    """Orders go in and events come out as lines of JSON. The child exits when its input closes, so it
    cannot outlive this process. `program` is a module and its arguments, and gets a scratch folder too."""

    def __init__(self, program: Sequence[str], scratch: Path, threads: int) -> None:
        self._scratch = scratch / uuid.uuid4().hex
        self._scratch.mkdir(parents=True)
        environment = {
            **ALLOCATOR,
            **os.environ,
            # Fixed, because the order of a sum depends on it, and the same seed must give the same model.
            **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)),
        }
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", *program, str(self._scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            # Not a session of its own, which Linux would give as large a share of the cores as the server's.
            process_group=0,
        )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def run(self, order: Order, on_progress: Listener) -> Event:
        """The event that ends the job."""
        assert self._child.stdin
        assert self._child.stdout
        with suppress(BrokenPipeError):
            self._child.stdin.write(order.model_dump_json().encode() + b"\n")
            self._child.stdin.flush()
        while (line := self._child.stdout.readline()).endswith(b"\n"):
            event = EVENTS.validate_json(line)
            if not isinstance(event, Progressed):
                return event
            on_progress(event)
        status = self._child.wait()
        return Lost(cause=f"exit status {status}" if status >= 0 else signal.strsignal(-status) or "a signal")

    def kill(self) -> None:
        # The whole group, since a user's environment may have started a simulator of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._child:
            shutil.rmtree(self._scratch, ignore_errors=True)
