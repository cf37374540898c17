"""The job that plays one seed's policies in the environment."""

from importlib.metadata import version

import numpy as np

from keystate.core.player import Act, Player, sometimes_random
from keystate.core.policy import Policies
from keystate.errors import NotPossible
from keystate.simulation import arcade
from keystate.simulation.rollouts import episode_returns, episode_seeds
from keystate.specs.jobs import RollOut
from keystate.specs.results import PoliciesInfo, ReturnsInfo
from keystate.storage.datasets import Dataset
from keystate.storage.policies import read_policies
from keystate_services.runtime.environments import simulator_for
from keystate_services.runtime.workspace import Workspace

_TEST_EPISODES_STREAM = 1000


def roll_out(spec: RollOut, work: Workspace) -> str:
    artifacts, digest = work.artifacts, work.inputs["policies"]
    policies = Policies.load(read_policies(artifacts, digest, spec.seed))
    dataset = Dataset(artifacts, artifacts.info(digest, PoliciesInfo).dataset)
    simulator = simulator_for(dataset, spec.env, work.environment_modules).within(spec.episode_steps)
    # Every policy of a seed starts from the same states, so that arms differ only by their training.
    rng = np.random.default_rng([spec.seed, _TEST_EPISODES_STREAM])
    starts = episode_seeds(spec.episodes, rng)
    act: Act = policies.act
    if arcade.is_game(simulator.id) and not simulator.options.get("continuous"):
        act = sometimes_random(act, arcade.EPSILON, rng)
    returns = episode_returns(simulator, Player(act, policies.history), policies.count, starts, work.progress)
    if not np.isfinite(returns).all():
        raise NotPossible(f"{simulator.id} gave a reward that is NaN or infinite. Check the environment.")
    policy_of_arm = artifacts.array(artifacts.manifest(digest, PoliciesInfo).blobs["policy_of_arm"])
    with artifacts.draft() as draft:
        draft.add_array("returns", returns[policy_of_arm])
        return draft.commit(ReturnsInfo(environment=simulator.id), {"gymnasium": version("gymnasium")})
