"""Store a dataset as its episodes arrive, holding no more than one of them."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

import numpy as np

from keystate import limits
from keystate.core.screens import SIDE, as_screens, is_image
from keystate.episodes import Episode, Source
from keystate.errors import InvalidInput
from keystate.specs.results import DatasetInfo
from keystate.storage.artifacts import Artifacts, Draft

SHARD_BYTES = 64 * 2**20
_INFO_NAME = re.compile(r"\w[\w .-]{0,99}(?:/\w[\w .-]{0,99}){0,7}")


class _ColumnWriter:
    def __init__(self, draft: Draft, name: str) -> None:
        self._draft, self._name, self._shards = draft, name, 0
        self._stream: IO[bytes] | None = None
        self._rows = self._bytes = 0

    def _write_header(self, stream: IO[bytes]) -> None:
        """numpy leaves room in it for the count of rows to grow."""
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": (self._rows, *self._shape)}
        stream.seek(0)
        np.lib.format.write_array_header_1_0(stream, header)

    def append(self, rows: np.ndarray) -> None:
        if self._stream and (self._bytes >= SHARD_BYTES or rows.dtype != self._dtype):
            self.close()
        if not self._stream:
            self._dtype: np.dtype = rows.dtype
            self._shape, self._rows, self._bytes = rows.shape[1:], 0, 0
            self._stream = self._draft.file(f"{self._name}/{self._shards}").open("wb", 2**18)
            self._shards += 1
            self._write_header(self._stream)
        self._stream.write(np.ascontiguousarray(rows).data)
        self._rows += len(rows)
        self._bytes += rows.nbytes

    def close(self) -> None:
        if self._stream:
            with self._stream as stream:
                self._stream = None
                self._write_header(stream)

    def discard(self) -> None:
        self.close()
        for number in range(self._shards):
            self._draft.discard(f"{self._name}/{number}")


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
        "final_states": None if episode.final_state is None else episode.final_state[None],
    }
    return {name: rows for name, rows in columns.items() if rows is not None}


def _info_columns(episode: Episode, names: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    steps = len(episode.states)
    for name in names:
        values = episode.infos.get(name)
        if values is not None and values.dtype.kind in "biuf" and values.ndim and values.size:
            if len(values) in (steps, steps + 1):
                yield f"infos/{name}", values[:steps]
            if len(values) == steps + 1:
                yield f"final_infos/{name}", values[steps:]


class _Writer:
    """The first episode sets the columns. Infos that a later one lacks are dropped from all."""

    def __init__(self, draft: Draft, stack: ExitStack, first: Episode) -> None:
        self.shapes = {name: rows.shape[1:] for name, rows in _columns(first).items()}
        self._infos = list(filter(_INFO_NAME.fullmatch, first.infos))[: limits.INFO_COLUMNS]
        self._info_shapes = {name: rows.shape[1:] for name, rows in _info_columns(first, self._infos)}
        self._writers = {name: _ColumnWriter(draft, name) for name in self.shapes | self._info_shapes}
        for writer in self._writers.values():
            stack.callback(writer.close)
        self._offered, self.size = dict[str, object](), 0

    def append(self, episode: Episode) -> None:
        columns, infos = _columns(episode), dict(_info_columns(episode, self._infos))
        if (found := {name: rows.shape[1:] for name, rows in columns.items()}) != self.shapes:
            raise InvalidInput(
                f"Episode {episode.number} has the shapes {found}, but the first {self.shapes}. "
                "Give every episode the same arrays."
            )
        if len(self._offered) <= 2 * limits.INFO_COLUMNS:
            self._offered.update(dict.fromkeys(episode.infos))
        for name, shape in list(self._info_shapes.items()):
            if name in infos and infos[name].shape[1:] == shape:
                columns[name] = infos[name]
            else:
                del self._info_shapes[name]
                self._writers[name].discard()
        for name, rows in columns.items():
            self._writers[name].append(rows)
            self.size += rows.nbytes

    def infos(self) -> list[str]:
        return [name for name in self._infos if f"infos/{name}" in self._info_shapes]

    def notes(self) -> list[str]:
        lost = ", ".join(name for name in self._offered if name not in self.infos())
        return [f"Infos that are not kept, since not every step has them as numbers: {lost:.300}."] * bool(
            lost
        )


def write_dataset(artifacts: Artifacts, source: Source) -> str:
    lengths, terminated, timed_out, returns, steps = [], [], [], [], 0
    with artifacts.draft() as draft:
        with ExitStack() as stack:
            writer = None
            for episode in source.episodes:
                writer = writer or _Writer(draft, stack, episode)
                writer.append(episode)
                lengths.append(len(episode.states))
                terminated.append(episode.terminated)
                timed_out.append(episode.timed_out)
                if episode.rewards is not None:
                    returns.append(float(episode.rewards.sum(dtype=np.float64)))
                limits.check_dataset(steps := steps + lengths[-1], writer.size)
        if not writer:
            raise InvalidInput("The dataset has no episodes.")
        draft.add_array("lengths", np.array(lengths, np.int64))
        draft.add_array("terminated", np.array(terminated, bool))
        draft.add_array("timed_out", np.array(timed_out, bool))
        draft.file("metadata.json").write_text(json.dumps(dict(source.metadata), sort_keys=True))
        info = DatasetInfo(
            episodes=len(lengths),
            steps=steps,
            terminated=sum(terminated),
            shortest=min(lengths),
            longest=max(lengths),
            state_shape=writer.shapes["states"],
            features=source.features,
            has_actions="actions" in writer.shapes,
            action_shape=writer.shapes.get("actions", ()),
            mean_return=sum(returns) / len(returns) if returns else None,
            lowest_return=min(returns, default=None),
            highest_return=max(returns, default=None),
            environment=source.environment,
            format=source.format,
            infos=tuple(writer.infos()),
            notes=(*source.notes, *writer.notes()),
        )
        return draft.commit(info)
