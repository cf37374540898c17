"""Scores, as the client returns them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from keystate.client.files import replacing
from keystate.specs.results import SCORE_NAMES
from keystate.v1 import scoring_pb2
from keystate.wire import from_tensor


@dataclass(frozen=True)
class Scores:
    """One value for each state in each array. `model` is the digest of the model that gave them."""

    model: str
    importance: np.ndarray
    weight: np.ndarray
    reward: np.ndarray
    percentile: np.ndarray

    @classmethod
    def joined(cls, replies: Iterable[scoring_pb2.Scores]) -> Self:
        pieces = list(replies)
        arrays = (
            np.concatenate([from_tensor(getattr(piece, name)) for piece in pieces]) for name in SCORE_NAMES
        )
        return cls(pieces[0].model, *arrays)

    def __len__(self) -> int:
        return len(self.importance)

    def save(self, path: str | Path) -> None:
        """Write the four arrays as a .npz file."""
        with replacing(Path(path)) as stream:
            np.savez(stream, **{name: getattr(self, name) for name in SCORE_NAMES})
