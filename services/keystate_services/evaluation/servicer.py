"""The Evaluation service. protos/keystate/v1/evaluation.proto describes each call."""

from keystate.errors import NotPossible
from keystate.specs.requests import Perturb
from keystate.specs.results import DatasetInfo, ModelInfo, StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.names import Names
from keystate.v1 import evaluation_pb2 as pb
from keystate.v1.common_pb2 import Lookup
from keystate.v1.evaluation_pb2_grpc import EvaluationServicer
from keystate.wire import from_message, to_message
from keystate_services.runtime.checks import check_model_fits
from keystate_services.runtime.rpc import Context


class Evaluation(EvaluationServicer):
    """Gymnasium and the page's template load on first use, so that other commands start sooner."""

    def __init__(self, artifacts: Artifacts, environment_modules: str) -> None:
        self._artifacts, self._environment_modules = artifacts, environment_modules

    def ValidatePerturb(self, request: pb.Perturb, context: Context) -> pb.Perturb:
        from keystate_services.evaluation.testbed import simulator_for

        task = from_message(request, Perturb)
        model = Names(self._artifacts, ModelInfo).get(task.model)
        dataset = Names(self._artifacts, DatasetInfo).get(task.dataset or model.dataset)
        check_model_fits(model, dataset)
        if not dataset.has_actions:
            raise NotPossible(
                "The dataset has no actions to clone a policy from. Give one that has as --dataset."
            )
        simulator_for(Dataset(self._artifacts, dataset.digest), task.env, self._environment_modules)
        return to_message(task, pb.Perturb, model=model.digest, dataset=dataset.digest)

    def GetStudy(self, request: Lookup, context: Context) -> pb.StudyInfo:
        return to_message(self._artifacts.info(request.reference, StudyInfo), pb.StudyInfo)

    def GetReport(self, request: pb.ReportRequest, context: Context) -> pb.Report:
        from keystate_services.evaluation.page import render

        html, returns_json = render(self._artifacts, request.study, request.title)
        return pb.Report(html=html, returns_json=returns_json)
