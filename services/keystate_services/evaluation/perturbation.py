"""One seed of a perturbation study (section 4.3): remove states, clone policies, and test them."""

from importlib.metadata import version

import numpy as np

from keystate.core.cloning import clone
from keystate.core.devices import best_compute
from keystate.core.progress import part_of
from keystate.core.ranking import descending, without_top
from keystate.core.scorer import Scorer
from keystate.simulation.rollouts import episode_returns, episode_seeds
from keystate.specs.jobs import PerturbSeed
from keystate.specs.options import RANKINGS, Ranking
from keystate.specs.results import ScoresInfo, SeedInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate_services.evaluation.testbed import cloning_targets, simulator_for
from keystate_services.runtime.workspace import Workspace

CLONING_SHARE = 0.7
_TEST_EPISODES_STREAM = 1000


def removal_order(
    ranking: Ranking, scores: dict[str, np.ndarray], scorer: Scorer, states: np.ndarray, seed: int
) -> np.ndarray:
    # A stream of its own for each ranking, so that leaving one out changes no other.
    rng = np.random.default_rng([seed, RANKINGS.index(ranking)])
    match ranking:
        case "importance":
            values = scores["importance"]
        case "reward":
            values = np.abs(scores["reward"])
        case "random":
            values = np.zeros(len(states))
        case "untrained":
            untrained = Scorer.calibrated(scorer.untrained(int(rng.integers(2**32))), states)
            values = untrained(states)["importance"]
    return descending(values, rng)


def perturb_seed(spec: PerturbSeed, work: Workspace) -> str:
    """Its returns have a row for the baseline, then one for each of `spec.arms()`."""
    scored = work.artifacts.info(work.inputs["scores"], ScoresInfo)
    scores = work.artifacts.arrays(scored.digest, ScoresInfo)
    dataset, scorer = Dataset(work.artifacts, scored.dataset), read_scorer(work.artifacts, scored.model)
    simulator = simulator_for(dataset, spec.env, work.environment_modules)
    states, (actions, outputs) = dataset.read("states"), cloning_targets(dataset, simulator)

    orders = {ranking: removal_order(ranking, scores, scorer, states, spec.seed) for ranking in spec.rankings}
    subsets = [np.arange(len(states))] + [
        without_top(orders[ranking], share) for ranking, share in spec.arms()
    ]
    compute = best_compute()
    policies = clone(
        states,
        actions,
        subsets,
        outputs=outputs,
        steps=spec.bc_steps,
        seed=spec.seed,
        compute=compute,
        progress=part_of(work.progress, 0, CLONING_SHARE),
    )
    # Every policy of a seed starts from the same states, so that arms differ by what was removed.
    starts = episode_seeds(spec.episodes, np.random.default_rng([spec.seed, _TEST_EPISODES_STREAM]))
    returns = episode_returns(
        simulator, policies.act, len(subsets), starts, part_of(work.progress, CLONING_SHARE, 1)
    )
    with work.artifacts.draft() as draft:
        draft.add_array("returns", returns)
        made_with = {**compute.describe(), "gymnasium": version("gymnasium")}
        return draft.commit(SeedInfo(seed=spec.seed, environment=simulator.id), made_with)
