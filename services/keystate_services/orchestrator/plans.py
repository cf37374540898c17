"""The graph of jobs for each kind of task, once its names have been replaced by digests."""

from collections.abc import Iterable, Sequence
from functools import singledispatch
from itertools import pairwise

from keystate.specs import jobs, requests
from keystate.specs.offline import EvaluateOptions, ReproduceOptions
from keystate.specs.options import FitOptions, GenerateOptions, PerturbOptions, next_round
from keystate_services.orchestrator.graph import Node

BRIEF = 0.1
# Stacking saves time only while the networks are small, and separate jobs spread over the workers.
TRIALS_IN_A_JOB = {"fast": 3, "published": 1}
# Steps of one policy that weigh as much in the progress bar as one trial.
OFFLINE_STEPS_IN_A_TRIAL = 500
PUBLISHED_BC_STEPS = 1_000_000

Input = Node | str


def _numbered(prefix: str, nodes: Iterable[Node]) -> dict[str, Node]:
    return {f"{prefix}/{number}": node for number, node in enumerate(nodes)}


def _model(options: FitOptions, preferences: Input) -> Node:
    data = {"preferences": preferences}
    candidates, members = options.candidates(), options.ensemble_size()
    size = TRIALS_IN_A_JOB[options.recipe]
    groups = [candidates[start : start + size] for start in range(0, len(candidates), size)]
    brief = options.may_be_brief()
    searches = (
        jobs.TryPenalties.taken_from(options, candidates=each, briefly_first=brief) for each in groups
    )
    trials = _numbered("trial", (Node(each, data, len(each.candidates)) for each in searches))
    # With nothing to choose, the fit need not wait for the trial that measures its accuracy.
    only = candidates[0] if len(candidates) == 1 else None
    spec = jobs.FitModel.taken_from(options, members=members, penalties=only)
    inputs: dict[str, Input] = {**data} if only else {**data, **trials}
    if brief:
        # Most rewards look smooth, so the fit for that case runs beside the trials that tell.
        likely = spec.model_copy(update={"penalties": candidates[0], "brief": True})
        inputs["brief"] = Node(likely, data, cost=members / 2)
    fit = Node(spec, inputs, cost=2 * members)
    return Node(jobs.AssessModel.taken_from(options), {**data, **trials, "fit": fit}, BRIEF)


def _active_labels(options: GenerateOptions, dataset: str) -> Node:
    """Rounds of choosing and labelling. More queries reuse all but the last round of fewer."""
    asked, earlier = 0, dict[str, Node]()
    while asked < options.queries:
        asked += (count := min(next_round(asked), options.queries - asked))
        chosen = Node(jobs.ChooseQueries.taken_from(options, count=count), earlier or {"dataset": dataset})
        spec = jobs.LabelQueries.taken_from(options, last=asked == options.queries)
        earlier = {"preferences": Node(spec, {"queries": chosen, **earlier}, BRIEF)}
    return earlier["preferences"]


def _scores(model: Input, dataset: str | None) -> Node:
    assert dataset
    return Node(jobs.ScoreSteps(), {"model": model, "dataset": dataset}, BRIEF)


def _study(options: PerturbOptions, scores: Node, own_rankings: Sequence[requests.OwnRanking] = ()) -> Node:
    # A seed's jobs know of no other seed or own ranking, so a larger study reuses a smaller one's.
    def returns(seed: int, own: str | None = None) -> Node:
        rankings = ("importance",) if own else options.rankings
        spec = jobs.ClonePolicies.taken_from(options, seed=seed, rankings=rankings)
        policies = Node(spec, {"scores": scores, **({"own": own} if own else {})}, len(rankings))
        return Node(jobs.RollOut.taken_from(options, seed=seed), {"policies": policies}, len(rankings) / 2)

    inputs = {"scores": scores, **_numbered("returns", map(returns, range(options.seeds)))}
    for number, own in enumerate(own_rankings):
        inputs |= _numbered(f"own-{number}", (returns(seed, own.upload) for seed in range(options.seeds)))
    names = [own.name for own in own_rankings]
    return Node(jobs.SummariseStudy.taken_from(options, own_names=names), inputs, BRIEF)


