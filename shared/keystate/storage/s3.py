"""The store of a cluster: a bucket in MinIO, or in any other S3."""

import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

import urllib3
from minio import Minio
from minio.error import InvalidResponseError, S3Error, ServerError

from keystate.cluster_settings import ClusterSettings
from keystate.errors import NotFound, NotPossible, Unavailable
from keystate.patience import patiently
from keystate.storage.cache import Cache
from keystate.storage.store import Stat, missing

T = TypeVar("T")

TIMEOUT = urllib3.Timeout(connect=5, read=30)
CONNECTIONS = 32
PART_BYTES = 32 * 2**20


class S3Store:
    """Each call waits up to `patience` seconds for a store that is away."""

    def __init__(self, settings: ClusterSettings, cache: Cache, patience: float) -> None:
        self._url, self._cache, self._patience = settings.s3_url, cache, patience
        self._bucket, _, folder = (self._url.path or "").strip("/").partition("/")
        self._prefix = folder and f"{folder}/"
        self._client = Minio(
            f"{self._url.host}:{self._url.port}",
            settings.s3_access_key.get_secret_value(),
            settings.s3_secret_key.get_secret_value(),
            secure=self._url.scheme == "https",
            region=settings.s3_region,
            # The one retry is for a pooled connection that the store has closed meanwhile.
            http_client=urllib3.PoolManager(timeout=TIMEOUT, maxsize=CONNECTIONS, retries=1),
        )
        self.scratch = cache.scratch

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except S3Error as error:
            if error.code == "NoSuchKey":
                raise missing(str(error.object_name)) from None
            if error.response.status in (408, 429, 500, 502, 503, 504):
                raise Unavailable(f"The store at {self._url} is not ready ({error.code}).") from None
            raise NotPossible(
                f"The store at {self._url} refuses a call ({error.code}: {error.message}). "
                "Check the KEYSTATE_S3_ settings, and that it has room."
            ) from None
        except (urllib3.exceptions.HTTPError, ServerError, InvalidResponseError) as error:
            cause = getattr(error, "reason", None) or error
            raise Unavailable(f"The store at {self._url} does not answer ({cause!s:.200}).") from None

    def _call(self, action: Callable[[], T]) -> T:
        return patiently(self._explained()(action), self._patience)

    def prepare(self) -> None:
        """Make the bucket if there is none."""

        def make() -> None:
            try:
                next(self._client.list_objects(self._bucket, f"{self._prefix}unfinished/"), None)
            except S3Error as error:
                if error.code != "NoSuchBucket":
                    raise
                # Every process tries this as it starts, and all but one lose.
                with suppress(S3Error):
                    self._client.make_bucket(self._bucket)
                next(self._client.list_objects(self._bucket, self._prefix), None)

        self._call(make)

    def _put(self, key: str, stream: IO[bytes], size: int) -> None:
        stream.seek(0)
        # S3 takes at most 10,000 parts.
        part = max(PART_BYTES, size // 9000)
        self._client.put_object(self._bucket, self._prefix + key, stream, size, part_size=part)  # type: ignore[arg-type]

    def _get(self, key: str, target: IO[bytes]) -> None:
        target.seek(0)
        with self._client.get_object(self._bucket, self._prefix + key) as response:
            shutil.copyfileobj(response, target, 2**20)
        target.truncate()

    def write(self, key: str, data: bytes) -> None:
        self._call(partial(self._put, key, io.BytesIO(data), len(data)))

    def adopt(self, key: str, file: Path) -> None:
        with file.open("rb") as stream:
            self._call(partial(self._put, key, stream, file.stat().st_size))
        self._cache.add(key, file)

    def read(self, key: str) -> bytes | None:
        with suppress(NotFound):
            self._call(partial(self._get, key, value := io.BytesIO()))
            return value.getvalue()
        return None

    def exists(self, key: str) -> bool:
        with suppress(NotFound):
            return bool(self._call(partial(self._client.stat_object, self._bucket, self._prefix + key)))
        return False

    def delete(self, key: str) -> None:
        with suppress(NotFound):
            self._call(partial(self._client.remove_object, self._bucket, self._prefix + key))

    def local_file(self, key: str) -> AbstractContextManager[Path]:
        def fetch(path: Path) -> None:
            with path.open("wb") as stream:
                self._call(partial(self._get, key, stream))

        return self._cache.file(key, fetch)

    def listing(self, folder: str) -> dict[str, Stat]:
        top = f"{self._prefix}{folder}/"
        found = self._call(lambda: list(self._client.list_objects(self._bucket, top, recursive=True)))
        stats = {
            each.object_name.removeprefix(top): Stat(each.size or 0, each.last_modified.timestamp())
            for each in found
            if each.object_name and each.last_modified and not each.is_dir
        }
        return dict(sorted(stats.items()))
