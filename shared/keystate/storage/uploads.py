"""Uploads: a user's files, as they were sent."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path, PurePosixPath

from keystate import limits
from keystate.errors import InvalidInput
from keystate.specs.results import UploadInfo
from keystate.storage.artifacts import Artifacts


def _check_path(path: str) -> None:
    parts = path.split("/")
    if (
        len(parts) > 8
        or "\0" in path
        or any(part in ("", ".", "..") or len(part.encode()) > 255 for part in parts)
    ):
        raise InvalidInput(f"{path!r:.80} is not a plain relative path within the upload.")


def write_upload(artifacts: Artifacts, chunks: Iterable[tuple[str, bytes]]) -> str:
    paths: set[str] = set()
    size = 0
    with artifacts.draft() as draft:
        for path, pieces in groupby(chunks, key=lambda chunk: chunk[0]):
            _check_path(path)
            if path in paths:
                raise InvalidInput(f"{path!r:.80} was sent twice. Send each file's chunks together.")
            paths.add(path)
            with draft.file(path).open("wb") as stream:
                for _, data in pieces:
                    size += len(data)
                    limits.check_upload(len(paths), size)
                    stream.write(data)
        if not paths or any(str(parent) in paths for path in paths for parent in PurePosixPath(path).parents):
            raise InvalidInput("An upload needs at least one file, and no file can be another's folder.")
        return draft.commit(UploadInfo(files=len(paths)))


@contextmanager
def unpacked(artifacts: Artifacts, digest: str) -> Iterator[Path]:
    """A folder with the upload's files under their own names, to be read only."""
    with artifacts.store.scratch() as folder:
        for path, blob in artifacts.manifest(digest, UploadInfo).blobs.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            # A hard link, which still holds if a cache lets go of the file to make room for the next.
            with artifacts.file(blob) as file:
                (folder / path).hardlink_to(file)
        yield folder


@contextmanager
def only_file(artifacts: Artifacts, digest: str) -> Iterator[Path]:
    with unpacked(artifacts, digest) as folder:
        yield next(path for path in folder.rglob("*") if path.is_file())


def check_one_file(artifacts: Artifacts, digest: str, what: str) -> None:
    if artifacts.info(digest, UploadInfo).files != 1:
        raise InvalidInput(f"{what} is one file, and this upload has several.")
