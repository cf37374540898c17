"""What the processes of a cluster read from the environment, besides the usual settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, AnyHttpUrl, Field, RedisDsn, SecretStr

from keystate.settings import Settings, Token, usable_cores


def _names_a_bucket(url: AnyHttpUrl) -> AnyHttpUrl:
    if (
        url.username
        or url.password
        or not re.fullmatch(r"/[a-z0-9][a-z0-9.-]+[a-z0-9](/[\w./-]*)?", url.path or "")
    ):
        raise ValueError("give http(s)://HOST:PORT/BUCKET, with a bucket's name in lower case and no keys")
    return url


def _has_no_password(url: RedisDsn) -> RedisDsn:
    if url.password:
        raise ValueError("give the password as KEYSTATE_REDIS_PASSWORD, so that no message can show it")
    return url


class ClusterSettings(Settings):
    s3_url: Annotated[AnyHttpUrl, AfterValidator(_names_a_bucket)] = Field(
        description="The store, as http(s)://HOST:PORT/BUCKET, with a folder after it if you like."
    )
    s3_access_key: SecretStr = Field(description="The store's access key.")
    s3_secret_key: SecretStr = Field(description="The store's secret key.")
    s3_region: str | None = Field(None, description="The bucket's region. Unset, the store is asked.")
    redis_url: Annotated[RedisDsn, AfterValidator(_has_no_password)] = Field(
        description="redis://HOST:PORT/DATABASE, or rediss:// for TLS. Give each cluster its own database."
    )
    redis_password: SecretStr | None = Field(None, description="The password of Redis.")
    metrics_token: Token | None = Field(None, description="The token for metrics, if not KEYSTATE_TOKEN.")
    cache_gib: float = Field(10, ge=0, description="How much of the store each process keeps in its home.")
    threads: int = Field(
        default_factory=usable_cores, ge=1, description="The threads of a worker's job. One a core."
    )
    lease_seconds: float = Field(
        15, ge=3, description="How long a worker or an orchestrator may be silent before it counts as dead."
    )
    drain_seconds: float = Field(
        20, ge=0, description="How long calls, or a worker's job, may go on after SIGTERM."
    )
    worker_wait_seconds: float = Field(
        1800, gt=0, description="How long jobs wait with no worker, or no Redis, before their runs fail."
    )
    visibility_seconds: int = Field(
        3600, ge=1, description="When Celery delivers a running job again. Such a delivery is ignored."
    )
    abandon_seconds: float = Field(
        120, gt=0, description="As on one machine, but long enough for a client to reconnect."
    )

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
