"""The graph of jobs for each kind of task, once its names have been replaced by digests."""

from collections.abc import Iterable
from functools import singledispatch

from keystate.specs import jobs, requests
from keystate_services.orchestrator.graph import Node

BRIEF = 0.1
# Stacking saves time only while the networks are small, and separate jobs spread over the workers.
TRIALS_IN_A_JOB = {"fast": 3, "published": 1}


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
    candidates, members = task.candidates(), task.ensemble_size()
    size = TRIALS_IN_A_JOB[task.recipe]
    groups = [candidates[start : start + size] for start in range(0, len(candidates), size)]
    brief = task.may_be_brief()
    searches = (jobs.TryPenalties.taken_from(task, candidates=each, briefly_first=brief) for each in groups)
    trials = _numbered("trial", (Node(each, data, len(each.candidates)) for each in searches))
    # With nothing to choose, the fit need not wait for the trial that measures its accuracy.
    only = candidates[0] if len(candidates) == 1 else None
    spec = jobs.FitModel.taken_from(task, members=members, penalties=only)
    inputs: dict[str, Node | str] = {**data} if only else {**data, **trials}
    if brief:
        # Most rewards look smooth, so the fit for that case runs beside the trials that tell.
        likely = spec.model_copy(update={"penalties": candidates[0], "brief": True})
        inputs["brief"] = Node(likely, data, cost=members / 2)
    fit = Node(spec, inputs, cost=2 * members)
    return Node(jobs.AssessModel.taken_from(task), {**data, **trials, "fit": fit}, BRIEF)


@plan.register
def _score_dataset(task: requests.ScoreDataset) -> Node:
    return Node(jobs.ScoreSteps(), {"model": task.model, "dataset": task.dataset}, BRIEF)


@plan.register
def _perturb(task: requests.Perturb) -> Node:
    assert task.dataset
    scores = plan(requests.ScoreDataset(model=task.model, dataset=task.dataset))

    # A seed's jobs know of no other seed or own ranking, so a larger study reuses a smaller one's.
    def returns(seed: int, own: str | None = None) -> Node:
        rankings = ("importance",) if own else task.rankings
        spec = jobs.ClonePolicies.taken_from(task, seed=seed, rankings=rankings)
        policies = Node(spec, {"scores": scores, **({"own": own} if own else {})}, len(rankings))
        return Node(jobs.RollOut.taken_from(task, seed=seed), {"policies": policies}, len(rankings) / 2)

    inputs = {"scores": scores, **_numbered("returns", map(returns, range(task.seeds)))}
    for number, own in enumerate(task.own_rankings):
        inputs |= _numbered(f"own-{number}", (returns(seed, own.upload) for seed in range(task.seeds)))
    names = [own.name for own in task.own_rankings]
    return Node(jobs.SummariseStudy.taken_from(task, own_names=names), inputs, BRIEF)


@plan.register
def _explain(task: requests.Explain) -> Node:
    assert task.dataset
    scores = plan(requests.ScoreDataset(model=task.model, dataset=task.dataset))
    return Node(jobs.ExplainScores.taken_from(task), {"scores": scores}, BRIEF)
