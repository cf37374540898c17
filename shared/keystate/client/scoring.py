"""Turn any array of states into scoring requests of a size that a server takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from keystate.core.screens import SIDE, is_image
from keystate.specs.results import SCORE_NAMES
from keystate.v1.scoring_pb2 import ScoreRequest
from keystate.values import as_array, check_actions, check_numbers
from keystate.wire import CHUNK_BYTES, fill_tensor

# Enough to keep a server's cores, or a few replicas, busy while the next chunks are on their way.
CHUNKS_AT_ONCE = 4


def _is_one_frame(states: np.ndarray) -> bool:
    """A grey frame looks like rows of vectors, so only those of DQN's size and of Atari's are known."""
    grey = states.dtype == np.uint8 and states.shape in ((SIDE, SIDE), (210, 160))
    return grey or (states.shape[2:] in ((1,), (3,), (4,)) and is_image(states.shape))


@dataclass(slots=True)
class Batch:
    """One state, and perhaps one action, in each row."""

    states: np.ndarray
    actions: np.ndarray | None

    @classmethod
    def of(cls, states: ArrayLike, actions: ArrayLike | None) -> Self:
        """A single state makes one row."""
        rows = as_array(states, "The states")
        taken = None if actions is None else as_array(actions, "The actions")
        if rows.ndim < 2 or _is_one_frame(rows):
            rows, taken = np.atleast_1d(rows)[None], None if taken is None else taken[None]
        if taken is not None:
            check_actions(taken := np.atleast_1d(taken), len(rows))
        return cls(rows, taken)

    def __len__(self) -> int:
        return len(self.states)

    def chunks(self) -> list[slice]:
        """At least one, so that a server checks an empty batch too."""
        width = self.states[:1].size + (0 if self.actions is None else self.actions[:1].size)
        # The reply for a narrow state is larger than the state.
        size = width * (1 if self.states.dtype == np.uint8 else 4)
        rows = max(1, CHUNK_BYTES // max(size, 4 * len(SCORE_NAMES)))
        return [slice(start, start + rows) for start in range(0, max(1, len(self)), rows)]

    def request(self, model: str, chunk: slice) -> ScoreRequest:
        states, request = self.states[chunk], ScoreRequest(model=model)
        check_numbers(states, "The states", first_row=chunk.start)
        fill_tensor(request.states, states)
        if self.actions is not None:
            fill_tensor(request.actions, self.actions[chunk])
        return request
