"""The jobs that record datasets. scripts/train_demo_policy.py makes the demo's policy."""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
from gymnasium import spaces

from keystate.core.player import Player, noisy, sometimes_random
from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput
from keystate.simulation.flattening import feature_names
from keystate.simulation.rollouts import episode_seeds, record
from keystate.simulation.simulator import Env, Simulator, register_environments, shows_frames
from keystate.specs.jobs import PlayEpisodes, RecordEpisodes
from keystate.specs.results import Environment, UploadInfo
from keystate.storage.dataset_writing import write_dataset
from keystate_services.runtime.workspace import Workspace

HOPPER = Simulator("Hopper-v5", options={}, step_limit=1000, state_width=11)
# Without noise the episodes would be nearly alike, and preferences between them would say little.
ACTION_NOISE = 0.1


def _episodes(simulator: Simulator, player: Player, seeds: list[int], work: Workspace) -> Iterator[Episode]:
    for episode in record(simulator, player, seeds):
        work.progress(episode.number / len(seeds))
        yield episode


def record_episodes(spec: RecordEpisodes, work: Workspace) -> str:
    from keystate.core.policy import Policies

    policy = Policies.load((files("keystate_services.preferences") / "demo_policy.safetensors").read_bytes())
    rng = np.random.default_rng(spec.seed)
    seeds, player = episode_seeds(spec.episodes, rng), Player(noisy(policy.act, ACTION_NOISE, rng))
    return write_dataset(
        work.artifacts, Source(_episodes(HOPPER, player, seeds, work), Environment(id=HOPPER.id))
    )


def _random_player(space: spaces.Space[object], rng: np.random.Generator) -> Player:
    if isinstance(space, spaces.Discrete):
        return Player(lambda states: rng.random((*states.shape[:2], space.n)))
    space.seed(int(rng.integers(2**32)))
    return Player(lambda states: np.array([[space.sample() for _ in states[0]]]))


def _given_player(path: Path, env: Env, noise: float, rng: np.random.Generator) -> Player:
    # Only here, so that random play does not wait for torch.
    from keystate.policy import read_policy

    policy, space, seen = read_policy(path), env.action_space, env.observation_space
    takes = "frames" if policy.history else f"states of width {len(policy.standardiser.mean)}"
    gives = "frames" if shows_frames(seen) else f"states of width {spaces.flatdim(seen)}"
    if takes != gives:
        raise InvalidInput(f"The policy takes {takes}, and the environment gives {gives}. Use its own.")
    if (policy.bounds is None, policy.outputs) != (isinstance(space, spaces.Discrete), spaces.flatdim(space)):
        raise InvalidInput(
            f"The policy's actions do not fit {space}. Use the environment that it learned in."
        )
    if policy.bounds is None:
        return Player(sometimes_random(policy.act, noise, rng), policy.history)
    return Player(noisy(policy.act, noise * np.abs(np.diff(policy.bounds.numpy(), axis=0)) / 2, rng))


def play_episodes(spec: PlayEpisodes, work: Workspace) -> str:
    register_environments(work.environment_modules)
    simulator = Simulator.for_recording(spec.env, spec.episode_steps, raw=spec.raw)
    rng = np.random.default_rng(spec.seed)
    seeds = episode_seeds(spec.episodes, rng)
    with simulator.make() as env:
        features = feature_names(env.observation_space)
        if upload := work.inputs.get("policy"):
            (blob,) = work.artifacts.manifest(upload, UploadInfo).blobs.values()
            with work.artifacts.file(blob) as path:
                player = _given_player(path, env, spec.noise, rng)
        else:
            player = _random_player(env.action_space, rng)
    options = json.dumps(simulator.options, sort_keys=True)
    environment = Environment(id=simulator.id, options_json=options, step_limit=spec.episode_steps)
    return write_dataset(
        work.artifacts, Source(_episodes(simulator, player, seeds, work), environment, features)
    )
