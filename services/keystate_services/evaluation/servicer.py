"""The Evaluation service. protos/keystate/v1/evaluation.proto describes each call."""

from keystate.errors import NotPossible
from keystate.specs.requests import Perturb
from keystate.specs.results import StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.v1 import evaluation_pb2 as pb
from keystate.v1.common_pb2 import Lookup, Report, ReportRequest
from keystate.v1.evaluation_pb2_grpc import EvaluationServicer
from keystate.wire import from_message, to_message
from keystate_services.evaluation.own_rankings import read_ranking
from keystate_services.runtime.blocking import Context
from keystate_services.runtime.checks import model_and_dataset


class Evaluation(EvaluationServicer):
    """Gymnasium and the page's template load on first use, so that other commands start sooner."""

    def __init__(self, artifacts: Artifacts, environment_modules: str) -> None:
        self._artifacts, self._environment_modules = artifacts, environment_modules

    def ValidatePerturb(self, request: pb.Perturb, context: Context) -> pb.Perturb:
        from keystate_services.runtime.environments import simulator_for

        task = from_message(request, Perturb)
        model, dataset = model_and_dataset(self._artifacts, task.model, task.dataset)
        for own in task.own_rankings:
            read_ranking(self._artifacts, own.upload, dataset.steps, own.name)
        if not dataset.has_actions:
            raise NotPossible(
                "The dataset has no actions to clone a policy from. Give one that has as --dataset."
            )
        simulator_for(Dataset(self._artifacts, dataset.digest), task.env, self._environment_modules)
        return to_message(task, pb.Perturb, model=model.digest, dataset=dataset.digest)

    def GetStudy(self, request: Lookup, context: Context) -> pb.StudyInfo:
        return to_message(self._artifacts.info(request.reference, StudyInfo), pb.StudyInfo)

    def GetReport(self, request: ReportRequest, context: Context) -> Report:
        from keystate_services.evaluation.page import report_files

        return Report(files=report_files(self._artifacts, request.digest, request.title))
