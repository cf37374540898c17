"""The job that records the demo's dataset. scripts/train_demo_policy.py makes its policy."""

from collections.abc import Iterator
from importlib.resources import files

import numpy as np

from keystate.core.policy import Policies
from keystate.episodes import Episode, Source
from keystate.simulation.rollouts import episode_seeds, record
from keystate.simulation.simulator import Simulator
from keystate.specs.jobs import RecordEpisodes
from keystate.specs.results import Environment
from keystate.storage.datasets import write_dataset
from keystate_services.runtime.workspace import Workspace

HOPPER = Simulator("Hopper-v5", options={}, step_limit=1000, state_width=11)
# Without noise the episodes would be nearly alike, and preferences between them would say little.
ACTION_NOISE = 0.1


def record_episodes(spec: RecordEpisodes, work: Workspace) -> str:
    policy = Policies.load((files("keystate_services.preferences") / "demo_policy.safetensors").read_bytes())
    rng = np.random.default_rng(spec.seed)
    seeds = episode_seeds(spec.episodes, rng)

    def episodes() -> Iterator[Episode]:
        for episode in record(HOPPER, lambda states: rng.normal(policy.act(states), ACTION_NOISE), seeds):
            work.progress(episode.number / spec.episodes)
            yield episode

    return write_dataset(work.artifacts, Source(episodes(), Environment(id=HOPPER.id)))
