"""What keystate reads from the environment, as KEYSTATE_ and the field's name in capitals."""

import os
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, AnyHttpUrl, Field, FilePath, RedisDsn, SecretStr, ValidationError

from keystate.errors import InvalidInput
from keystate.specs.base import Spec


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _fits_a_header(token: SecretStr) -> SecretStr:
    if not all("!" <= character <= "~" for character in token.get_secret_value()):
        raise ValueError("use printable ASCII with no spaces")
    return token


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


_Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]


class Settings(Spec):
    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        Path("~/.keystate"),
        validate_default=True,
        description="The folder that holds all data on one machine.",
    )
    address: str | None = Field(
        None,
        description="HOST:PORT of a server, or https://HOST:PORT for TLS. "
        "Unset, a command joins or starts its home's own server.",
    )
    token: _Token | None = Field(None, description="The token that clients send and servers demand.")
    ca_file: FilePath | None = Field(
        None, description="A PEM file with the certificates to trust for TLS, in place of the public ones."
    )
    patience_seconds: float = Field(
        120, ge=0, description="How long a call waits for a server or a store that has gone away."
    )
    workers: int = Field(
        default_factory=lambda: min(usable_cores(), 8),
        ge=1,
        description="Training jobs that run at once; the cores are shared among them. One a core, up to 8.",
    )
    environment_modules: str = Field(
        "", description="Modules that register Gymnasium environments, separated by commas."
    )
    idle_seconds: float = Field(
        3, ge=0, description="How long a home's own server stays after its last client and run."
    )
    abandon_seconds: float = Field(
        3, gt=0, description="How long a run that is not detached goes on with nobody watching it."
    )

    @property
    def secret(self) -> str | None:
        return self.token.get_secret_value() if self.token else None

    @classmethod
    def read(cls, **overrides: object) -> Self:
        # Not pydantic-settings, whose import would add a tenth of a second to each of three processes.
        given = {
            name: overrides.get(name) or os.environ.get(f"KEYSTATE_{name.upper()}")
            for name in cls.model_fields
        }
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(f"KEYSTATE_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None


class ClusterSettings(Settings):
    """What `keystate cluster` reads besides."""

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
    metrics_token: _Token | None = Field(None, description="The token for metrics, if not KEYSTATE_TOKEN.")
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
