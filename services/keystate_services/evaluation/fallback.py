"""The job that takes a BRAC-v policy back towards its clone, for as long as it does worse than that.

Both are judged by the reward that the policy learned from, so a learned arm never sees the true one.
"""

import numpy as np

from keystate.core.inputs import model_inputs
from keystate.core.offline.rewards import anchor
from keystate.core.player import Player
from keystate.core.policy import Policies
from keystate.core.policy_file import some_policies
from keystate.simulation.rollouts import Step, episode_returns, episode_seeds
from keystate.specs.jobs import CheckPolicies
from keystate.specs.results import ModelInfo, PoliciesInfo, ScoresInfo
from keystate.storage.datasets import Dataset
from keystate.storage.models import read_scorer
from keystate.storage.policies import add_policies, read_policies
from keystate_services.runtime.environments import simulator_for
from keystate_services.runtime.workspace import Workspace

# How much of its change from the clone each candidate keeps.
STRENGTHS = (1.0, 0.5, 0.25, 0.0)
_CHECK_EPISODES_STREAM = 2000


def first_no_worse(returns: np.ndarray) -> np.ndarray:
    """For each arm (columns), the first candidate (rows) that earns as much as the last, the clone."""
    return np.asarray((returns >= returns[-1]).argmax(axis=0))


class OwnRewards:
    """For a step of every candidate of every arm."""

    def __init__(self, spec: CheckPolicies, dataset: Dataset, arms: int, work: Workspace) -> None:
        self._arms, self._good, self._models, artifacts = arms, spec.ending == "good", [], work.artifacts
        for digest in work.numbered("scores"):
            model = artifacts.info(artifacts.info(digest, ScoresInfo).model, ModelInfo)
            rewards = artifacts.arrays(digest, ScoresInfo)["reward"]
            zero = anchor(rewards, dataset.episodes, ending_is_good=self._good)
            self._models.append((read_scorer(artifacts, model.digest), model.actions, zero))

    def __call__(self, step: Step) -> np.ndarray:
        rows = np.arange(len(step.rewards)).reshape(len(STRENGTHS), self._arms, -1)
        rewards = step.rewards.copy()
        for arm, (scorer, takes_actions, zero) in enumerate(self._models):
            own = rows[:, arm].ravel()
            inputs = model_inputs(step.states[own], step.actions[own] if takes_actions else None)
            rewards[own] = scorer(inputs)["reward"] - zero
        rewards[rows[:, -1]] = -1 if self._good else 1
        return np.asarray(rewards * step.playing)


def check_policies(spec: CheckPolicies, work: Workspace) -> str:
    artifacts, digest = work.artifacts, work.inputs["policies"]
    policies = Policies.load(stack := read_policies(artifacts, digest, spec.seed))
    dataset = Dataset(artifacts, artifacts.info(digest, PoliciesInfo).dataset)
    simulator = simulator_for(dataset, spec.env, work.environment_modules).within(spec.episode_steps)
    starts = episode_seeds(spec.checks, np.random.default_rng([spec.seed, _CHECK_EPISODES_STREAM]))
    arms = policies.count // len(STRENGTHS)
    own = OwnRewards(spec, dataset, arms, work)
    returns = episode_returns(simulator, Player(policies.act), policies.count, starts, work.progress, own)
    chosen = first_no_worse(returns.mean(axis=1).reshape(len(STRENGTHS), arms))
    with artifacts.draft() as draft:
        add_policies(draft, spec.seed, some_policies([stack], chosen * arms + np.arange(arms)))
        draft.add_array("policy_of_arm", np.arange(arms))
        draft.add_array("strengths", np.take(STRENGTHS, chosen))
        return draft.commit(PoliciesInfo(dataset=dataset.info.digest))
