"""The environment that a stored dataset came from."""

import numpy as np

from keystate.simulation.simulator import Simulator, register_environments
from keystate.storage.datasets import Dataset


def simulator_for(dataset: Dataset, env_id: str | None, environment_modules: str) -> Simulator:
    register_environments(environment_modules)
    some_states = np.empty((0, 0)) if dataset.has_images else next(dataset.shards("states"))[:10_000]
    return Simulator.for_dataset(dataset.info, some_states, env_id)
