"""Exports on the user's disk. They appear whole or not at all, and never take another file's place."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from keystate.client.files import check_writable
from keystate.errors import InvalidInput, KeystateError
from keystate.specs.results import ExportFormat
from keystate.v1.common_pb2 import FilePiece

_MINARI_FILES = ("data/main_data.hdf5", "data/metadata.json")
_OTHER_SUFFIXES = (".npz", ".npy", ".csv", ".json", ".pkl", ".zip", ".gz", ".parquet", ".arrow", ".xlsx")


def new_path(out: str | Path, *, folder: bool = False) -> Path:
    """It may be the very file that was imported, with things in it that keystate does not keep."""
    path = Path(out).expanduser().resolve()
    if path.exists() and not (folder and path.is_dir() and not any(path.iterdir())):
        raise InvalidInput(f"{path} exists already, and an export replaces nothing. Give another path.")
    check_writable(path, folder=folder)
    return path


def export_format(out: str | Path) -> ExportFormat:
    suffix = Path(out).suffix.lower()
    if suffix in _OTHER_SUFFIXES:
        raise InvalidInput(
            f"Datasets are not exported as {suffix}. Give a .hdf5 file, or a folder for Minari."
        )
    return "d4rl" if suffix in (".hdf5", ".h5") else "minari"


def minari_id(folder: Path) -> str:
    """The id that Minari finds the folder by, if that lies among its datasets."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari/datasets").resolve()
    parts = folder.relative_to(root).parts if root in folder.parents else (folder.name,)
    name = "/".join(re.sub(r"[^-\w]", "_", part, flags=re.ASCII) for part in parts)[-200:].lstrip("/")
    return name if re.search(r"[^/]-v\d+$", name) else f"{name}-v0"


@contextmanager
def _appearing(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name(f".keystate-{uuid.uuid4().hex}")).mkdir()
    try:
        # Two deep, so that Minari does not list what a killed export leaves.
        yield draft / ".unfinished"
        new_path(path, folder=(draft / ".unfinished").is_dir())
        (draft / ".unfinished").replace(path)
    finally:
        shutil.rmtree(draft)


def _write(pieces: Iterable[FilePiece], path: Path, on_bytes: Callable[[int], None]) -> None:
    with path.open("wb") as stream:
        for piece in pieces:
            stream.write(piece.data)
            on_bytes(stream.tell())


def write_file(
    pieces: Iterable[FilePiece], path: Path, on_bytes: Callable[[int], None] = lambda size: None
) -> Path:
    with _appearing(path) as draft:
        _write(pieces, draft, on_bytes)
    return path


def write_minari_folder(pieces: Iterable[FilePiece], folder: Path, on_bytes: Callable[[int], None]) -> Path:
    with _appearing(folder) as draft:
        (draft / "data").mkdir(parents=True)
        for name, parts in groupby(pieces, lambda piece: piece.path):
            if name not in _MINARI_FILES:
                raise KeystateError(f"The server sent {name!r:.80}, which is no part of a Minari dataset.")
            _write(parts, draft / name, on_bytes)
    return folder
