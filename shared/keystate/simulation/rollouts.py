"""Play many episodes in step, so that one call of the policy serves them all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from keystate.core.player import Player
from keystate.core.progress import Progress, no_progress
from keystate.episodes import Episode
from keystate.simulation.simulator import Env, Simulator, shows_frames

EPISODES_AT_ONCE = 10
# A recording holds a whole wave in memory, so long episodes of large frames go fewer at a time.
WAVE_VALUES = 2**28


class Step(NamedTuple):
    """One row for each environment. Only the rows marked `playing` took this step."""

    playing: np.ndarray
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    next_states: np.ndarray


def _actions(space: spaces.Space[Any], outputs: np.ndarray) -> np.ndarray:
    if isinstance(space, spaces.Discrete):
        return np.asarray(outputs.argmax(axis=-1).ravel() + space.start)
    assert isinstance(space, spaces.Box)
    return outputs.reshape(-1, *space.shape).clip(space.low, space.high).astype(space.dtype)


def _play(
    envs: Sequence[Env], player: Player, policies: int, seeds: Sequence[int], width: int
) -> Iterator[Step]:
    """Each policy plays one episode from each seed, until the last has ended."""
    space, count = envs[0].observation_space, policies * len(seeds)
    states = np.zeros((count, *space.shape), np.uint8) if shows_frames(space) else np.zeros((count, width))  # type: ignore[misc]
    observed = states.reshape(count, -1)[:, : spaces.flatdim(space)]
    flatten: Any = np.ravel if isinstance(space, spaces.Box) else partial(spaces.flatten, space)
    for index in range(count):
        observed[index] = flatten(envs[index].reset(seed=seeds[index % len(seeds)])[0])
    playing = np.ones(count, bool)
    player.reset()
    while playing.any():
        before, played = states.copy(), playing.copy()
        actions = _actions(envs[0].action_space, player(before.reshape(policies, -1, *before.shape[1:])))
        rewards, terminated = np.zeros(count), np.zeros(count, bool)
        for index in np.flatnonzero(played).tolist():
            observation, rewards[index], ended, truncated, _ = envs[index].step(actions[index])
            observed[index] = flatten(observation)
            if ended or truncated:
                playing[index], terminated[index] = False, ended
        yield Step(played, before, actions, rewards, terminated, states.copy())


def _waves(
    simulator: Simulator, player: Player, policies: int, seeds: Sequence[int], size: int = EPISODES_AT_ONCE
) -> Iterator[tuple[int, Iterator[Step]]]:
    """The number of each wave's first episode, and its steps. Waves bound the simulators held at once."""
    with ExitStack() as stack:
        envs = [stack.enter_context(simulator.make()) for _ in range(policies * min(len(seeds), size))]
        for first in range(0, len(seeds), size):
            yield first, _play(envs, player, policies, seeds[first:][:size], simulator.state_width)


def episode_returns(
    simulator: Simulator,
    player: Player,
    policies: int,
    seeds: Sequence[int],
    progress: Progress = no_progress,
    rewards: Callable[[Step], np.ndarray] = lambda step: step.rewards,
) -> np.ndarray:
    """The return of each policy (rows) from each seed (columns)."""
    returns = np.zeros((policies, len(seeds)))
    for first, steps in _waves(simulator, player, policies, seeds):
        wave = returns[:, first : first + EPISODES_AT_ONCE]
        for number, step in enumerate(steps):
            wave += rewards(step).reshape(wave.shape)
            progress((first + wave.shape[1] * number / simulator.step_limit) / len(seeds))
    return returns


def record(simulator: Simulator, player: Player, seeds: Sequence[int]) -> Iterator[Episode]:
    """One episode from each seed, played by a single policy."""
    size = min(EPISODES_AT_ONCE, max(1, WAVE_VALUES // (simulator.state_width * simulator.step_limit)))
    for first, steps in _waves(simulator, player, 1, seeds, size):
        played = []
        for last in steps:
            played.append(last[:-1])
        playing, states, actions, rewards, terminated = (
            np.stack(each, 1) for each in zip(*played, strict=True)
        )
        for index, length in enumerate(playing.sum(axis=1)):
            yield Episode(
                first + index,
                states=states[index, :length],
                actions=actions[index, :length],
                rewards=rewards[index, :length],
                terminated=bool(terminated[index, length - 1]),
                # An episode's state stays as it is once it has ended.
                final_state=last.next_states[index],
            )


def episode_seeds(count: int, rng: np.random.Generator) -> list[int]:
    """Far from the small seeds that datasets are usually recorded with."""
    seeds: list[int] = rng.integers(2**24, 2**31, count).tolist()
    return seeds
