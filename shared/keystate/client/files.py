"""The user's files: reading them, and writing results whole or not at all."""

import os
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from keystate import limits
from keystate.errors import InvalidInput, NotFound, NotPossible
from keystate.v1.preferences_pb2 import UploadChunk
from keystate.wire import CHUNK_BYTES


def existing_file(source: str | Path, what: str) -> Path:
    path = Path(source).expanduser()
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder. Give {what}.")
    if not path.exists():
        raise NotFound(f"There is no file {path}. Give the path of {what}.")
    return path


def upload_chunks(files: dict[str, Path], progress: Callable[[float], None]) -> Iterator[UploadChunk]:
    total, sent = sum(file.stat().st_size for file in files.values()), 0
    limits.check_upload(len(files), total)
    for name, file in files.items():
        # A file's name need not be valid text, and a message's must.
        path = name.encode(errors="replace").decode()
        try:
            with file.open("rb") as stream:
                yield UploadChunk(path=path)
                while data := stream.read(CHUNK_BYTES):
                    yield UploadChunk(path=path, data=data)
                    sent += len(data)
                    progress(sent / max(total, sent))
        except OSError as error:
            raise NotPossible(f"Cannot read {file}: {error.strerror}.") from None
    yield UploadChunk(path=path, last=True)


def read_array(source: str | Path, what: str) -> np.ndarray:
    path = existing_file(source, f"a .npy file of {what}")
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError) as error:
        raise InvalidInput(
            f"{path} is cut off, or is not a .npy array of numbers ({error}). Save it again."
        ) from None


def read_ranking(source: Path) -> np.ndarray:
    """A .npy array, or the importance in a file that `keystate score` wrote."""
    if source.suffix.lower() != ".npz":
        return read_array(source, "scores")
    try:
        with existing_file(source, "a file of scores").open("rb") as stream, NpzFile(stream) as arrays:
            return np.asarray(arrays[arrays.files[0] if len(arrays) == 1 else "importance"])
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error):
        raise InvalidInput(
            f"{source} is cut off, or has no array called importance. Save the scores as a .npy file."
        ) from None


def check_writable(path: Path, *, folder: bool) -> None:
    """Find out before the work, not after it, that its result cannot go to `path`."""
    if path.exists() and path.is_dir() != folder:
        raise InvalidInput(f"{path} is {'a file' if folder else 'a folder'} already. Give another path.")
    places = [path, *path.absolute().parents] if folder else path.absolute().parents
    nearest = next(place for place in places if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InvalidInput(f"Cannot write {path}: {nearest} is not a folder that you can write to.")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not an ordinary file. Give another path.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".keystate-{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_folder(folder: Path, files: Mapping[str, bytes]) -> Path:
    with ExitStack() as stack:
        for name, data in files.items():
            # The names come from the server, which must not choose the folder.
            stack.enter_context(replacing(folder / Path(name).name)).write(data)
    return folder
