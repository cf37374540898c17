"""What to upload for a dataset or for labels, by their paths within the upload."""

import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from keystate import limits
from keystate.client.files import existing_file
from keystate.client.minari_ids import is_minari_id, minari_folder
from keystate.errors import InvalidInput, TooLarge
from keystate.formats.labels.published_files import find_published, published_arrays
from keystate.formats.layouts import is_shard, replay_checkpoints
from keystate.values import as_array

Arrays: TypeAlias = Mapping[str, Any]
DatasetSource: TypeAlias = str | Path | Arrays | Iterable[Any]

# Atari files have their game's name only in a folder above them, as in Pong/1/replay_logs.
NAMING_FOLDERS = 3
# Of the episodes of Minari, d3rlpy and imitation.
_ATTRIBUTES = (
    "observations", "actions", "rewards", "terminations", "truncations", "terminated", "infos",
    "obs", "acts", "rews", "terminal",
)  # fmt: skip


def _leaves(node: Any, name: str, *, optional: bool = False) -> Iterator[tuple[str, np.ndarray]]:
    if name.count("/") > limits.SPACE_DEPTH:
        raise TooLarge(f"Arrays can nest {limits.SPACE_DEPTH} deep at most. Flatten them.")
    if isinstance(node, Mapping):
        for key, child in node.items():
            if child is not None:
                yield from _leaves(child, f"{name}{key}/", optional=optional or key in ("infos", "metadata"))
    elif (values := as_array(node, f"The rows of `{name[:-1]}`")).dtype.kind != "O":
        yield name[:-1], values
    elif not optional:
        raise InvalidInput(f"`{name[:-1]}` is not an array of numbers. Give one, or a dict of them.")


def _episode_leaves(episodes: Iterable[Any]) -> Iterator[tuple[str, np.ndarray]]:
    for number, episode in enumerate(episodes):
        arrays = (
            episode
            if isinstance(episode, Mapping)
            else {key: getattr(episode, key, None) for key in _ATTRIBUTES}
        )
        leaves = list(_leaves(arrays, f"episode_{number}/"))
        if not leaves:
            raise InvalidInput(
                f"Episode {number} has no observations. Give a dict of arrays for each episode."
            )
        yield from ((name, np.atleast_1d(values)) for name, values in leaves)


@contextmanager
def saved(arrays: Iterable[tuple[str, np.ndarray]], name: str) -> Iterator[dict[str, Path]]:
    """As an npz file, one array at a time. It has no dates, so that the same arrays are one upload."""
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(path := Path(folder) / name, "w") as archive:
            for key, values in arrays:
                with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as stream:
                    # An array that lies column by column could only be read whole.
                    ordered = np.ascontiguousarray(values) if np.isfortran(values) else values
                    np.lib.format.write_array(stream, ordered, allow_pickle=False)
        yield {name: path}


def _with_folders(files: Iterable[Path]) -> dict[str, Path]:
    # Not resolved, since a link may lead to a cache where files have other names.
    places = {file: Path(os.path.normpath(file.absolute())).parts[1:] for file in sorted(files)}
    return {"/".join(parts[-NAMING_FOLDERS - 1 :]): file for file, parts in places.items()}


def _atari_files(folder: Path, depth: int) -> list[Path]:
    """Those in the folder, or else in the only folder within it."""
    inside = list(folder.glob("[!.]*"))
    files, below = [each for each in inside if each.is_file()], [each for each in inside if each.is_dir()]
    replay = [file for checkpoint in replay_checkpoints(files).values() for file in checkpoint.values()]
    found = replay or list(filter(is_shard, files))
    return _atari_files(below[0], depth - 1) if not found and depth and len(below) == 1 else found


def _folder_files(path: Path) -> dict[str, Path]:
    """Only what the format's own tools write: the folder may hold other things of the user's."""
    for folder in (path / "data", path):
        if (folder / "metadata.json").is_file():
            patterns = ["metadata.json", "main_data.hdf5", "[0-9]*/[!.]*"]
        elif (folder / "state.json").is_file():
            patterns = ["state.json", "*.arrow"]
        else:
            continue
        files = sorted(file for pattern in patterns for file in folder.glob(pattern))
        return {file.relative_to(folder).as_posix(): file for file in files if file.is_file()}
    if found := _atari_files(path, NAMING_FOLDERS):
        return _with_folders(found)
    raise InvalidInput(
        f"{path} is not a Minari dataset, with a data/metadata.json, nor a folder of imitation, DQN Replay "
        "or RL Unplugged files. Give the dataset's own folder, or its file."
    )


def dataset_files(source: str | Path) -> dict[str, Path]:
    path = Path(source).expanduser()
    if not path.exists() and is_minari_id(str(source)):
        path = minari_folder(str(source))
    if path.name in ("main_data.hdf5", "metadata.json") and path.with_name("metadata.json").is_file():
        path = path.parent
    if (path.name == "state.json" or path.suffix == ".arrow") and path.with_name("state.json").is_file():
        path = path.parent
    if path.is_dir():
        return _folder_files(path)
    existing_file(path, "a dataset's file or folder, or a Minari id")
    for number in replay_checkpoints([path]):
        return _with_folders(replay_checkpoints([*path.parent.glob("[!.]*"), path])[number].values())
    return _with_folders([path]) if is_shard(path) else {path.name: path}


@contextmanager
def dataset_upload(source: DatasetSource) -> Iterator[dict[str, Path]]:
    if isinstance(source, str | Path):
        yield dataset_files(source)
        return
    if not isinstance(source, Iterable) or isinstance(source, np.ndarray | bytes):
        raise InvalidInput(
            'Give a path, a dict of arrays such as {"observations": ...}, or a list of episodes.'
        )
    with saved(
        _leaves(source, "") if isinstance(source, Mapping) else _episode_leaves(source), "arrays.npz"
    ) as files:
        yield files


@contextmanager
def labels_upload(source: str | Path) -> Iterator[dict[str, Path]]:
    """Pickles are read here, so that no server ever opens one."""
    path = Path(source).expanduser()
    if not path.is_dir():
        existing_file(path, "a label sheet, or of published labels")
    if published := find_published(path):
        with saved(published_arrays(published).items(), "labels.npz") as files:
            yield files
    else:
        yield {path.name: path}
