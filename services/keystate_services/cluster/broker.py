"""Celery's part: it carries each order to one worker. Retries, results and cancellation are not its."""

import ssl
from typing import NamedTuple
from urllib.parse import quote

from celery import Celery

from keystate.cluster_settings import ClusterSettings
from keystate.specs.jobs import JobSpec, Queue, canonical_json, digest_of

TASK = "keystate.run"
PRIORITIES = (0, 1, 2)
SOCKET_SECONDS = 5
# During an upgrade, old workers must not take jobs that only new ones can compute.
_JOB_VERSIONS = {kind.__name__: kind.version for kind in JobSpec.__subclasses__()}
PREFIX = f"keystate:{digest_of(canonical_json(_JOB_VERSIONS))[-8:]}:"


class Lane(NamedTuple):
    """One of Celery's lists. Within a queue, the lowest `priority` is served first."""

    queue: Queue
    priority: int

    @property
    def key(self) -> str:
        return f"{PREFIX}{self.queue}:{self.priority}" if self.priority else f"{PREFIX}{self.queue}"


def redis_url(settings: ClusterSettings) -> str:
    url = settings.redis_url
    password = settings.redis_password and quote(settings.redis_password.get_secret_value(), safe="")
    login = f"{url.username or ''}:{password}@" if password else ""
    return f"{url.scheme}://{login}{url.host}:{url.port}{url.path}"


def celery_app(settings: ClusterSettings) -> Celery:
    app = Celery("keystate")
    app.conf.update(
        broker_url=redis_url(settings),
        # Left alone, Celery would accept any certificate.
        broker_use_ssl=settings.redis_url.scheme == "rediss" and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_transport_options={
            "global_keyprefix": PREFIX,
            "priority_steps": list(PRIORITIES),
            "sep": ":",
            "visibility_timeout": settings.visibility_seconds,
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "socket_keepalive": True,
        },
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        # Together, these keep a busy worker from reserving a job that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    return app
