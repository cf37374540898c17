"""Flat columns with flags where episodes end: D4RL's files, d3rlpy's first format, and plain npz."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from keystate import limits
from keystate.core.progress import Progress
from keystate.core.segments import spans
from keystate.episodes import Episode, Source, as_scalars
from keystate.errors import InvalidInput
from keystate.formats import arrays
from keystate.formats.arrays import Column, Tree, columns_of
from keystate.formats.datasets import steps
from keystate.formats.datasets.observations import Observer
from keystate.simulation import catalogue
from keystate.specs.options import ImportOptions
from keystate.specs.results import Environment
from keystate.wording import counted

_MARK_EVERY_END = {"timeouts", "episode_starts", "episode_ids"}


def episode_ends(flags: np.ndarray, step_limit: int | None) -> np.ndarray:
    """The row after each episode's last. Rows after the last flag are an episode too."""
    ends = np.union1d(np.flatnonzero(flags) + 1, [len(flags)])
    if step_limit is None:
        return ends
    starts = np.append(0, ends[:-1])
    cuts = (ends - starts - 1) // step_limit
    return np.union1d(ends, np.repeat(starts, cuts) + step_limit * spans(np.ones_like(cuts), cuts))


def _jumps(states: Column, following: Column) -> np.ndarray:
    """The rows whose next observation is not the next row's, as where `qlearning_dataset` dropped one."""
    found, before = [], None
    rows = max(1, arrays.BLOCK_BYTES // 4 // max(1, states.row_bytes))
    for start in range(0, len(states), rows):
        now, after = (np.asarray(each.read(start, start + rows), np.float32) for each in (states, following))
        expected = np.concatenate([now[:1] if before is None else before, after[:-1]])
        found.append((now != expected).reshape(len(now), -1).any(axis=1))
        before = after[-1:]
    return np.roll(np.concatenate(found), -1)


class _Ends:
    """Where episodes end, and how."""

    def __init__(self, found: Mapping[str, Any], observer: Observer, count: int) -> None:
        def flags(role: str) -> np.ndarray:
            return steps.flags(found[role]) if role in found else np.zeros(count, bool)

        dones, self.timeouts = flags("dones"), flags("timeouts")
        self.terminals = flags("terminals") if "terminals" in found else dones & ~self.timeouts
        # d3rlpy's `terminals` can be set on two rows in a row, and only the second is an end.
        self.complete = {"terminals", "dones"} <= set(found)
        d3rlpy = self.complete and found["dones"].name == "episode_terminals"
        self.flags = dones if d3rlpy else dones | self.terminals | self.timeouts
        self.flags[:-1] |= flags("episode_starts")[1:]
        if "episode_ids" in found:
            self.flags[:-1] |= np.diff(steps.single_numbers(found["episode_ids"])) != 0
        self.complete |= bool(_MARK_EVERY_END & set(found))
        self.notes: list[str] = []
        self._jumped = False
        if not self.complete and "next_observations" in found:
            observer.read(found["next_observations"], lambda column: column.read(0, 1))
            self._add_jumps(*(observer.parts(found[role]) for role in ("observations", "next_observations")))

    def _add_jumps(self, states: list[Column], following: list[Column]) -> None:
        jumps = np.logical_or.reduce(list(map(_jumps, states, following))) & ~self.flags
        if 2 * jumps.sum() > (~self.flags).sum():
            self.notes.append("Most next observations are not the next row's. Are the rows in order?")
        elif jumps.any():
            self.flags, self._jumped = self.flags | jumps, True
            episodes = counted(int(jumps.sum()), "episode")
            self.notes.append(f"Ended {episodes} where the next observation is not the next row's.")

    def rows(self, step_limit: int | None, name: str) -> np.ndarray:
        ends = episode_ends(self.flags, None if self.complete else step_limit)
        longest = np.diff(ends, prepend=0).max()
        if not (self.complete or self._jumped or step_limit) and longest > catalogue.LOCOMOTION_STEPS:
            raise InvalidInput(
                f"{name} has no `timeouts`, and {longest:,} rows in a row with no terminal, which "
                "may be several episodes. Give --env, or the step limit as --episode-steps."
            )
        if len(cut := ends[:-1][~self.flags[ends[:-1] - 1]]):
            self.timeouts[cut - 1] = True
            self.notes.append(f"Ended {counted(len(cut), 'episode')} at the limit of {step_limit:,} steps.")
        return ends


def _episodes(
    found: Mapping[str, Any], observer: Observer, ends: np.ndarray, how: _Ends, progress: Progress
) -> Iterator[Episode]:
    infos = {name: column for name, column in steps.info_columns(found).items() if len(column) == ends[-1]}
    others = {role: found[role] for role in ("actions", "rewards") if role in found}
    row_bytes = max(1, sum(column.row_bytes for _, column in columns_of(found)))
    done = 0
    while done < len(ends):
        # Many episodes at once, since a read costs as much as a thousand rows and may unpack a large chunk.
        first = int(ends[done - 1]) if done else 0
        stops = ends[done : max(done + 1, np.searchsorted(ends, first + arrays.BLOCK_BYTES // row_bytes))]

        def rows(column: Column, first: int = first, last: int = int(stops[-1])) -> np.ndarray:
            return column.read(first, last)

        progress(first / ends[-1])
        states, following = observer.read(found["observations"], rows), found.get("next_observations")
        finals = None if following is None else observer.read(following, rows)[stops - first - 1]
        block, extras = ({key: rows(column) for key, column in each.items()} for each in (others, infos))
        start = 0
        for place, stop in enumerate((stops - first).tolist()):
            yield Episode(
                done + place,
                states=states[start:stop],
                actions=block["actions"][start:stop] if "actions" in block else None,
                rewards=as_scalars(block["rewards"][start:stop]) if "rewards" in block else None,
                terminated=bool(how.terminals[first + stop - 1]),
                timed_out=bool(how.timeouts[first + stop - 1]),
                final_state=None if finals is None else finals[place],
                infos={name: values[start:stop] for name, values in extras.items()},
            )
            start = stop
        done += len(stops)


def _environment_id(tree: Tree, path: Path, shape: tuple[int, ...], given: str | None) -> str | None:
    stated = dict(columns_of(tree)).get("metadata/env_id")
    if not given and stated and stated.dtype.kind == "S" and 0 < stated.nbytes <= 128:
        given = stated.read().flat[0].decode(errors="replace")
    return catalogue.current_id(given) if given else catalogue.id_from_file_name(path.name, shape)


def read_flat(path: Path, tree: Tree, options: ImportOptions, progress: Progress) -> Source:
    found, unused = steps.by_role(tree, path.name)
    observer = Observer.of_columns(found["observations"], options.observations)
    first = observer.parts(found["observations"])[0]
    limits.check_dataset(len(first), 0)
    steps.check_rows(found, len(first), path.name)
    if not len(first):
        raise InvalidInput(f"{path.name} has no steps.")
    if len(first.shape) > 2 and first.dtype != np.uint8 and set(found) <= {"observations", "actions"}:
        raise InvalidInput(
            f"The observations have the shape {first.shape}, which may be a row for each episode or for each "
            "step. Put the steps one after another, with `terminals` or `timeouts` where episodes end."
        )
    env_id = _environment_id(tree, path, first.shape[1:], options.env)
    how = _Ends(found, observer, len(first))
    ends = how.rows(options.episode_steps or (catalogue.step_limit(env_id) if env_id else None), path.name)
    d3rlpy = "episode_terminals" in tree
    return Source(
        _episodes(found, observer, ends, how, progress),
        Environment(id=env_id, step_limit=options.episode_steps) if env_id else None,
        observer.features,
        format="d3rlpy" if d3rlpy else "npz" if path.suffix.lower() == ".npz" else "D4RL",
        notes=[*observer.notes, *how.notes, *steps.not_read(() if d3rlpy else unused)],
        metadata=observer.layout(),
    )
