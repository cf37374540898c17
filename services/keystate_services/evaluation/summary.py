"""The last job of a study: its figures over all seeds, and the parts of its report."""

import numpy as np

from keystate.core.ranking import standard_error
from keystate.specs.jobs import SummariseStudy, canonical_json
from keystate.specs.results import Arm, ReturnsInfo, ScoresInfo, StudyInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.scores import top_states
from keystate_services.evaluation import figures
from keystate_services.runtime.workspace import Workspace

TOP_STATES, UNUSUAL_FEATURES, EPISODES_SHOWN = 15, 3, 3
SAMPLE_ROWS = 50_000


def described_top_states(artifacts: Artifacts, scores: str, dataset: Dataset) -> list[dict[str, object]]:
    """Each top state, with its features that lie the most standard deviations from the dataset's mean."""
    moments = top_states(artifacts, scores, TOP_STATES)
    rows = np.array([dataset.episodes.starts[moment.episode] + moment.step for moment in moments])
    steps = dataset.info.steps
    sampled = np.random.default_rng(0).choice(steps, min(steps, SAMPLE_ROWS), replace=False)
    usual = dataset.read("states", np.union1d(sampled, rows), np.float64)
    states = dataset.read("states", rows, np.float64)
    deviations = (states - usual.mean(axis=0)) / np.where(
        np.ptp(usual, axis=0) > 0, usual.std(axis=0), np.inf
    )
    names = dataset.info.features or [f"state[{index}]" for index in range(states.shape[1])]
    return [
        {
            **moment.model_dump(),
            "steps_left": int(dataset.episodes.lengths[moment.episode]) - moment.step - 1,
            "unusual": [
                {"name": names[index], "value": state[index], "deviations": deviation[index]}
                for index in np.argsort(-np.abs(deviation))[:UNUSUAL_FEATURES]
            ],
        }
        for moment, state, deviation in zip(moments, states, deviations, strict=True)
    ]


def episodes_to_show(importance: np.ndarray, dataset: Dataset) -> dict[int, np.ndarray]:
    """The importance along the episodes with the highest, the median and the lowest peak."""
    episodes = dataset.episodes
    order = np.argsort(-np.maximum.reduceat(importance, episodes.starts), kind="stable")
    chosen = order[np.linspace(0, len(order) - 1, EPISODES_SHOWN).astype(int)]
    return {
        int(number): importance[episodes.starts[number] :][: episodes.lengths[number]] for number in chosen
    }


def summarise_study(spec: SummariseStudy, work: Workspace) -> str:
    artifacts, seeds = work.artifacts, work.numbered("returns")
    scored = artifacts.info(work.inputs["scores"], ScoresInfo)
    dataset = Dataset(artifacts, scored.dataset)
    # Policies, seeds, test episodes.
    returns = np.stack([artifacts.arrays(seed, ReturnsInfo)["returns"] for seed in seeds], axis=1)
    baseline, *removed = returns.mean(axis=2)
    study = StudyInfo(
        model=scored.model,
        dataset=scored.dataset,
        scores=scored.digest,
        environment=artifacts.info(seeds[0], ReturnsInfo).environment,
        seeds=len(seeds),
        episodes=spec.episodes,
        bc_steps=spec.bc_steps,
        baseline=baseline.mean(),
        baseline_stderr=standard_error(baseline),
        baseline_returns=baseline.tolist(),
        arms=tuple(
            Arm(
                ranking=ranking,
                fraction=share,
                mean=means.mean(),
                stderr=standard_error(means),
                returns=means.tolist(),
            )
            for (ranking, share), means in zip(spec.arms(), removed, strict=True)
        ),
    )
    importance = artifacts.arrays(scored.digest, ScoresInfo)["importance"]
    timeline = figures.importance_over_time(
        episodes_to_show(importance, dataset), float(np.quantile(importance, 0.9))
    )
    with artifacts.draft() as draft:
        draft.add_array("returns", returns)
        draft.file("curves.svg").write_bytes(figures.perturbation_curves(study))
        draft.file("timeline.svg").write_bytes(timeline)
        draft.file("top_states.json").write_bytes(
            canonical_json(described_top_states(artifacts, scored.digest, dataset))
        )
        return draft.commit(study)
