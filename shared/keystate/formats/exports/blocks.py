"""What is to be exported, some whole episodes at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from keystate.core.progress import Progress
from keystate.core.segments import Segments
from keystate.storage.datasets import Dataset

BLOCK_BYTES = 32 * 2**20


class Block(NamedTuple):
    """`columns` have a row for each step. The rest have one for each episode: `finals` are what follows its
    last step, for the states and for the infos that have such a value."""

    lengths: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    columns: dict[str, np.ndarray]
    finals: dict[str, np.ndarray]


@dataclass(frozen=True)
class Export:
    """Each of the `pieces` becomes an episode. `added` has a value for every step of the dataset, under the
    name of a column, and takes the place of any that is stored."""

    dataset: Dataset
    pieces: Segments
    added: Mapping[str, np.ndarray]

    @cached_property
    def stored(self) -> dict[str, np.dtype]:
        infos = (f"infos/{name}" for name in self.dataset.info.infos)
        names = [name for name in ("states", "actions", "rewards", *infos) if self.dataset.has(name)]
        kept = (name for name in names if "/".join(name.split("/")[:2]) not in self.added)
        return {name: self.dataset.dtype(name) for name in kept}

    @property
    def steps(self) -> int:
        return int(self.pieces.lengths.sum())

    def _finals(self, name: str, last: np.ndarray, episodes: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Where nothing is known to follow, the last value is repeated."""
        finals = self.dataset.read(name, last + ~whole, self.stored[name])
        if self.dataset.has(f"final_{name}"):
            finals[whole] = self.dataset.read(f"final_{name}", episodes[whole], self.stored[name])
        return finals

    def _block(self, pieces: Segments) -> Block:
        dataset, rows, last = self.dataset, pieces.rows(), pieces.starts + pieces.lengths - 1
        episodes, steps = dataset.locate(last)
        whole = steps + 1 == dataset.episodes.lengths[episodes]
        terminated = whole & dataset.terminated[episodes]
        columns = {name: dataset.read(name, rows, dtype) for name, dtype in self.stored.items()}
        ending = (name for name in self.stored if name == "states" or dataset.has(f"final_{name}"))
        return Block(
            pieces.lengths,
            terminated,
            truncated=~terminated | dataset.timed_out[episodes],
            columns=columns | {name: values[rows] for name, values in self.added.items()},
            finals={name: self._finals(name, last, episodes, whole) for name in ending},
        )

    @cached_property
    def row_bytes(self) -> int:
        first = self._block(Segments(self.pieces.starts[:1], np.array([1])))
        return sum(values.nbytes for values in first.columns.values())

    def blocks(self, progress: Progress) -> Iterator[Block]:
        before = np.cumsum(self.pieces.lengths) - self.pieces.lengths
        numbers = before * self.row_bytes // BLOCK_BYTES
        for some in np.split(np.arange(len(before)), np.flatnonzero(np.diff(numbers)) + 1):
            progress(before[some[0]] / self.steps)
            yield self._block(self.pieces[some])
