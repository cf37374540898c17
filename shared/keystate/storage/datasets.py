"""Datasets: columns of steps in memory-mapped shards, and a table of episodes."""

import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from keystate.core.inputs import Rows, Table, model_inputs
from keystate.core.screens import as_screens, is_image
from keystate.core.segments import Segments
from keystate.errors import InvalidInput
from keystate.specs.results import DatasetInfo, Span
from keystate.storage.artifacts import Artifacts

# Each holds a file open.
MAPPED_SHARDS = 200


class Dataset:
    """A row is a step's position in the whole dataset, episode after episode."""

    def __init__(self, artifacts: Artifacts, digest: str) -> None:
        self._artifacts = artifacts
        self._blobs = blobs = artifacts.manifest(digest, DatasetInfo).blobs
        self.info = artifacts.info(digest, DatasetInfo)
        self.has_images = is_image(self.info.state_shape)
        self._layouts: dict[str, tuple[np.ndarray, tuple[int, ...]]] = {}
        # Frames are read a batch at a time, and mapping a shard for each would cost more than the batch.
        self._mapped = lru_cache(MAPPED_SHARDS)(
            lambda column, number: artifacts.array(blobs[f"{column}/{number}"])
        )

    @cached_property
    def episodes(self) -> Segments:
        lengths = self._artifacts.array(self._blobs["lengths"])
        return Segments(np.cumsum(lengths) - lengths, lengths)

    @property
    def terminated(self) -> np.ndarray:
        return self._artifacts.array(self._blobs["terminated"])

    @property
    def timed_out(self) -> np.ndarray:
        """Whether each episode's last row had a timeout in its file."""
        blob = self._blobs.get("timed_out")
        return self._artifacts.array(blob) if blob else ~self.terminated

    def timeout_rows(self) -> np.ndarray:
        return np.asarray((self.episodes.starts + self.episodes.lengths - 1)[self.timed_out])

    def metadata(self) -> dict[str, Any]:
        blob = self._blobs.get("metadata.json")
        return dict(json.loads(self._artifacts.content(blob))) if blob else {}

    def has(self, column: str) -> bool:
        return f"{column}/0" in self._blobs

    def dtype(self, column: str) -> np.dtype:
        """One that holds every stored value as it is."""
        return np.result_type(*{shard.dtype for shard in self.shards(column)})

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The episode of each row, and its step within that."""
        episodes = np.searchsorted(self.episodes.starts, rows, side="right") - 1
        return episodes, rows - self.episodes.starts[episodes]

    def check_inside(self, clip: Span) -> None:
        if clip.episode >= self.info.episodes:
            raise InvalidInput(f"There is no episode {clip.episode}: they are 0 to {self.info.episodes - 1}.")
        if clip.start + clip.length > (steps := self.episodes.lengths[clip.episode]):
            raise InvalidInput(
                f"Steps {clip.start} to {clip.start + clip.length - 1} are outside episode {clip.episode}, "
                f"which has {steps}. Count from zero."
            )

    def shards(self, column: str) -> Iterator[np.ndarray]:
        number = 0
        while blob := self._blobs.get(f"{column}/{number}"):
            yield self._artifacts.array(blob)
            number += 1

    def _shard(self, column: str, number: int) -> np.ndarray:
        return self._artifacts.array(self._blobs[f"{column}/{number}"])

    def read(self, column: str, rows: np.ndarray | None = None, dtype: DTypeLike = np.float32) -> np.ndarray:
        """A copy of the column, or of the given rows of it."""
        # Remembered, so that reading block after block fetches only the shards that each block lies in.
        if column not in self._layouts:
            shapes = [shard.shape for shard in self.shards(column)]
            self._layouts[column] = np.cumsum([0, *(shape[0] for shape in shapes)]), shapes[0][1:]
        bounds, shape = self._layouts[column]
        values: np.ndarray = np.empty((bounds[-1] if rows is None else len(rows), *shape), dtype)
        if rows is None:
            for start, part in zip(bounds, self.shards(column), strict=False):
                values[start : start + len(part)] = part
            return values
        shard = self._mapped if len(shape) > 1 else self._shard
        numbers = np.searchsorted(bounds, rows, side="right") - 1
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            here = np.flatnonzero(numbers == number)
            values[here] = shard(column, number).take(rows[here] - bounds[number], axis=0)
        return values

    def states(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Vectors as float32, or screens as uint8."""
        if not self.has_images:
            return self.read("states", rows)
        return as_screens(self.read("screens" if self.has("screens") else "states", rows, np.uint8))

    def inputs(self, rows: np.ndarray | None = None, *, actions: bool) -> np.ndarray:
        """What a model takes for each row."""
        return model_inputs(self.states(rows), self.read("actions", rows) if actions else None)

    def table(self, rows: np.ndarray | None = None, *, actions: bool) -> Rows:
        """As `inputs`, but screens stay where they are stored until they are asked for."""
        if not self.has_images:
            return self.inputs(rows, actions=actions)
        shape = (
            self.info.steps if rows is None else len(rows),
            self.inputs(np.arange(1), actions=actions).size,
        )
        return Table(shape, lambda some: self.inputs(some if rows is None else rows[some], actions=actions))

    def final_states(self) -> np.ndarray | None:
        """The state that follows each episode, as `states` gives them, if the dataset has those."""
        parts = [
            as_screens(shard) if self.has_images else shard.astype(np.float32)
            for shard in self.shards("final_states")
        ]
        return np.concatenate(parts) if parts else None

    def returns(self, segments: Segments) -> np.ndarray:
        return segments.totals(self.read("rewards", dtype=np.float64))
