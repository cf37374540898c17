"""D4RL's HDF5 files: flat columns, with flags where episodes end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from keystate import limits
from keystate.core.progress import Progress
from keystate.core.segments import spans
from keystate.episodes import Episode, Source, as_scalars, as_states
from keystate.errors import InvalidInput
from keystate.formats.guards import reading, self_contained_arrays
from keystate.simulation import catalogue
from keystate.specs.options import ImportOptions
from keystate.specs.results import Environment
from keystate.values import check_numbers

COLUMNS = ("observations", "actions", "rewards", "terminals", "timeouts", "next_observations")
BLOCK_BYTES = 32 * 2**20


def episode_ends(flags: np.ndarray, step_limit: int | None) -> np.ndarray:
    """The row after each episode's last. Rows after the last flag are an episode too."""
    ends = np.union1d(np.flatnonzero(flags) + 1, [len(flags)])
    if step_limit is None:
        return ends
    starts = np.append(0, ends[:-1])
    cuts = (ends - starts - 1) // step_limit
    return np.union1d(ends, np.repeat(starts, cuts) + step_limit * spans(np.ones_like(cuts), cuts))


def _columns(file: h5py.File, name: str) -> dict[str, h5py.Dataset]:
    sizes = self_contained_arrays(file)
    if "observations" not in file:
        raise InvalidInput(
            f"{name} has no `observations`, so it is not a D4RL file; it holds {', '.join(list(file)[:6])}. "
            "For a Minari dataset, give its folder."
        )
    if "episode_terminals" in file:
        raise InvalidInput(f"{name} is a d3rlpy file. Rename its `episode_terminals` to D4RL's `timeouts`.")
    columns = {key: file[key] for key in COLUMNS if key in file}
    for key, column in columns.items():
        if not isinstance(column, h5py.Dataset) or not column.shape:
            raise InvalidInput(f"`{key}` in {name} must be one array, with a row for each step.")
        if len(column) != len(columns["observations"]):
            raise InvalidInput(
                f"{name} has {len(columns['observations'])} observations and {len(column)} {key}. "
                "Each step needs one of each."
            )
    if not len(columns["observations"]):
        raise InvalidInput(f"{name} has no steps.")
    limits.check_dataset(len(columns["observations"]), sum(sizes.values()))
    return columns


def _flags(columns: dict[str, h5py.Dataset], key: str) -> np.ndarray:
    if key not in columns:
        return np.zeros(len(columns["observations"]), bool)
    if columns[key].size != len(columns[key]):
        raise InvalidInput(f"`{key}` has the shape {columns[key].shape}. Each step needs a single flag.")
    flags = columns[key][()].ravel()
    check_numbers(flags, f"The {key}")
    for row in np.flatnonzero((flags != 0) & (flags != 1))[:1]:
        raise InvalidInput(f"`{key}` holds {flags[row]} at row {row}. A flag must be 0 or 1.")
    return np.asarray(flags, bool)


def _episodes(
    path: Path, columns: dict[str, h5py.Dataset], ends: np.ndarray, terminals: np.ndarray, progress: Progress
) -> Iterator[Episode]:
    stored = {key: column for key, column in columns.items() if key not in ("terminals", "timeouts")}
    row_bytes = max(1, sum(column.nbytes for column in stored.values()) // int(ends[-1]))
    block: dict[str, np.ndarray] = {}
    start = block_start = block_end = 0
    for number, end in enumerate(ends.tolist()):
        # Whole blocks, since a read costs as much as a thousand rows and may unpack a large chunk.
        if end > block_end:
            limits.check_episode(number, (end - start) * row_bytes)
            block_start, block_end = start, max(end, start + BLOCK_BYTES // row_bytes)
            with reading(path.name, path.parent):
                block = {key: column[block_start:block_end] for key, column in stored.items()}
            progress(start / ends[-1])
        rows = {key: values[start - block_start : end - block_start] for key, values in block.items()}
        yield Episode(
            number,
            states=as_states(rows["observations"]),
            actions=rows.get("actions"),
            rewards=as_scalars(rows["rewards"]) if "rewards" in rows else None,
            terminated=bool(terminals[end - 1]),
            final_state=as_states(rows["next_observations"])[-1] if "next_observations" in rows else None,
        )
        start = end


@contextmanager
def read_d4rl(path: Path, options: ImportOptions, progress: Progress) -> Iterator[Source]:
    with reading(path.name, path.parent):
        file = h5py.File(path)
    with file:
        with reading(path.name, path.parent):
            columns = _columns(file, path.name)
            terminals, timeouts = _flags(columns, "terminals"), _flags(columns, "timeouts")
        if options.env:
            env_id: str | None = catalogue.current_id(options.env)
        else:
            env_id = catalogue.id_from_file_name(path.name, columns["observations"].shape[1:])
        step_limit = options.episode_steps or (catalogue.step_limit(env_id) if env_id else None)
        ends = episode_ends(terminals | timeouts, None if "timeouts" in columns else step_limit)
        longest = np.diff(ends, prepend=0).max()
        if "timeouts" not in columns and step_limit is None and longest > catalogue.LOCOMOTION_STEPS:
            raise InvalidInput(
                f"{path.name} has no `timeouts`, and {longest:,} rows in a row with no terminal, which "
                "may be several episodes. Give --env, or the step limit as --episode-steps."
            )
        environment = Environment(id=env_id, step_limit=options.episode_steps) if env_id else None
        yield Source(_episodes(path, columns, ends, terminals, progress), environment)
