"""One service as a process of its own."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing

from keystate.client.connection import Connection
from keystate.cluster_settings import ClusterSettings
from keystate.errors import NotPossible, Unavailable
from keystate.specs.jobs import ServiceName
from keystate.storage.store import Store
from keystate_services.assembly import add_orchestrator, add_owner
from keystate_services.cluster import metrics
from keystate_services.cluster.cached_store import open_store, own_folder
from keystate_services.cluster.celery_queue import CeleryQueue
from keystate_services.runtime.listening import safe_address, stop_signal
from keystate_services.runtime.logs import start_logging
from keystate_services.runtime.rpc import Server

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
# Short, since callers wait and repeat: a service must not pile up calls behind a store that is away.
STORE_PATIENCE_SECONDS = 0.5


def _when_possible(step: Callable[[], None], stop: threading.Event) -> None:
    """A cluster's parts start in any order."""
    told = False
    while True:
        try:
            return step()
        except Unavailable as error:
            if not told:
                log.info("Waiting to start: %s", error)
            told = True
        if stop.wait(TICK_SECONDS):
            raise SystemExit(0)


def _orchestrate(address: str, store: Store, settings: ClusterSettings, stop: threading.Event) -> None:
    if not (proxy := settings.address):
        raise NotPossible("The orchestrator calls the other services. Set KEYSTATE_ADDRESS to their proxy.")
    with closing(CeleryQueue(settings)) as queue:
        _when_possible(queue.lead, stop)
        server = Server(address, settings.secret, metrics.count_call)
        to_owners = Connection(lambda: (proxy, settings.secret), ca_file=settings.ca_file)
        scheduler = add_orchestrator(server, store, queue, to_owners, settings)
        _when_possible(scheduler.recover, stop)
        queue.start()
        server.start("orchestrator")
        log.info("Serving at %s", server.address)
        while not stop.wait(TICK_SECONDS) and not queue.deposed:
            scheduler.tick()
        log.info("Draining")
        scheduler.close()
        server.drain(0 if queue.deposed else settings.drain_seconds)
    if queue.deposed:
        raise NotPossible("Another orchestrator has taken over, and there can be only one.")


def run_service(name: ServiceName, settings: ClusterSettings, address: str, metrics_at: str | None) -> None:
    start_logging(name, settings.secrets(), logging.INFO)
    safe_address(address, settings.secret)
    stop = stop_signal()
    if metrics_at:
        token = settings.metrics_token or settings.token
        metrics.serve_metrics(metrics_at, token.get_secret_value() if token else None)
    with own_folder(settings) as folder:
        store = open_store(settings, folder, folder / "scratch", STORE_PATIENCE_SECONDS)
        _when_possible(store.prepare, stop)
        if name == "orchestrator":
            _orchestrate(address, store, settings, stop)
            return
        server = Server(address, settings.secret, metrics.count_call)
        add_owner(name, server, store, settings)
        server.start(name)
        log.info("Serving at %s", server.address)
        stop.wait()
        log.info("Draining")
        server.drain(settings.drain_seconds)
