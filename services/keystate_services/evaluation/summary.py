"""The last job of a study: its figures over all seeds, its verdict, and the parts of its report."""

from itertools import product

import numpy as np

from keystate.core.ranking import standard_error
from keystate.specs.jobs import SummariseStudy, canonical_json
from keystate.specs.results import Arm, ModelInfo, ReturnsInfo, ScoresInfo, StudyInfo
from keystate.storage.datasets import Dataset
from keystate_services.evaluation import figures
from keystate_services.evaluation.verdict import comparisons, verdict
from keystate_services.reporting.moments import ScoredData
from keystate_services.reporting.poses import robot_for
from keystate_services.runtime.workspace import Workspace

TOP_STATES, EPISODES_SHOWN = 10, 3


def episodes_to_show(importance: np.ndarray, dataset: Dataset) -> dict[int, np.ndarray]:
    """The importance along the episodes with the highest, the median and the lowest peak."""
    episodes = dataset.episodes
    order = np.argsort(-np.maximum.reduceat(importance, episodes.starts), kind="stable")
    chosen = order[np.linspace(0, len(order) - 1, EPISODES_SHOWN).astype(int)]
    return {
        int(number): importance[episodes.starts[number] :][: episodes.lengths[number]] for number in chosen
    }


def _returns(spec: SummariseStudy, work: Workspace) -> np.ndarray:
    """By arm, seed and test episode. The first arm has nothing removed."""

    def stacked(prefix: str) -> np.ndarray:
        seeds = work.numbered(prefix)
        return np.stack([work.artifacts.arrays(seed, ReturnsInfo)["returns"] for seed in seeds], axis=1)

    own = (stacked(f"own-{number}")[1:] for number in range(len(spec.own_names)))
    return np.concatenate([stacked("returns"), *own])


def summarise_study(spec: SummariseStudy, work: Workspace) -> str:
    artifacts, returns = work.artifacts, _returns(spec, work)
    scored = artifacts.info(work.inputs["scores"], ScoresInfo)
    baseline, *removed = returns.mean(axis=2)
    arms = [
        Arm(
            ranking=name,
            fraction=share,
            mean=means.mean(),
            stderr=standard_error(means),
            returns=means.tolist(),
        )
        for (name, share), means in zip(
            product(spec.rankings + spec.own_names, spec.fractions), removed, strict=True
        )
    ]
    compared = comparisons(arms)
    study = StudyInfo(
        model=scored.model,
        dataset=scored.dataset,
        scores=scored.digest,
        environment=artifacts.info(work.inputs["returns/0"], ReturnsInfo).environment,
        seeds=spec.seeds,
        episodes=spec.episodes,
        bc_steps=spec.bc_steps,
        baseline=baseline.mean(),
        baseline_stderr=standard_error(baseline),
        baseline_returns=baseline.tolist(),
        arms=tuple(arms),
        comparisons=tuple(compared),
        verdict=tuple(verdict(compared, artifacts.info(scored.model, ModelInfo))),
    )
    data = ScoredData(artifacts, scored.digest)
    names = data.input_names(robot_for(data.dataset, spec.env, work.environment_modules))
    importance = data.scores["importance"]
    timeline = figures.importance_over_time(
        episodes_to_show(importance, data.dataset), float(np.quantile(importance, 0.9))
    )
    with artifacts.draft() as draft:
        draft.add_array("returns", returns)
        draft.file("curves.svg").write_bytes(figures.perturbation_curves(study))
        draft.file("timeline.svg").write_bytes(timeline)
        draft.file("top_states.json").write_bytes(canonical_json(data.distinct_moments(TOP_STATES, names)))
        return draft.commit(study)
