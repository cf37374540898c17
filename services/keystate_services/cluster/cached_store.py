"""A process's way to the cluster's store, through a cache in its home."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from keystate.cluster_settings import ClusterSettings
from keystate.home import Home
from keystate.storage.cache import Cache
from keystate.storage.s3 import S3Store


@contextmanager
def own_folder(settings: ClusterSettings) -> Iterator[Path]:
    """The first folder that no other process has, so that a restarted one finds its cache again."""
    for number in count():
        folder = Home(settings.home).private / f"cache-{number}"
        folder.mkdir(exist_ok=True)
        with (folder / "lock").open("a+b") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            shutil.rmtree(folder / "scratch", ignore_errors=True)
            yield folder
            return


def open_store(settings: ClusterSettings, folder: Path, scratch: Path, patience: float) -> S3Store:
    return S3Store(settings, Cache(folder / "files", scratch, int(settings.cache_gib * 2**30)), patience)
