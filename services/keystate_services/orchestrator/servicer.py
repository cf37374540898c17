"""The Orchestrator service. protos/keystate/v1/orchestrator.proto describes each call."""

from collections.abc import Iterator

from keystate.errors import InvalidInput
from keystate.specs.requests import RunRequest
from keystate.specs.runs import CollectOptions
from keystate.v1 import orchestrator_pb2 as pb
from keystate.v1.common_pb2 import Deleted, Page
from keystate.v1.orchestrator_pb2_grpc import OrchestratorServicer
from keystate.wire import from_message, to_message
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.orchestrator.owners import Owners
from keystate_services.orchestrator.scheduler import Scheduler
from keystate_services.orchestrator.upkeep import Upkeep
from keystate_services.runtime.blocking import Context
from keystate_services.runtime.rpc import page_of, still_there


class Orchestrator(OrchestratorServicer):
    def __init__(self, scheduler: Scheduler, ledger: Ledger, owners: Owners, upkeep: Upkeep) -> None:
        self._scheduler, self._ledger, self._owners, self._upkeep = scheduler, ledger, owners, upkeep

    def _submit(
        self, shown: RunRequest, meant: RunRequest, how: pb.SubmitRunRequest | pb.ResubmitRunRequest
    ) -> pb.Run:
        resolved = self._owners.validate(meant)
        run = self._scheduler.submit(shown, resolved, detached=not how.attached, request_id=how.request_id)
        return to_message(run, pb.Run)

    def SubmitRun(self, request: pb.SubmitRunRequest, context: Context) -> pb.Run:
        asked = from_message(request.request, RunRequest)
        return self._submit(asked, asked, request)

    def ResubmitRun(self, request: pb.ResubmitRunRequest, context: Context) -> pb.Run:
        earlier = self._ledger.entry(request.id)
        return self._submit(earlier.run.request, earlier.resolved, request)

    def GetRun(self, request: pb.RunId, context: Context) -> pb.Run:
        return to_message(self._scheduler.get(request.id), pb.Run)

    def ListRuns(self, request: Page, context: Context) -> pb.RunList:
        ids, token = page_of(self._ledger.run_ids(), request, descending=True)
        runs = [to_message(run, pb.Run) for run in still_there(ids, self._scheduler.get)]
        return pb.RunList(items=runs, next_page_token=token)

    def WatchRun(self, request: pb.RunId, context: Context) -> Iterator[pb.Run]:
        for run in self._scheduler.watch(request.id, context.is_active):
            yield to_message(run, pb.Run)

    def CancelRun(self, request: pb.RunId, context: Context) -> pb.Run:
        return to_message(self._scheduler.cancel(request.id), pb.Run)

    def DeleteRun(self, request: pb.RunId, context: Context) -> Deleted:
        if not request.id:
            raise InvalidInput("Give the id of the run to delete.")
        self._scheduler.delete(request.id)
        return Deleted()

    def CollectStorage(self, request: pb.CollectOptions, context: Context) -> pb.Collected:
        return to_message(self._upkeep.collect(from_message(request, CollectOptions)), pb.Collected)
