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
    A transition spans `reach` steps, or as many as its episode has left.
    """

    def __init__(
        self,
        states: Rows,
        actions: np.ndarray,
        rewards: Sequence[np.ndarray],
        episodes: Segments,
        terminated: np.ndarray,
        history: int = 1,
        reach: int = 1,
    ) -> None:
        self.states, self.actions, self.episodes, self.history = states, actions, episodes, history
        steps, last = len(actions), episodes.starts + episodes.lengths - 1
        self._reach = reach
        # The last step that each episode has a transition for.
        self._lasts = last - ~(terminated | (has_final_states := len(states) > steps))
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
        ahead = rows[..., None] + np.arange(self._reach)
        inside = ahead <= self._lasts[np.searchsorted(self.episodes.starts, rows, side="right") - 1, None]
        ends = rows + inside.sum(-1) - 1
        worth = (DISCOUNT ** np.arange(self._reach) * inside).astype(np.float32)
        rewards = (self._rewards[:, np.minimum(ahead, ends[..., None])] * worth).sum(-1)
        discounts = (DISCOUNT ** (ends - rows + 1) * ~self._terminal[ends]).astype(np.float32)
        after = np.dstack([self.episodes.recent(ends, self.history)[..., 1:], self._successors[ends]])
        return [
            self.states[self.episodes.recent(rows, self.history).ravel()].reshape(*rows.shape, -1),
            self.actions[rows].repeat(self.arms, axis=0),
            rewards.swapaxes(0, 1).reshape(-1, size),
            discounts.repeat(self.arms, axis=0),
            self.states[after.ravel()].reshape(*rows.shape, -1),
        ]
