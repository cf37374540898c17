"""Immutable artifacts. Each is a JSON manifest that lists blobs, and both are stored under their digests."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from keystate.errors import InvalidInput, NotFound, NotPossible
from keystate.patience import patiently
from keystate.specs.base import DIGEST, Spec
from keystate.specs.jobs import canonical_json, digest_of
from keystate.specs.results import Info
from keystate.storage.holds import hold
from keystate.storage.store import Store

FORMAT_VERSION = 1
# How long a finished artifact waits for a collection to end, rather than be thrown away.
COLLECTION_SECONDS = 600
FILES_AT_ONCE = 4

T = TypeVar("T")
InfoT = TypeVar("InfoT", bound=Info)


class Manifest(Spec):
    format: int = FORMAT_VERSION
    kind: str
    info: dict[str, Any]
    blobs: dict[str, str]
    made_with: dict[str, str]


def key_for(folder: str, digest: str) -> str:
    if not DIGEST.fullmatch(digest):
        raise InvalidInput(f"{digest!r:.80} is not a digest: give sha256: and 64 hexadecimal digits.")
    return f"{folder}/{digest.removeprefix('sha256:')}"


def stored_record(data: bytes) -> dict[str, Any]:
    """The fields of a stored JSON record, unless a later release wrote it."""
    record: dict[str, Any] = json.loads(data)
    if record["format"] > FORMAT_VERSION:
        raise NotPossible(
            f"This data is in storage format {record['format']}, and this keystate reads formats up to "
            f"{FORMAT_VERSION}. Upgrade keystate."
        )
    return record


def _side_by_side(action: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """Hashing lets go of the interpreter, and storing mostly waits for a disk or for S3."""
    with ThreadPoolExecutor(FILES_AT_ONCE) as threads:
        return list(threads.map(action, *arguments))


def _file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"


class Draft:
    """An artifact in the making. Nothing reaches the store before `commit`."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._files: dict[str, Path] = {}
        self._stored: dict[str, str] = {}
        self._numbers = count()

    def file(self, name: str) -> Path:
        """Where to write the blob called `name`."""
        return self._files.setdefault(name, self._folder / str(next(self._numbers)))

    def discard(self, name: str) -> None:
        self._files.pop(name).unlink()

    def add_array(self, name: str, array: np.ndarray) -> None:
        with self.file(name).open("wb") as stream:
            np.save(stream, array, allow_pickle=False)

    def add_stored(self, blobs: Mapping[str, str]) -> None:
        self._stored.update(blobs)

    def commit(self, info: Info, made_with: Mapping[str, str] | None = None) -> str:
        return self.commit_fields(
            info.kind, info.model_dump(mode="json", exclude={"digest", "name"}), made_with
        )

    def commit_fields(self, kind: str, fields: dict[str, Any], made_with: Mapping[str, str] | None) -> str:
        """For what another release described, so that it keeps its digest."""
        files = list(self._files.values())
        digests = _side_by_side(_file_digest, files)
        blobs = self._stored | dict(zip(self._files, digests, strict=True))
        manifest = Manifest(kind=kind, info=fields, blobs=blobs, made_with=dict(made_with or {}))
        data = canonical_json(manifest.model_dump())
        patiently(partial(hold, self._store, [digest_of(data), *blobs.values()]), COLLECTION_SECONDS)
        distinct = dict(zip(digests, files, strict=True))
        _side_by_side(self._store_blob, distinct.keys(), distinct.values())
        self._store.write(key_for("manifests", digest_of(data)), data)
        return digest_of(data)

    def _store_blob(self, digest: str, file: Path) -> None:
        if not self._store.exists(key := key_for("blobs", digest)):
            self._store.adopt(key, file)


class Artifacts:
    def __init__(self, store: Store) -> None:
        self.store = store

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with self.store.scratch() as folder:
            yield Draft(self.store, folder)

    def manifest(self, digest: str, kind: type[Info]) -> Manifest:
        data = self.store.read(key_for("manifests", digest))
        if data is None:
            raise NotFound(f"No {kind.kind} with the digest {digest} is stored here.")
        manifest = Manifest(**stored_record(data))
        if manifest.kind != kind.kind:
            raise InvalidInput(f"{digest} is of the kind {manifest.kind}, where {kind.kind} is needed.")
        return manifest

    def has(self, digest: str) -> bool:
        """A model that was imported refers to a dataset and labels that may be only where it came from."""
        return self.store.exists(key_for("manifests", digest))

    def info(self, digest: str, kind: type[InfoT]) -> InfoT:
        return kind(**self.manifest(digest, kind).info, digest=digest)

    def file(self, blob: str) -> AbstractContextManager[Path]:
        return self.store.local_file(key_for("blobs", blob))

    def content(self, blob: str) -> bytes:
        with self.file(blob) as path:
            return path.read_bytes()

    def blob(self, digest: str, kind: type[Info], name: str) -> bytes:
        return self.content(self.manifest(digest, kind).blobs[name])

    def array(self, blob: str) -> np.ndarray:
        """Memory-mapped and read-only."""
        with self.file(blob) as path:
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))

    def arrays(self, digest: str, kind: type[Info]) -> dict[str, np.ndarray]:
        return {name: self.array(blob) for name, blob in self.manifest(digest, kind).blobs.items()}
