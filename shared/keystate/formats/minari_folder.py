"""Minari datasets, in HDF5, arrow or parquet storage.

`minari.load_dataset` makes the environment that the file names when its spaces are missing, and so runs
code of the file's choosing. This reader opens Minari's storage classes directly, which never do.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
from gymnasium import spaces
from minari.dataset._storages import get_minari_storage, get_storage_keys
from minari.dataset.minari_storage import MinariStorage
from minari.serialization import deserialize_space

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source, as_scalars, as_states
from keystate.errors import InvalidInput
from keystate.formats.guards import reading, self_contained_arrays
from keystate.simulation import catalogue
from keystate.simulation.flattening import feature_names, flatten_actions, flatten_rows
from keystate.specs.options import ImportOptions
from keystate.specs.results import Environment

HDF5_FILE = "main_data.hdf5"


def _environment(metadata: dict[str, Any], given: str | None) -> Environment | None:
    spec = json.loads(metadata.get("env_spec") or "{}")
    if given and given != spec.get("id"):
        return Environment(id=catalogue.current_id(given))
    if not spec.get("id"):
        return None
    limit = spec.get("max_episode_steps")
    return Environment(
        id=catalogue.current_id(str(spec["id"])),
        options_json=json.dumps(spec.get("kwargs") or {}, sort_keys=True),
        step_limit=limit if isinstance(limit, int) and 0 < limit <= limits.DATASET_STEPS else None,
        wrappers=tuple(str(wrapper["name"]) for wrapper in spec.get("additional_wrappers") or ()),
    )


def _space_of(node: h5py.Group | h5py.Dataset) -> spaces.Space[Any]:
    """Enough of a space to read the values back, for files that do not state theirs."""
    if isinstance(node, h5py.Dataset):
        return spaces.Box(0, 1, node.shape[1:], node.dtype)
    if "_index_0" in node:
        return spaces.Tuple(_space_of(node[f"_index_{index}"]) for index in range(len(node)))
    return spaces.Dict({key: _space_of(child) for key, child in node.items()})


def _storage(folder: Path, metadata: dict[str, Any]) -> MinariStorage:
    data_format = metadata.get("data_format", "hdf5")
    if data_format not in get_storage_keys():
        raise InvalidInput(f"Minari has no storage format {data_format!r:.40}. Check metadata.json.")
    stated = {part: metadata.get(f"{part}_space") for part in ("observation", "action")}
    found = {part: deserialize_space(text) for part, text in stated.items() if text}
    if data_format == "hdf5":
        if not (folder / HDF5_FILE).is_file():
            raise InvalidInput(f"The dataset's {HDF5_FILE} is missing. Copy or download it again.")
        with reading(HDF5_FILE, folder), h5py.File(folder / HDF5_FILE) as file:
            sizes: Counter[str] = Counter()
            for name, size in self_contained_arrays(file).items():
                sizes[name.partition("/")[0]] += size
            for number in range(len(file)):
                limits.check_episode(number, sizes[f"episode_{number}"])
            limits.check_dataset(metadata["total_steps"], sizes.total())
            found |= {part: _space_of(file[f"episode_0/{part}s"]) for part in stated.keys() - found.keys()}
    jpeg = bool(metadata.get("jpeg_encoding", True))
    return get_minari_storage(data_format)(folder, found["observation"], found["action"], jpeg_encoding=jpeg)


def _episode(storage: MinariStorage, stored: dict[str, Any]) -> Episode:
    observations = as_states(flatten_rows(storage.observation_space, stored["observations"]))
    actions = flatten_actions(storage.action_space, stored["actions"])
    if len(observations) != len(actions) + 1:
        raise InvalidInput(
            f"Episode {stored['id']} has {len(observations)} observations and {len(actions)} actions. "
            "Minari needs one observation more than actions: add the first or last one, whichever is missing."
        )
    return Episode(
        stored["id"],
        states=observations[:-1],
        actions=actions,
        rewards=as_scalars(stored["rewards"]),
        terminated=bool(stored["terminations"][-1:].any()),
        final_state=observations[-1],
    )


def _episodes(storage: MinariStorage, count: int, stated_steps: int, progress: Progress) -> Iterator[Episode]:
    stored, steps = iter(storage.get_episodes(range(count))), 0
    for number in range(count):
        with reading(f"Episode {number} of the dataset", storage.data_path):
            episode = _episode(storage, next(stored))
        steps += len(episode.states)
        progress(number / count)
        yield episode
    if steps < stated_steps:
        raise InvalidInput(
            f"The dataset has {steps:,} steps, but its metadata.json says {stated_steps:,}, so part of it "
            "is missing. Copy or download it again."
        )


def read_minari(folder: Path, options: ImportOptions, progress: Progress) -> Source:
    with reading("The dataset's metadata.json", folder):
        metadata = json.loads((folder / "metadata.json").read_bytes())
        count, steps = int(metadata["total_episodes"]), int(metadata["total_steps"])
        limits.check_dataset(max(count, steps), 0)
        if count < 1:
            raise InvalidInput("The dataset has no episodes.")
        storage = _storage(folder, metadata)
        environment = _environment(metadata, options.env)
    features = feature_names(storage.observation_space)
    return Source(_episodes(storage, count, steps, progress), environment, features)
