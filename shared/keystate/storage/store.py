"""The interface between keystate and wherever its bytes are kept."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol


class Store(Protocol):
    """Keys are paths with slashes. A write is atomic: a reader sees the old value or all of the new.

    There is no conditional write, since S3 clients lack one. Each mutable key has one writer instead.
    """

    def write(self, key: str, data: bytes) -> None: ...

    def adopt(self, key: str, file: Path) -> None:
        """Write the contents of a file in a `scratch` folder. The file may be gone afterwards."""

    def read(self, key: str) -> bytes | None: ...

    def exists(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """Does nothing if there is no such key."""

    def local_path(self, key: str) -> Path:
        """A file with the value of an immutable key, to read or memory-map."""

    def children(self, folder: str) -> list[str]:
        """The last part of each key directly in `folder`, sorted."""

    def scratch(self) -> AbstractContextManager[Path]:
        """An empty local folder, removed on exit."""
