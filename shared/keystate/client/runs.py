"""The client's calls to the orchestrator."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress

from keystate.client.connection import Connection
from keystate.client.listing import listed
from keystate.errors import Cancelled, KeystateError, TimedOut, error_with_code
from keystate.specs.requests import RunRequest, Task
from keystate.specs.runs import Run
from keystate.v1 import orchestrator_pb2 as pb
from keystate.v1.orchestrator_pb2_grpc import OrchestratorStub
from keystate.wire import from_message, to_message

OnProgress = Callable[[str, float], None]
"""Called with what is going on, and the share of it that is done."""


class Runs:
    def __init__(self, connection: Connection, on_progress: OnProgress) -> None:
        self._connection, self._on_progress = connection, on_progress

    def _call(self, method: str, request: pb.SubmitRunRequest | pb.ResubmitRunRequest | pb.RunId) -> Run:
        return from_message(self._connection.call(OrchestratorStub, method, request), Run)

    def submit(self, task: Task, *, detach: bool = True) -> Run:
        """Start a run and return at once. Unless detached, it stops when nobody is watching it."""
        request = to_message(RunRequest.of(task), pb.RunRequest)
        submission = pb.SubmitRunRequest(request=request, attached=not detach, request_id=uuid.uuid4().hex)
        return self._call("SubmitRun", submission)

    def resubmit(self, run_id: str, *, detach: bool = True) -> Run:
        """Run an earlier request again, on the same data. Only the jobs that never finished are computed."""
        request = pb.ResubmitRunRequest(id=run_id, attached=not detach, request_id=uuid.uuid4().hex)
        return self._call("ResubmitRun", request)

    def get(self, run_id: str) -> Run:
        return self._call("GetRun", pb.RunId(id=run_id))

    def cancel(self, run_id: str) -> Run:
        return self._call("CancelRun", pb.RunId(id=run_id))

    def delete(self, run_id: str) -> None:
        """Forget a run that has ended. Its report and policies can then be collected."""
        self.get(run_id)
        self._connection.call(OrchestratorStub, "DeleteRun", pb.RunId(id=run_id))

    def list(self) -> Iterator[Run]:
        """Every run, the newest first."""
        return listed(self._connection, OrchestratorStub, "ListRuns", Run)

    def watch(self, run_id: str, timeout: float | None = None) -> Iterator[Run]:
        """The run now and whenever it changes, until it has ended."""
        try:
            for reply in self._connection.receive(
                OrchestratorStub, "WatchRun", pb.RunId(id=run_id), timeout=timeout
            ):
                yield from_message(reply, Run)
        except TimedOut:
            raise TimedOut(f"Run {run_id} has not ended after {timeout:g} s. Wait for it again.") from None

    def wait(self, run_id: str, timeout: float | None = None) -> Run:
        """The run once it has succeeded. If it fails or is cancelled, that is raised."""
        for run in self.watch(run_id, timeout):
            if run.state == "running":
                self._on_progress(run.activity, run.progress)
        if run.error:
            raise error_with_code(run.error.code, run.error.message)
        return run

    def see_through(self, run: Run) -> Run:
        """Wait for a run of one's own, and cancel it if interrupted."""
        try:
            return self.wait(run.id)
        except (KeyboardInterrupt, Cancelled):
            with suppress(KeystateError):
                self.cancel(run.id)
            raise

    def complete(self, task: Task) -> Run:
        return self.see_through(self.submit(task, detach=False))
