"""The interface between keystate and wherever its bytes are kept."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from keystate.errors import NotFound


class Stat(NamedTuple):
    """`written` is in seconds since the epoch, by the store's own clock."""

    size: int
    written: float


class Store(Protocol):
    """Keys are paths with slashes. A write is atomic, and every read or listing that follows it sees it.

    There is no conditional write, since S3 clients lack one. Each mutable key has one writer instead.
    Any call raises `Unavailable` while the store cannot be reached.
    """

    def write(self, key: str, data: bytes) -> None: ...

    def adopt(self, key: str, file: Path) -> None:
        """Write a file in a `scratch` folder to an immutable key. The file may be gone afterwards."""

    def read(self, key: str) -> bytes | None: ...

    def exists(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """Does nothing if there is no such key."""

    def local_file(self, key: str) -> AbstractContextManager[Path]:
        """A file with the value of an immutable key. What opens, maps or links it may keep it afterwards."""

    def listing(self, folder: str) -> dict[str, Stat]:
        """Every key below `folder`, without that part, sorted."""

    def scratch(self) -> AbstractContextManager[Path]:
        """An empty folder on the file system of `local_file`, removed on exit."""


def missing(key: str) -> NotFound:
    return NotFound(f"{key} is no longer in the store. Import or compute again what it was part of.")
