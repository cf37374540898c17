"""The environment that a stored dataset came from."""

from keystate.simulation.simulator import Simulator, register_environments
from keystate.storage.datasets import Dataset


def simulator_for(dataset: Dataset, env_id: str | None, environment_modules: str) -> Simulator:
    register_environments(environment_modules)
    return Simulator.for_dataset(dataset.info, next(dataset.shards("states"))[:10_000], env_id)
