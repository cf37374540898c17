"""imitation's trajectories: its npz files, and the folders that it saves now. `infos` are pickles, unread."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source, as_states
from keystate.errors import InvalidInput
from keystate.formats.arrays import Tree, column_in
from keystate.formats.arrow import as_numpy
from keystate.formats.datasets.steps import flags, single_numbers
from keystate.formats.guards import reading


def _episode(
    number: int, observations: np.ndarray, actions: np.ndarray, rewards: np.ndarray | None, terminal: bool
) -> Episode:
    return Episode.with_final_state(number, as_states(observations), actions, rewards, terminated=terminal)


def read_imitation_npz(path: Path, tree: Tree, progress: Progress) -> Source:
    observations, actions, splits, terminal = (
        column_in(tree, key, path.name) for key in ("obs", "acts", "indices", "terminal")
    )
    rewards = column_in(tree, "rews", path.name) if "rews" in tree else None
    limits.check_dataset(max(map(len, (actions, splits, terminal))), 0)
    bounds = np.concatenate([[0], single_numbers(splits), [len(actions)]]).astype(np.int64)
    terminated, count = flags(terminal), len(bounds) - 1
    if (np.diff(bounds) < 0).any() or len(terminated) != count:
        raise InvalidInput(f"The `indices` of {path.name} do not split it into episodes. Save it again.")
    if len(observations) != len(actions) + count or (rewards is not None and len(rewards) != len(actions)):
        raise InvalidInput(
            f"{path.name} has {len(observations)} observations, {len(actions)} actions and "
            f"{len(rewards or ())} rewards in {count} episodes. Each episode needs one observation more."
        )

    def episodes() -> Iterator[Episode]:
        for number in range(count):
            progress(number / count)
            start, stop = bounds[number : number + 2].tolist()
            yield _episode(
                number,
                observations.read(start + number, stop + number + 1),
                actions.read(start, stop),
                None if rewards is None else rewards.read(start, stop),
                bool(terminated[number]),
            )

    return Source(episodes(), None, format="imitation")


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    import pyarrow as pa

    with reading(path.name, path.parent), pa.memory_map(str(path)) as file:
        for batch in pa.ipc.open_stream(file):
            if not {"obs", "acts", "terminal"} <= set(batch.schema.names):
                raise InvalidInput(f"{path.name} has no obs, acts and terminal. Save it with imitation.")
            batch.validate(full=True)
            for row in range(len(batch)):
                keys = (key for key in ("obs", "acts", "rews") if key in batch.schema.names)
                yield {key: as_numpy(batch[key][row].values) for key in keys} | {
                    "end": batch["terminal"][row].as_py()
                }


def read_imitation_folder(folder: Path, progress: Progress) -> Source:
    with reading("state.json", folder):
        names = [
            Path(each["filename"]).name
            for each in json.loads((folder / "state.json").read_bytes())["_data_files"]
        ]

    def episodes() -> Iterator[Episode]:
        number = 0
        for place, name in enumerate(names):
            progress(place / len(names))
            for row in _rows(folder / name):
                yield _episode(number, row["obs"], row["acts"], row.get("rews"), bool(row["end"]))
                number += 1

    return Source(episodes(), None, format="imitation")
