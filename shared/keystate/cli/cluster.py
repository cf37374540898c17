"""`keystate cluster`: the programs that the chart and the compose file start."""

from importlib.util import find_spec
from typing import Annotated

from cyclopts import App, Parameter

from keystate.cluster_settings import ClusterSettings
from keystate.errors import NotPossible
from keystate.home import require_full_install
from keystate.specs.jobs import Queue, ServiceName

app = App(name="cluster", help="Run one process of a cluster: a service, or a worker.")


def _settings(*, computes: bool) -> ClusterSettings:
    if not all(map(find_spec, ("celery", "grpc_health", "minio", "prometheus_client"))):
        raise NotPossible('A cluster needs more packages: run pip install ".[all]" in a clone of keystate.')
    if computes:
        require_full_install()
    return ClusterSettings.read()


@app.command
def service(
    name: ServiceName,
    /,
    *,
    address: Annotated[str, Parameter(help="HOST:PORT to answer gRPC at.")] = "127.0.0.1:50051",
    metrics: Annotated[str | None, Parameter(help="HOST:PORT to answer Prometheus at.")] = None,
) -> None:
    """Run one service until SIGTERM. The orchestrator calls the others at KEYSTATE_ADDRESS."""
    settings = _settings(computes=name in ("scoring", "evaluation"))
    from keystate_services.cluster.service import run_service

    run_service(name, settings, address, metrics)


@app.command
def worker(queue: Queue, /) -> None:
    """Run the jobs of one queue, one at a time, until SIGTERM."""
    settings = _settings(computes=True)
    from keystate_services.cluster.celery_worker import run_worker

    run_worker(queue, settings)
