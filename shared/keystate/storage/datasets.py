"""Datasets: columns of steps in memory-mapped shards, and a table of episodes."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from keystate import limits
from keystate.core.inputs import Rows, Table, model_inputs
from keystate.core.screens import SIDE, as_screens, is_image
from keystate.core.segments import Segments
from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput
from keystate.specs.results import DatasetInfo
from keystate.storage.artifacts import Artifacts, Draft

SHARD_BYTES = 64 * 2**20
# Each holds a file open.
MAPPED_SHARDS = 200


class _ColumnWriter:
    def __init__(self, draft: Draft, name: str) -> None:
        self._draft, self._name = draft, name
        self._pending: list[np.ndarray] = []
        self._pending_bytes = self._shards = 0

    def append(self, rows: np.ndarray) -> None:
        self._pending.append(rows)
        # A short episode costs more as an object than as data.
        self._pending_bytes += max(rows.nbytes, 256)
        if self._pending_bytes >= SHARD_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            self._draft.add_array(f"{self._name}/{self._shards}", np.concatenate(self._pending))
            self._pending, self._pending_bytes, self._shards = [], 0, self._shards + 1


def _screens(states: np.ndarray) -> np.ndarray | None:
    """Frames as models see them, unless they are that already."""
    if not is_image(states.shape[1:]) or states.shape[1:] == (SIDE, SIDE):
        return None
    return as_screens(states).reshape(-1, SIDE, SIDE)


def _columns(episode: Episode) -> dict[str, np.ndarray]:
    columns = {
        "states": episode.states,
        "screens": _screens(episode.states),
        "actions": episode.actions,
        "rewards": episode.rewards,
        # A copy, since a view would keep the whole episode in memory until this short column is flushed.
        "final_states": None if episode.final_state is None else episode.final_state[None].copy(),
    }
    return {name: rows for name, rows in columns.items() if rows is not None}


def write_dataset(artifacts: Artifacts, source: Source) -> str:
    shapes: dict[str, tuple[int, ...]] = {}
    lengths, terminated, total_reward, steps, size = [], [], 0.0, 0, 0
    with artifacts.draft() as draft:
        writers: dict[str, _ColumnWriter] = {}
        for episode in source.episodes:
            columns = _columns(episode)
            found = {name: rows.shape[1:] for name, rows in columns.items()}
            if not shapes:
                shapes, writers = found, {name: _ColumnWriter(draft, name) for name in columns}
            elif found != shapes:
                raise InvalidInput(
                    f"Episode {episode.number} has the shapes {found}, but the first {shapes}."
                )
            for name, rows in columns.items():
                writers[name].append(rows)
                size += rows.nbytes
            lengths.append(len(episode.states))
            terminated.append(episode.terminated)
            total_reward += 0.0 if episode.rewards is None else float(episode.rewards.sum(dtype=np.float64))
            steps += lengths[-1]
            limits.check_dataset(steps, size)
        if not lengths:
            raise InvalidInput("The dataset has no episodes.")
        for writer in writers.values():
            writer.flush()
        draft.add_array("lengths", np.array(lengths, np.int64))
        draft.add_array("terminated", np.array(terminated, bool))
        info = DatasetInfo(
            episodes=len(lengths),
            steps=steps,
            terminated=sum(terminated),
            shortest=min(lengths),
            longest=max(lengths),
            state_shape=shapes["states"],
            features=source.features,
            has_actions="actions" in shapes,
            action_shape=shapes.get("actions", ()),
            mean_return=total_reward / len(lengths) if "rewards" in shapes else None,
            environment=source.environment,
        )
        return draft.commit(info)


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

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The episode of each row, and its step within that."""
        episodes = np.searchsorted(self.episodes.starts, rows, side="right") - 1
        return episodes, rows - self.episodes.starts[episodes]

    def shards(self, column: str) -> Iterator[np.ndarray]:
        number = 0
        while blob := self._blobs.get(f"{column}/{number}"):
            yield self._artifacts.array(blob)
            number += 1

    def _shard(self, column: str, number: int) -> np.ndarray:
        return self._artifacts.array(self._blobs[f"{column}/{number}"])

    def read(self, column: str, rows: np.ndarray | None = None, dtype: type = np.float32) -> np.ndarray:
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
        return as_screens(self.read("screens" if "screens/0" in self._blobs else "states", rows, np.uint8))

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
