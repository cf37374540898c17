"""A dataset in Minari's HDF5 storage, with no JPEG."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import minari
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from minari.serialization import deserialize_space, serialize_space

from keystate.core.progress import Progress
from keystate.formats.arrays import columns_of
from keystate.formats.datasets.minari_folder import REPEATED
from keystate.formats.datasets.observations import any_values
from keystate.formats.exports.blocks import Block, Export
from keystate.formats.hdf5_rows import open_hdf5
from keystate.simulation import arcade
from keystate.simulation.flattening import unflatten_rows
from keystate.specs.results import Environment

Space = spaces.Space[Any]


def _env_spec(environment: Environment) -> str:
    """The entry point is that of the environment as it is registered here, if it is."""
    known = gym.registry[environment.id] if arcade.is_registered(environment.id) else EnvSpec(environment.id)
    spec = {
        "id": environment.id,
        "entry_point": known.entry_point if isinstance(known.entry_point, str) else None,
        "max_episode_steps": environment.step_limit or known.max_episode_steps,
        "kwargs": known.kwargs | json.loads(environment.options_json),
        "additional_wrappers": [],
    }
    return json.dumps(spec, default=str)


def _action_space(export: Export) -> Space:
    shape, dtype = export.dataset.info.action_shape, export.stored["actions"]
    if shape or dtype.kind not in "iu":
        return any_values(shape, dtype)
    actions = export.dataset.read("actions", dtype=dtype)
    start = min(0, int(actions.min()))
    return spaces.Discrete(int(actions.max()) + 1 - start, start=start)


def _nested(values: Any) -> Any:
    """Minari stores a tuple as a group."""
    if isinstance(values, tuple):
        values = {f"_index_{index}": part for index, part in enumerate(values)}
    return {key: _nested(part) for key, part in values.items()} if isinstance(values, dict) else values


def _restored(space: Space, rows: np.ndarray) -> Any:
    lone = isinstance(space, spaces.Box)
    return rows.reshape(len(rows), *space.shape or ()) if lone else _nested(unflatten_rows(space, rows))


def _episodes(block: Block, observations: Space, actions: Space) -> Iterator[dict[str, np.ndarray]]:
    start = 0
    for place, length in enumerate(block.lengths.tolist()):
        arrays = {name: values[start : start + length] for name, values in block.columns.items()}
        arrays |= {
            name: np.concatenate([arrays[name], finals[[place]]]) for name, finals in block.finals.items()
        }
        arrays["observations"] = _restored(observations, arrays.pop("states"))
        if not isinstance(actions, spaces.Discrete):
            arrays["actions"] = _restored(actions, arrays["actions"])
        last = np.arange(length) == length - 1
        arrays |= {
            "terminations": last & block.terminated[place],
            "truncations": last & block.truncated[place],
        }
        yield dict(columns_of(arrays))
        start += length


def _add_array(group: h5py.Group, name: str, values: np.ndarray) -> None:
    """Through the low-level objects, which cost a fraction as much."""
    parent, _, key = name.rpartition("/")
    place = (group.require_group(parent) if parent else group).id
    kind, shape = h5py.h5t.py_create(values.dtype, logical=True), h5py.h5s.create_simple(values.shape)
    h5py.h5d.create(place, key.encode(), kind, shape).write(
        h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(values)
    )


def _metadata(export: Export, dataset_id: str) -> dict[str, Any]:
    dataset, info = export.dataset, export.dataset.info
    metadata = dataset.metadata()
    if info.environment and "env_spec" not in metadata:
        metadata["env_spec"] = _env_spec(info.environment)
    if "observation_space" not in metadata:
        metadata["observation_space"] = serialize_space(any_values(info.state_shape, export.stored["states"]))
    if "action_space" not in metadata:
        metadata["action_space"] = serialize_space(_action_space(export))
    return metadata | {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "data_format": "hdf5",
        "jpeg_encoding": False,
        "total_episodes": len(export.pieces),
        "total_steps": export.steps,
        REPEATED: not dataset.has("final_states"),
    }


def write_minari(export: Export, data: Path, about: Path, dataset_id: str, progress: Progress) -> list[str]:
    """Writes what Minari calls `HDF5_FILE` to `data`, and its metadata to `about`. Returns notes."""
    metadata, number = _metadata(export, dataset_id), 0
    observations, actions = (
        deserialize_space(metadata[f"{part}_space"]) for part in ("observation", "action")
    )
    with open_hdf5(data, "w") as file:
        for block in export.blocks(progress):
            for arrays in _episodes(block, observations, actions):
                group = file.create_group(f"episode_{number}")
                group.attrs.update(id=number, total_steps=len(arrays["rewards"]))
                for name, values in arrays.items():
                    _add_array(group, name, values)
                number += 1
    about.write_text(json.dumps(metadata | {"dataset_size": round(data.stat().st_size / 1e6, 1)}))
    note = "The dataset has no state after each episode's last step, so the last one stands in for it."
    return [note] * metadata[REPEATED]
