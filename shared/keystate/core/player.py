"""Policies at play: they take observations as an environment gives them, and remember what they need."""

from collections import deque
from collections.abc import Callable

import numpy as np

from keystate.core.screens import as_screens

Act = Callable[[np.ndarray], np.ndarray]
"""From states of shape (policies, episodes, ...) to actions, or to a value for each discrete action."""


class Player:
    """With a `history`, observations are frames, and `act` gets so many of the latest screens."""

    def __init__(self, act: Act, history: int = 0) -> None:
        self._act, self._screens = act, deque[np.ndarray](maxlen=history)

    def reset(self) -> None:
        self._screens.clear()

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if not (history := self._screens.maxlen):
            return self._act(observations)
        policies, episodes, *shape = observations.shape
        screens = as_screens(observations.reshape(-1, *shape)).reshape(policies, episodes, -1).copy()
        self._screens.extend([screens] * (1 if self._screens else history))
        return self._act(np.concatenate(self._screens, axis=-1))


def sometimes_random(act: Act, share: float, rng: np.random.Generator) -> Act:
    """ε-greedy, for discrete actions. All policies make their random moves at the same steps."""

    def exploring(states: np.ndarray) -> np.ndarray:
        values = act(states)
        return np.where(rng.random((values.shape[1], 1)) < share, rng.random(values.shape[1:]), values)

    return exploring


def noisy(act: Act, deviation: float | np.ndarray, rng: np.random.Generator) -> Act:
    return lambda states: rng.normal(act(states), deviation)
