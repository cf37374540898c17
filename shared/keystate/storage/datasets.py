"""Datasets: columns of steps in memory-mapped shards, and a table of episodes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from keystate import limits
from keystate.core.inputs import model_inputs
from keystate.core.segments import Segments
from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput
from keystate.specs.results import DatasetInfo
from keystate.storage.artifacts import Artifacts, Draft

SHARD_BYTES = 64 * 2**20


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


def _columns(episode: Episode) -> dict[str, np.ndarray]:
    columns = {
        "states": episode.states,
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
        self._blobs = artifacts.manifest(digest, DatasetInfo).blobs
        self.info = artifacts.info(digest, DatasetInfo)
        self._shapes: dict[str, list[tuple[int, ...]]] = {}

    @cached_property
    def episodes(self) -> Segments:
        lengths = self._artifacts.array(self._blobs["lengths"])
        return Segments(np.cumsum(lengths) - lengths, lengths)

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The episode of each row, and its step within that."""
        episodes = np.searchsorted(self.episodes.starts, rows, side="right") - 1
        return episodes, rows - self.episodes.starts[episodes]

    def shards(self, column: str) -> Iterator[np.ndarray]:
        number = 0
        while blob := self._blobs.get(f"{column}/{number}"):
            yield self._artifacts.array(blob)
            number += 1

    def read(self, column: str, rows: np.ndarray | None = None, dtype: type = np.float32) -> np.ndarray:
        """A copy of the column, or of the given rows of it."""
        count = self.info.steps if rows is None else len(rows)
        # Remembered, so that reading block after block fetches only the shards that each block lies in.
        if column not in self._shapes:
            self._shapes[column] = [shard.shape for shard in self.shards(column)]
        values: np.ndarray = np.empty((count, *self._shapes[column][0][1:]), dtype)
        start = 0
        for number, (length, *_) in enumerate(self._shapes[column]):
            blob, end = self._blobs[f"{column}/{number}"], start + length
            if rows is None:
                values[start:end] = self._artifacts.array(blob)
            elif len(here := np.flatnonzero((start <= rows) & (rows < end))):
                values[here] = self._artifacts.array(blob).take(rows[here] - start, axis=0)
            start = end
        return values

    def inputs(self, rows: np.ndarray | None = None, *, actions: bool) -> np.ndarray:
        """What a model takes for each row."""
        return model_inputs(self.read("states", rows), self.read("actions", rows) if actions else None)

    def returns(self, segments: Segments) -> np.ndarray:
        return segments.totals(self.read("rewards", dtype=np.float64))
