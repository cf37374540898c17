"""A dataset as one HDF5 file with D4RL's columns."""

from pathlib import Path

import h5py
import numpy as np

from keystate.core.progress import Progress
from keystate.formats.exports.blocks import Block, Export


def _columns(block: Block, *, following: bool) -> dict[str, np.ndarray]:
    columns, last = dict(block.columns), np.cumsum(block.lengths) - 1
    columns["observations"] = states = columns.pop("states")
    # Never both, which d3rlpy refuses.
    for name, flags in (("terminals", block.terminated), ("timeouts", ~block.terminated)):
        columns[name] = np.zeros(len(states), bool)
        columns[name][last] = flags
    if following:
        columns["next_observations"] = np.roll(states, -1, axis=0)
        columns["next_observations"][last] = block.finals["states"]
    return columns


def write_d4rl(export: Export, path: Path, progress: Progress) -> list[str]:
    """Returns what the user should know of it."""
    dataset, start = export.dataset, 0
    following = dataset.has("final_states") and not dataset.has_images
    with h5py.File(path, "w") as file:
        if dataset.info.env_id:
            file["metadata/env_id"] = np.bytes_(dataset.info.env_id.encode())
        for block in export.blocks(progress):
            for name, values in _columns(block, following=following).items():
                column = file.require_dataset(name, (export.steps, *values.shape[1:]), values.dtype)
                column[start : start + len(values)] = values
            start += int(block.lengths.sum())
    note = "There are no next_observations, which would store each frame twice. Minari keeps the last ones."
    return [note] * (dataset.has("final_states") and not following)
