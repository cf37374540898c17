"""The store on one machine: a folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from keystate.storage.store import Stat, missing


def _unless_absent(error: OSError) -> None:
    """Passing over an error would leave out answers, or names that keep data from being collected."""
    if not isinstance(error, FileNotFoundError):
        raise error


class FolderStore:
    """`scratch` must be on the same file system as `root`, so that a rename can commit a file."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._scratch = root, scratch

    def write(self, key: str, data: bytes) -> None:
        with self.scratch() as folder:
            (folder / "value").write_bytes(data)
            self.adopt(key, folder / "value")
        # The new name too must outlast a power cut, since people's answers are acknowledged on it.
        directory = os.open((self._root / key).parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

    def adopt(self, key: str, file: Path) -> None:
        # Otherwise a power cut could leave the new name on a file with no contents.
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
        (self._root / key).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self._root / key)

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    def exists(self, key: str) -> bool:
        return (self._root / key).is_file()

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    @contextmanager
    def local_file(self, key: str) -> Iterator[Path]:
        if not self.exists(key):
            raise missing(key)
        yield self._root / key

    def listing(self, folder: str) -> dict[str, Stat]:
        found, top = {}, str(self._root / folder)
        # Not pathlib, which takes several times as long over a survey's thousands of answers.
        for inner, _, names in os.walk(top, onerror=_unless_absent):
            # File managers leave hidden files in the folders that they show.
            for name in (name for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    status = os.stat(path := f"{inner}/{name}")  # noqa: PTH116
                    found[path[len(top) + 1 :]] = Stat(status.st_size, status.st_mtime)
        return dict(sorted(found.items()))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        self._scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)
