"""The store on one machine: a folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class FolderStore:
    """`scratch` must be on the same file system as `root`, so that a rename can commit a file."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._scratch = root, scratch

    def write(self, key: str, data: bytes) -> None:
        with self.scratch() as folder:
            (folder / "value").write_bytes(data)
            self.adopt(key, folder / "value")

    def adopt(self, key: str, file: Path) -> None:
        # Otherwise a power cut could leave the new name on a file with no contents.
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
        self.local_path(key).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self.local_path(key))

    def read(self, key: str) -> bytes | None:
        try:
            return self.local_path(key).read_bytes()
        except FileNotFoundError:
            return None

    def exists(self, key: str) -> bool:
        return self.local_path(key).is_file()

    def delete(self, key: str) -> None:
        self.local_path(key).unlink(missing_ok=True)

    def local_path(self, key: str) -> Path:
        return self._root / key

    def children(self, folder: str) -> list[str]:
        return sorted(path.name for path in self.local_path(folder).glob("*") if path.is_file())

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        self._scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)
