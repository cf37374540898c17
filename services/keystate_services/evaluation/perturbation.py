"""One seed of a perturbation study (section 4.3): remove states, clone policies, and test them."""

from importlib.metadata import version
from itertools import chain

import numpy as np

from keystate.core.cloning import clone
from keystate.core.devices import best_compute
from keystate.core.policy import Policies
from keystate.core.ranking import descending, distinct, without_top
from keystate.core.reward_model import untrained
from keystate.core.scorer import Scorer, calibration
from keystate.errors import NotPossible
from keystate.simulation.rollouts import episode_returns, episode_seeds
from keystate.specs.jobs import ClonePolicies, RollOut
from keystate.specs.options import Ranking
from keystate.specs.results import ModelInfo, PoliciesInfo, ReturnsInfo, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate_services.evaluation.own_rankings import read_ranking
from keystate_services.evaluation.testbed import cloning_targets
from keystate_services.runtime.environments import simulator_for
from keystate_services.runtime.workspace import Workspace

_POLICIES = "policies.safetensors"
_TIES_STREAM, _UNTRAINED_STREAM, _TEST_EPISODES_STREAM = 1, 2, 1000


def removal_order(
    ranking: Ranking, scores: dict[str, np.ndarray], scorer: Scorer, inputs: np.ndarray, seed: int
) -> np.ndarray:
    match ranking:
        case "importance":
            values = scores["importance"]
        case "reward":
            values = np.abs(scores["reward"])
        case "random":
            values = np.zeros(len(inputs))
        case "untrained":
            control = untrained(scorer.ensemble, np.random.default_rng([seed, _UNTRAINED_STREAM]))
            _, values = calibration(control, inputs)
    return descending(values, np.random.default_rng([seed, _TIES_STREAM]))


def clone_policies(spec: ClonePolicies, work: Workspace) -> str:
    scored = work.artifacts.info(work.inputs["scores"], ScoresInfo)
    scores = work.artifacts.arrays(scored.digest, ScoresInfo)
    if own := work.inputs.get("own"):
        scores["importance"] = read_ranking(work.artifacts, own, scored.steps)
    dataset, scorer = Dataset(work.artifacts, scored.dataset), read_scorer(work.artifacts, scored.model)
    simulator = simulator_for(dataset, spec.env, work.environment_modules)
    inputs = dataset.inputs(actions=work.artifacts.info(scored.model, ModelInfo).actions)
    # One order at a time, and before the actions are read, which keeps the peak of memory low.
    orders = (removal_order(ranking, scores, scorer, inputs, spec.seed) for ranking in spec.rankings)
    kept = (without_top(order, share) for order in orders for share in spec.fractions)
    subsets, policy_of_arm = distinct(chain([np.arange(len(inputs), dtype=np.int32)], kept))
    states, (actions, outputs) = inputs[:, : simulator.state_width], cloning_targets(dataset, simulator)
    compute = best_compute()
    policies = clone(
        states,
        actions,
        subsets,
        outputs=outputs,
        steps=spec.bc_steps,
        seed=spec.seed,
        compute=compute,
        progress=work.progress,
    )
    with work.artifacts.draft() as draft:
        draft.file(_POLICIES).write_bytes(policies.dump())
        draft.add_array("policy_of_arm", policy_of_arm)
        return draft.commit(PoliciesInfo(dataset=scored.dataset), compute.describe())


def roll_out(spec: RollOut, work: Workspace) -> str:
    artifacts, digest = work.artifacts, work.inputs["policies"]
    policies = Policies.load(artifacts.blob(digest, PoliciesInfo, _POLICIES))
    dataset = Dataset(artifacts, artifacts.info(digest, PoliciesInfo).dataset)
    simulator = simulator_for(dataset, spec.env, work.environment_modules)
    # Every policy of a seed starts from the same states, so that arms differ by what was removed.
    starts = episode_seeds(spec.episodes, np.random.default_rng([spec.seed, _TEST_EPISODES_STREAM]))
    returns = episode_returns(simulator, policies.act, policies.count, starts, work.progress)
    if not np.isfinite(returns).all():
        raise NotPossible(f"{simulator.id} gave a reward that is NaN or infinite. Check the environment.")
    policy_of_arm = artifacts.array(artifacts.manifest(digest, PoliciesInfo).blobs["policy_of_arm"])
    with artifacts.draft() as draft:
        draft.add_array("returns", returns[policy_of_arm])
        return draft.commit(ReturnsInfo(environment=simulator.id), {"gymnasium": version("gymnasium")})
