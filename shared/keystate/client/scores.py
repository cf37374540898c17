"""Scores, as the client returns them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from keystate.client.files import replacing
from keystate.core.ranking import sampling_probabilities
from keystate.core.segments import spans
from keystate.errors import InvalidInput, KeystateError
from keystate.specs.results import SCORE_NAMES
from keystate.v1 import scoring_pb2
from keystate.wire import from_tensor

ROWS_IN_A_PIECE = 10_000


def _csv_pieces(columns: dict[str, np.ndarray]) -> Iterator[bytes]:
    yield ",".join(columns).encode() + b"\n"
    # Nine digits tell any two float32 apart.
    line = b",".join(b"%.9g" if each.dtype.kind == "f" else b"%d" for each in columns.values()) + b"\n"
    for start in range(0, len(columns["importance"]), ROWS_IN_A_PIECE):
        cells = (each[start : start + ROWS_IN_A_PIECE].tolist() for each in columns.values())
        yield b"".join(map(line.__mod__, zip(*cells, strict=True)))


@dataclass(frozen=True)
class Scores:
    """One value for each state in each array. `model` is the digest of the model that gave them.

    `far` is true for states far from the training data. `spread` is None for a model of one member.
    Only a dataset's scores have `episode_lengths`.
    """

    model: str
    importance: np.ndarray
    weight: np.ndarray
    reward: np.ndarray
    percentile: np.ndarray
    far: np.ndarray
    spread: np.ndarray | None = None
    episode_lengths: np.ndarray | None = None

    @classmethod
    def joined(cls, replies: Iterable[scoring_pb2.Scores], count: int) -> Self:
        """`count` is the number of states in all the replies."""
        arrays: dict[str, np.ndarray] = {}
        end = 0
        for reply in replies:
            (_, model), *tensors = reply.ListFields()
            start = end
            for field, tensor in tensors:
                values = from_tensor(tensor)
                end = start + len(values)
                if not start:
                    arrays[field.name] = np.empty(count, values.dtype)
                arrays[field.name][start:end] = values
        if end != count:
            raise KeystateError(f"The server gave the scores of {end:,} states, not {count:,}.")
        return cls(model, **arrays)

    def __len__(self) -> int:
        return len(self.importance)

    def sampling_weights(self, *, power: float = 1.0, uniform: float = 0.1) -> np.ndarray:
        """A probability for each state, in proportion to its importance to the `power`.

        The share `uniform` is spread evenly instead, so that no state is never drawn.
        """
        if not (0 <= power < math.inf and 0 <= uniform <= 1):
            raise InvalidInput(f"power must be 0 or more and uniform from 0 to 1, not {power} and {uniform}.")
        return sampling_probabilities(self.importance, power, uniform)

    def save(self, path: str | Path) -> None:
        """Write the arrays as a table if `path` ends in .csv, and otherwise as a .npz file."""
        arrays = {name: values for name in SCORE_NAMES if (values := getattr(self, name)) is not None}
        with replacing(Path(path)) as stream:
            if Path(path).suffix.lower() != ".csv":
                np.savez(stream, **arrays)
                return
            lengths, places = self.episode_lengths, {"row": np.arange(len(self))}
            if lengths is not None:
                episodes = np.repeat(np.arange(len(lengths)), lengths)
                places = {"episode": episodes, "step": spans(np.zeros_like(lengths), lengths)}
            stream.writelines(_csv_pieces(places | arrays))
