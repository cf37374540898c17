"""Every service in one process, on one home.

`keystate serve` calls `serve`. A client that finds no server runs this module as a program, handing it
the home and the open server lock.
"""

import ipaddress
import logging
import os
import secrets
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO

import grpc

from keystate.client.connection import Connection
from keystate.errors import InvalidInput, NotPossible
from keystate.home import Home, ServerCard
from keystate.settings import Settings, usable_cores
from keystate.storage.artifacts import Artifacts
from keystate.storage.folder import FolderStore
from keystate.v1.evaluation_pb2_grpc import add_EvaluationServicer_to_server
from keystate.v1.orchestrator_pb2_grpc import add_OrchestratorServicer_to_server
from keystate.v1.preferences_pb2_grpc import add_PreferencesServicer_to_server
from keystate.v1.scoring_pb2_grpc import add_ScoringServicer_to_server
from keystate.v1.training_pb2_grpc import add_TrainingServicer_to_server
from keystate_services.evaluation.servicer import Evaluation
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.orchestrator.owners import Owners
from keystate_services.orchestrator.scheduler import Scheduler
from keystate_services.orchestrator.servicer import Orchestrator
from keystate_services.preferences.servicer import Preferences
from keystate_services.runtime.failures import LOG_FORMAT
from keystate_services.runtime.job_process import JobProcess
from keystate_services.runtime.local_queue import LocalQueue
from keystate_services.runtime.rpc import make_server
from keystate_services.scoring.servicer import Scoring
from keystate_services.training.servicer import Training

TICK_SECONDS = 0.1
DRAIN_SECONDS = 2


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _bind(address: str, token: str | None) -> tuple[grpc.Server, str]:
    """A server that is not started yet, and its address with the port filled in."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"{address!r} is not an address. Give HOST:PORT, such as 127.0.0.1:50051.")
    if not token and not _is_loopback(host):
        raise NotPossible(
            f"Other machines can reach {host}, so the server needs a token. Set KEYSTATE_TOKEN."
        )
    server = make_server(token)
    try:
        return server, f"{host}:{server.add_insecure_port(address)}"
    except RuntimeError:
        raise NotPossible(
            f"Cannot listen at {address}: it is in use, or not this machine's. Give another."
        ) from None


@contextmanager
def _running(server: grpc.Server, card: ServerCard, home: Home, settings: Settings) -> Iterator[Scheduler]:
    """Call it holding the home's server lock."""
    logging.basicConfig(format=LOG_FORMAT)
    shutil.rmtree(home.scratch, ignore_errors=True)
    artifacts = Artifacts(FolderStore(home.store, home.scratch))
    threads = max(1, usable_cores() // settings.workers)
    queue = LocalQueue(partial(JobProcess, home, threads), settings.workers)
    owners = Owners(Connection(lambda: (card.address, card.token)))
    ledger = Ledger(artifacts.store)
    scheduler = Scheduler(ledger, queue, owners.name_result, settings.abandon_seconds)
    add_PreferencesServicer_to_server(Preferences(artifacts), server)
    add_TrainingServicer_to_server(Training(artifacts), server)
    add_ScoringServicer_to_server(Scoring(artifacts), server)
    add_EvaluationServicer_to_server(Evaluation(artifacts, settings.environment_modules), server)
    add_OrchestratorServicer_to_server(Orchestrator(scheduler, ledger, owners), server)
    server.start()
    try:
        scheduler.recover()
        home.publish_card(card)
        yield scheduler
    finally:
        home.withdraw_card()
        scheduler.close()
        queue.close()
        server.stop(DRAIN_SECONDS).wait()


def _stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def _take_over(home: Home) -> IO[bytes]:
    """The server lock, once any server that started on demand has left. Its runs resume here."""
    while isinstance(found := home.server_or_lock(), ServerCard):
        if not found.on_demand:
            raise NotPossible(
                f"{home.root} is served at {found.address} already. Use that, or another KEYSTATE_HOME."
            )
        with suppress(ProcessLookupError):
            os.kill(found.pid, signal.SIGTERM)
        time.sleep(TICK_SECONDS)
    return found


def serve(settings: Settings, address: str, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. Unfinished runs resume with the home's next server."""
    home, stop = Home(settings.home), _stop_signal()
    server, address = _bind(address, settings.secret)
    host, _, port = address.rpartition(":")
    nearby = {"0.0.0.0": "127.0.0.1", "[::]": "localhost"}.get(host, host)
    card = ServerCard(f"{nearby}:{port}", settings.secret, os.getpid(), on_demand=False)
    with ExitStack() as stack:
        with home.lock("start"):
            stack.enter_context(_take_over(home))
            scheduler = stack.enter_context(_running(server, card, home, settings))
        on_ready(address)
        while not stop.wait(TICK_SECONDS):
            scheduler.cancel_abandoned()


def serve_on_demand(settings: Settings) -> None:
    """Serve until no client and no run has been seen for a while."""
    home, stop = Home(settings.home), _stop_signal()
    token = secrets.token_urlsafe(32)
    server, address = _bind("127.0.0.1:0", token)
    with _running(
        server, ServerCard(address, token, os.getpid(), on_demand=True), home, settings
    ) as scheduler:
        last_needed = time.monotonic()
        while not stop.wait(TICK_SECONDS) and home.private.exists():
            scheduler.cancel_abandoned()
            with home.try_lock("clients") or nullcontext() as alone:
                if not alone or scheduler.busy:
                    last_needed = time.monotonic()
                elif time.monotonic() - last_needed >= settings.idle_seconds:
                    home.withdraw_card()
                    return


if __name__ == "__main__":
    # The lock came as an open descriptor, and is released when this process ends.
    serve_on_demand(Settings.read(home=Path(sys.argv[1])))
