"""The Evaluation service. protos/keystate/v1/evaluation.proto describes each call."""

from collections.abc import Iterator

from keystate.core.policy_file import some_policies
from keystate.errors import InvalidInput, NotPossible
from keystate.specs.offline import Algorithm
from keystate.specs.requests import Evaluate, Perturb, Reproduce, Subject
from keystate.specs.results import DatasetInfo, EvaluationInfo, ReproductionInfo, StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.names import Names
from keystate.storage.policies import read_policies
from keystate.v1 import evaluation_pb2 as pb
from keystate.v1.common_pb2 import Lookup, Report, ReportRequest
from keystate.v1.evaluation_pb2_grpc import EvaluationServicer
from keystate.wire import CHUNK_BYTES, from_message, to_message
from keystate_services.evaluation.own_rankings import read_ranking
from keystate_services.runtime.blocking import Context
from keystate_services.runtime.checks import check_has_actions, has_frames, model_and_dataset


def _algorithm(given: Algorithm | None, *, discrete: bool, frames: bool) -> Algorithm:
    if discrete and given in ("brac", "iql"):
        raise NotPossible(f"{given} takes continuous actions, and these are discrete. Use --algo qrdqn.")
    if not discrete and frames:
        raise NotPossible(
            "From images, offline RL takes only discrete actions. Import the states as vectors."
        )
    if not discrete and given == "qrdqn":
        raise NotPossible("qrdqn takes discrete actions, and these are continuous. Use --algo brac or iql.")
    return given or ("qrdqn" if discrete else "brac")


class Evaluation(EvaluationServicer):
    """Gymnasium and the pages' templates load on first use, so that other commands start sooner."""

    def __init__(self, artifacts: Artifacts, environment_modules: str) -> None:
        self._artifacts, self._environment_modules = artifacts, environment_modules

    def _acts_discretely(self, dataset: DatasetInfo, env_id: str | None) -> bool:
        """It makes the environment, and so fails if no policy could be tested there."""
        from keystate_services.runtime.environments import simulator_for

        check_has_actions(dataset)
        simulator = simulator_for(Dataset(self._artifacts, dataset.digest), env_id, self._environment_modules)
        return simulator.action_space().shape == ()

    def ValidatePerturb(self, request: pb.Perturb, context: Context) -> pb.Perturb:
        task = from_message(request, Perturb)
        model, dataset = model_and_dataset(self._artifacts, task.model, task.dataset)
        for own in task.own_rankings:
            read_ranking(self._artifacts, own.upload, dataset.steps, own.name)
        self._acts_discretely(dataset, task.env)
        return to_message(task, pb.Perturb, model=model.digest, dataset=dataset.digest)

    def ValidateEvaluate(self, request: pb.Evaluate, context: Context) -> pb.Evaluate:
        task = from_message(request, Evaluate)
        found = [model_and_dataset(self._artifacts, model, task.dataset) for model in task.models]
        if len({dataset.digest for _, dataset in found}) > 1:
            raise InvalidInput("The models were trained on different datasets. Choose one with --dataset.")
        _, dataset = found[0]
        discrete = self._acts_discretely(dataset, task.env)
        resolved = {
            "models": tuple(model.digest for model, _ in found),
            "dataset": dataset.digest,
            "algo": _algorithm(task.algo, discrete=discrete, frames=has_frames(dataset)),
        }
        return to_message(task.model_copy(update=resolved), pb.Evaluate)

    def _subject(self, given: Subject) -> Subject:
        dataset, title = Names(self._artifacts, DatasetInfo).get(given.dataset), given.title or given.dataset
        try:
            if dataset.mean_return is None or dataset.environment is None:
                raise NotPossible("The protocol needs rewards and an environment. Import it with those.")
            discrete, frames = self._acts_discretely(dataset, None), has_frames(dataset)
            algo = _algorithm(given.algo, discrete=discrete, frames=frames)
        except NotPossible as error:
            raise NotPossible(f"{title}: {error}") from None
        expert = "expert" in title.lower() if given.expert is None else given.expert
        return Subject(
            dataset=dataset.digest, title=title, expert=expert, algo=algo, frames=frames, env=dataset.env_id
        )

    def ValidateReproduce(self, request: pb.Reproduce, context: Context) -> pb.Reproduce:
        task = from_message(request, Reproduce)
        resolved = task.model_copy(update={"datasets": tuple(map(self._subject, task.datasets))})
        return to_message(resolved, pb.Reproduce)

    def GetStudy(self, request: Lookup, context: Context) -> pb.StudyInfo:
        return to_message(self._artifacts.info(request.reference, StudyInfo), pb.StudyInfo)

    def GetEvaluation(self, request: Lookup, context: Context) -> pb.EvaluationInfo:
        return to_message(self._artifacts.info(request.reference, EvaluationInfo), pb.EvaluationInfo)

    def GetReproduction(self, request: Lookup, context: Context) -> pb.ReproductionInfo:
        return to_message(self._artifacts.info(request.reference, ReproductionInfo), pb.ReproductionInfo)

    def GetReport(self, request: ReportRequest, context: Context) -> Report:
        from keystate_services.evaluation.page import study_files

        return Report(files=study_files(self._artifacts, request.digest, request.title))

    def GetEvaluationReport(self, request: ReportRequest, context: Context) -> Report:
        from keystate_services.evaluation.page import evaluation_files

        return Report(files=evaluation_files(self._artifacts, request.digest, request.title))

    def GetReproductionReport(self, request: ReportRequest, context: Context) -> Report:
        from keystate_services.evaluation.page import reproduction_files

        return Report(files=reproduction_files(self._artifacts, request.digest, request.title))

    def ReadPolicy(self, request: pb.PolicyRequest, context: Context) -> Iterator[pb.PolicyPiece]:
        info = self._artifacts.info(request.evaluation, EvaluationInfo)
        if request.arm >= len(info.arms) or request.seed >= info.seeds:
            raise InvalidInput(
                f"There are {len(info.arms)} arms and {info.seeds} seeds. Count both from zero."
            )
        stack = read_policies(self._artifacts, info.digest, request.seed, EvaluationInfo)
        data = some_policies([stack], [request.arm])
        for start in range(0, len(data), CHUNK_BYTES):
            yield pb.PolicyPiece(data=data[start : start + CHUNK_BYTES])