def _evaluation(options: EvaluateOptions, dataset: str, scores: Sequence[Node]) -> Node:
    """A chain of jobs for each stack of seeds. So a checkpoint is an artifact like any other."""
    rewards, arms = _numbered("scores", scores), len(scores) + 2
    inputs, checks = dict(rewards), options.check_episodes()
    for first in range(0, options.seeds, options.stack):
        seeds, earlier = range(options.seeds)[first:][: options.stack], dict[str, Node]()
        for start, stop in pairwise([0, *options.stops()]):
            spec = jobs.TrainPolicies.taken_from(
                options, seeds=list(seeds), start=start, stop=stop, fallbacks=checks > 0
            )
            cost = arms * len(seeds) * (stop - start) / OFFLINE_STEPS_IN_A_TRIAL
            earlier = {
                "checkpoint": (trained := Node(spec, {"dataset": dataset, **rewards, **earlier}, cost))
            }
            for seed in seeds:
                check = jobs.CheckPolicies.taken_from(options, checks=checks, seed=seed)
                policies = Node(check, {"policies": trained, **rewards}, arms / 4) if checks else trained
                test = jobs.RollOut.taken_from(options, seed=seed)
                inputs[f"returns-{stop}/{seed}"] = Node(test, {"policies": policies}, arms / 8)
                inputs[f"policies/{seed}"] = policies
    return Node(jobs.SummariseEvaluation.taken_from(options), inputs, BRIEF)


def _protocol(options: ReproduceOptions, subject: requests.Subject) -> tuple[Node, Node | None]:
    """One dataset's row of Table 1, and its panel of Figure 6 if it is an expert's."""
    published = options.recipe == "published"
    labelling = jobs.LabelPairs(queries=options.queries, sampling="paper" if published else "varied")
    preferences, scores = Node(labelling, {"dataset": subject.dataset}, BRIEF), []
    for method in ("paper" if published else "importance", "bt", "trex"):
        fit = FitOptions.checked(method=method, recipe=options.recipe, steps=options.fit_steps)
        model = _model(fit.suited_to(frames=bool(subject.frames), env_id=subject.env), preferences)
        scores.append(_scores(model, subject.dataset))
    evaluation = _evaluation(EvaluateOptions.taken_from(options, algo=subject.algo), subject.dataset, scores)
    bc_steps = options.bc_steps or (PUBLISHED_BC_STEPS if published else PerturbOptions().bc_steps)
    study = PerturbOptions.taken_from(options, bc_steps=bc_steps)
    return evaluation, _study(study, scores[0]) if subject.expert else None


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
def _record_dataset(task: requests.RecordDataset) -> Node:
    return Node(jobs.PlayEpisodes.taken_from(task), {"policy": task.policy} if task.policy else {})


@plan.register
def _generate_preferences(task: requests.GeneratePreferences) -> Node:
    if task.sampling == "active":
        return _active_labels(task, task.dataset)
    return Node(jobs.LabelPairs.taken_from(task), {"dataset": task.dataset})


@plan.register
def _select_queries(task: requests.SelectQueries) -> Node:
    earlier = {"earlier": task.earlier} if task.earlier else {}
    return Node(jobs.ChooseQueries.taken_from(task), {"preferences": task.preferences, **earlier})


@plan.register
def _render_clip(task: requests.RenderClip) -> Node:
    return Node(jobs.DrawClip.taken_from(task), {"dataset": task.dataset})


@plan.register
def _import_preferences(task: requests.ImportPreferences) -> Node:
    dataset = {"dataset": task.dataset} if task.dataset else {}
    return Node(jobs.ReadLabels.taken_from(task), {"upload": task.upload, **dataset})


@plan.register
def _import_model(task: requests.ImportModel) -> Node:
    return Node(jobs.ReadModelFile(), {"upload": task.upload})


@plan.register
def _export_dataset(task: requests.ExportDataset) -> Node:
    scores = {"scores": _scores(task.model, task.dataset)} if task.model else {}
    return Node(jobs.WriteExport.taken_from(task), {"dataset": task.dataset, **scores}, BRIEF)


@plan.register
def _train(task: requests.Train) -> Node:
    return _model(task, task.preferences)


@plan.register
def _score_dataset(task: requests.ScoreDataset) -> Node:
    return _scores(task.model, task.dataset)


@plan.register
def _perturb(task: requests.Perturb) -> Node:
    return _study(task, _scores(task.model, task.dataset), task.own_rankings)


@plan.register
def _explain(task: requests.Explain) -> Node:
    return Node(jobs.ExplainScores.taken_from(task), {"scores": _scores(task.model, task.dataset)}, BRIEF)


@plan.register
def _evaluate(task: requests.Evaluate) -> Node:
    assert task.dataset
    return _evaluation(task, task.dataset, [_scores(model, task.dataset) for model in task.models])


@plan.register
def _reproduce(task: requests.Reproduce) -> Node:
    evaluations, studies = zip(*(_protocol(task, subject) for subject in task.datasets), strict=True)
    inputs = _numbered("evaluation", evaluations)
    inputs |= {f"study-{number}": study for number, study in enumerate(studies) if study}
    titles = tuple(subject.title or "" for subject in task.datasets)
    return Node(jobs.SummariseReproduction(titles=titles), inputs, BRIEF)
