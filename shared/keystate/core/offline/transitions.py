"""A dataset's steps, as batches of transitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from keystate.core.inputs import Rows
from keystate.core.offline.rewards import DISCOUNT, centred
from keystate.core.segments import Segments


class Batch(NamedTuple):
    """Each has a row for each policy, but `states` and `next_states` only one for each seed."""

    states: Tensor
    actions: Tensor
    rewards: Tensor
    discounts: Tensor
    next_states: Tensor


class Transitions:
    """`rewards` has a row for each arm. `states` may go on with the state that follows each episode.

    Without those, the last step of an episode that was cut short leads nowhere known, and is never drawn.
    A state is its own row and those before it, `history` in all, with an episode's first row repeated.
    """

    def __init__(
        self,
        states: Rows,
        actions: np.ndarray,
        rewards: Sequence[np.ndarray],
        episodes: Segments,
        terminated: np.ndarray,
        history: int = 1,
    ) -> None:
        self.states, self.actions, self.episodes, self.history = states, actions, episodes, history
        steps, last = len(actions), episodes.starts + episodes.lengths - 1
        has_final_states = len(states) > steps
        self._terminal = np.zeros(steps, bool)
        self._terminal[last[terminated]] = True
        self._rewards = np.stack([centred(each, self._terminal) for each in rewards])
        self._successors = np.arange(1, steps + 1, dtype=np.int32)
        self._successors[last] = steps + np.arange(len(last)) if has_final_states else last
        self._usable = np.delete(np.arange(steps, dtype=np.int32), last[~(terminated | has_final_states)])

    def __len__(self) -> int:
        return len(self._usable)

    @property
    def arms(self) -> int:
        return len(self._rewards)

    def draw(self, size: int, seeds: Sequence[np.random.Generator]) -> list[np.ndarray]:
        """A `Batch`'s fields. A seed's arms learn from the same steps."""
        rows = self._usable[np.stack([rng.integers(len(self), size=size) for rng in seeds])]
        shown = np.dstack([self.episodes.recent(rows, self.history), self._successors[rows]])
        states = self.states[shown.ravel()].reshape(*shown.shape, -1)
        discounts = np.where(self._terminal[rows], np.float32(0), np.float32(DISCOUNT))
        return [
            states[:, :, :-1].reshape(*rows.shape, -1),
            self.actions[rows].repeat(self.arms, axis=0),
            self._rewards[:, rows].swapaxes(0, 1).reshape(-1, size),
            discounts.repeat(self.arms, axis=0),
            states[:, :, 1:].reshape(*rows.shape, -1),
        ]
