"""Local copies of immutable values, up to a size. The one unused for longest leaves first."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from keystate.storage.folder import FolderStore


class Cache:
    """For one process at a time. It is larger than `limit` only while the files in use are."""

    def __init__(self, root: Path, scratch: Path, limit: int) -> None:
        self._files, self._limit = FolderStore(root, scratch), limit
        self.scratch = self._files.scratch
        self._lock = threading.Lock()
        self._users: Counter[str] = Counter()
        earlier = sorted(self._files.listing("").items(), key=lambda item: item[1].written)
        self._sizes = {key: stat.size for key, stat in earlier}
        self._total = sum(self._sizes.values())

    def add(self, key: str, file: Path) -> None:
        with self._in_use(key):
            size = file.stat().st_size
            self._files.adopt(key, file)
            with self._lock:
                self._total += size - self._sizes.get(key, 0)
                self._sizes[key] = size

    @contextmanager
    def file(self, key: str, fetch: Callable[[Path], None]) -> Iterator[Path]:
        """`fetch` writes the value to a path, if it is not here."""
        with self._in_use(key):
            if not self._files.exists(key):
                with self.scratch() as folder:
                    fetch(folder / "value")
                    self.add(key, folder / "value")
            with self._files.local_file(key) as path:
                yield path

    @contextmanager
    def _in_use(self, key: str) -> Iterator[None]:
        with self._lock:
            self._users[key] += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= Counter([key])
                if key in self._sizes:
                    self._sizes[key] = self._sizes.pop(key)
                self._shrink()

    def _shrink(self) -> None:
        while self._total > self._limit:
            oldest = next((key for key in self._sizes if key not in self._users), None)
            if oldest is None:
                return
            self._files.delete(oldest)
            self._total -= self._sizes.pop(oldest)
