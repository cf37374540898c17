"""Minari datasets, in HDF5, arrow or parquet storage.

`minari.load_dataset` makes the environment that the file names when its spaces are missing, and opens frames
as whatever they claim to be, so it runs code of the file's choosing. Only Minari's spaces are used here.
"""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from minari.dataset.minari_storage import is_image_space
from minari.serialization import deserialize_space, serialize_space

from keystate import limits
from keystate.core.progress import Progress
from keystate.episodes import Episode, Source, as_scalars
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.arrays import Column, Tree, open_arrays
from keystate.formats.datasets.minari_storage import arrow_episode
from keystate.formats.datasets.observations import Observer, space_of
from keystate.formats.datasets.steps import info_columns
from keystate.formats.frames import decoded
from keystate.formats.guards import reading
from keystate.simulation import catalogue
from keystate.simulation.flattening import Leaf, flatten_leaves, leaves_of
from keystate.specs.options import ImportOptions
from keystate.specs.results import Environment

HDF5_FILE = "main_data.hdf5"
# What an export passes on: the data's environment, and its credit.
KEPT = (
    "env_spec", "eval_env_spec", "requirements", "ref_min_score", "ref_max_score",
    "algorithm_name", "author", "author_email", "code_permalink", "description",
)  # fmt: skip
# Set by an export whose source did not have the state that follows each episode.
REPEATED = "last_observation_is_repeated"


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


def _unstated_space(node: Column | Tree) -> spaces.Space[Any]:
    if isinstance(node, Column):
        return space_of(node)
    if "_index_0" in node:
        return spaces.Tuple(_unstated_space(node[f"_index_{index}"]) for index in range(len(node)))
    return spaces.Dict({key: _unstated_space(child) for key, child in node.items()})


def _values(node: Any, leaf: Leaf) -> np.ndarray:
    """One leaf of a space, for all the steps of an episode."""
    path, space = leaf
    for key in path:
        node = node.get(f"_index_{key}", node.get(str(key))) if isinstance(key, int) else node[key]
    shape = space.shape or ()
    # The metadata cannot tell, since datasets from before Minari used JPEG do not say that they are without.
    if is_image_space(space) and node.shape[1:] not in (shape, (math.prod(shape),)):
        return decoded(node.fetch(0, len(node)), "JPEG")
    return np.asarray(node.read()).reshape(len(node), *shape)


def _episode(number: int, stored: Any, observer: Observer, action_space: spaces.Space[Any]) -> Episode:
    action_leaves = list(leaves_of(action_space))
    actions = [_values(stored["actions"], leaf) for leaf in action_leaves]
    lone = isinstance(action_space, spaces.Box | spaces.Discrete)
    return Episode.with_final_state(
        number,
        observer.states([_values(stored["observations"], leaf) for leaf in observer.leaves]),
        actions[0] if lone else flatten_leaves(action_leaves, actions),
        as_scalars(stored["rewards"].read()),
        terminated=bool(stored["terminations"].read()[-1:].any()),
        timed_out=bool(stored["truncations"].read()[-1:].any()),
        infos={name: column.read() for name, column in info_columns(stored).items()},
    )


def _stored_episodes(folder: Path, data_format: str, stack: ExitStack) -> Callable[[int], Any]:
    if data_format in ("arrow", "parquet"):
        return lambda number: arrow_episode(folder / str(number), data_format)
    if data_format != "hdf5":
        raise InvalidInput(f"Minari has no storage format {data_format!r:.40}. Check metadata.json.")
    if not (folder / HDF5_FILE).is_file():
        raise InvalidInput(f"The dataset's {HDF5_FILE} is missing. Copy or download it again.")
    tree = stack.enter_context(open_arrays(folder / HDF5_FILE))
    return lambda number: tree[f"episode_{number}"]


def _space(metadata: dict[str, Any], part: str, stored: Callable[[int], Any]) -> spaces.Space[Any]:
    text = metadata.get(f"{part}_space")
    space: spaces.Space[Any] = deserialize_space(text) if text else _unstated_space(stored(0)[f"{part}s"])
    return space


def read_minari(folder: Path, options: ImportOptions, stack: ExitStack, progress: Progress) -> Source:
    if (folder / "metadata.json").stat().st_size > limits.METADATA_BYTES:
        raise TooLarge(f"metadata.json takes at most {limits.METADATA_BYTES >> 20} MiB. Shorten it.")
    with reading("The dataset's metadata.json", folder):
        metadata = json.loads((folder / "metadata.json").read_bytes())
        count, steps = int(metadata["total_episodes"]), int(metadata["total_steps"])
        limits.check_dataset(max(count, steps), 0)
        if count < 1:
            raise InvalidInput("The dataset has no episodes.")
        stored = _stored_episodes(folder, metadata.get("data_format", "hdf5"), stack)
        observer = Observer(_space(metadata, "observation", stored), options.observations)
        actions, environment = _space(metadata, "action", stored), _environment(metadata, options.env)
        kept = {key: metadata[key] for key in KEPT if key in metadata and not (options.env and "env" in key)}
        kept |= {
            "observation_space": serialize_space(observer.space),
            "action_space": serialize_space(actions),
        }

    def episodes() -> Iterator[Episode]:
        found = 0
        for number in range(count):
            with reading(f"Episode {number} of the dataset", folder):
                episode = _episode(number, stored(number), observer, actions)
            found += len(episode.states)
            progress(number / count)
            yield replace(episode, final_state=None) if metadata.get(REPEATED) else episode
        if found < steps:
            raise InvalidInput(
                f"The dataset has {found:,} steps, but its metadata.json says {steps:,}, so part of it is "
                "missing. Copy or download it again."
            )

    return Source(episodes(), environment, observer.features, "Minari", observer.notes, kept)
