"""The graph of jobs for each kind of task, once its names have been replaced by digests."""

from collections.abc import Iterable
from functools import singledispatch

from keystate.specs import jobs, requests
from keystate_services.orchestrator.graph import Node

BRIEF = 0.1


def _numbered(prefix: str, nodes: Iterable[Node]) -> dict[str, Node]:
    return {f"{prefix}/{number}": node for number, node in enumerate(nodes)}


@singledispatch
def plan(task: requests.Task) -> Node:
    """The last node, whose artifact is the run's result."""
    raise NotImplementedError(f"No plan for {type(task).__name__}")


@plan.register
def _import_dataset(task: requests.ImportDataset) -> Node:
    return Node(jobs.ReadDataset.taken_from(task), {"upload": task.upload})


@plan.register
def _record_demo(task: requests.RecordDemo) -> Node:
    return Node(jobs.RecordEpisodes.taken_from(task), {})


@plan.register
def _generate_preferences(task: requests.GeneratePreferences) -> Node:
    return Node(jobs.LabelPairs.taken_from(task), {"dataset": task.dataset})


@plan.register
def _import_preferences(task: requests.ImportPreferences) -> Node:
    assert task.dataset
    return Node(jobs.ReadLabels(), {"upload": task.upload, "dataset": task.dataset})


@plan.register
def _train(task: requests.Train) -> Node:
    data = {"preferences": task.preferences}
    candidates = [{"lambda1": first, "lambda2": second} for first, second in task.penalty_candidates()]
    trials = _numbered(
        "trial", (Node(jobs.TryPenalties.taken_from(task, **each), data) for each in candidates)
    )
    if len(candidates) == 1:
        # With nothing to choose, the fit need not wait for the trial that measures its accuracy.
        fit = Node(jobs.FitModel.taken_from(task, **candidates[0]), data)
    else:
        fit = Node(jobs.FitModel.taken_from(task), {**data, **trials})
    return Node(jobs.AssessModel.taken_from(task), {**data, **trials, "fit": fit}, BRIEF)


@plan.register
def _score_dataset(task: requests.ScoreDataset) -> Node:
    return Node(jobs.ScoreSteps(), {"model": task.model, "dataset": task.dataset}, BRIEF)


@plan.register
def _perturb(task: requests.Perturb) -> Node:
    assert task.dataset
    scores = plan(requests.ScoreDataset(model=task.model, dataset=task.dataset))

    # A seed's jobs do not know how many others there are, so a longer study reuses a shorter one's.
    def returns(seed: int) -> Node:
        policies = Node(jobs.ClonePolicies.taken_from(task, seed=seed), {"scores": scores})
        return Node(jobs.RollOut.taken_from(task, seed=seed), {"policies": policies}, cost=0.5)

    inputs = {"scores": scores, **_numbered("returns", map(returns, range(task.seeds)))}
    return Node(jobs.SummariseStudy.taken_from(task), inputs, BRIEF)
