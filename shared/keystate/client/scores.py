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
    """One value for each state in each array. `model` is the digest of the model that gave them.

    `far` is true for states far from the training data. `spread` is None for a model of one member.
    """

    model: str
    importance: np.ndarray
    weight: np.ndarray
    reward: np.ndarray
    percentile: np.ndarray
    far: np.ndarray
    spread: np.ndarray | None = None

    @classmethod
    def joined(cls, replies: Iterable[scoring_pb2.Scores]) -> Self:
        pieces = list(replies)
        given = {field.name for field, _ in pieces[0].ListFields()}.intersection(SCORE_NAMES)
        arrays = {
            name: np.concatenate([from_tensor(getattr(each, name)) for each in pieces]) for name in given
        }
        return cls(pieces[0].model, **arrays)

    def __len__(self) -> int:
        return len(self.importance)

    def save(self, path: str | Path) -> None:
        """Write the arrays as a .npz file."""
        arrays = {name: values for name in SCORE_NAMES if (values := getattr(self, name)) is not None}
        with replacing(Path(path)) as stream:
            np.savez(stream, **arrays)
