"""Every service in one process, on one home.

`keystate serve` calls `serve`. A client that finds no server runs this module as a program, handing it
the home and the open server lock.
"""

import os
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO

from keystate.client.connection import Connection
from keystate.errors import NotPossible
from keystate.home import Home, ServerCard
from keystate.settings import Settings, usable_cores
from keystate.storage.folder import FolderStore
from keystate_services.assembly import OWNERS, add_orchestrator, add_owner
from keystate_services.orchestrator.scheduler import Scheduler
from keystate_services.runtime.job_process import JobProcess
from keystate_services.runtime.listening import stop_signal
from keystate_services.runtime.local_queue import LocalQueue
from keystate_services.runtime.logs import start_logging
from keystate_services.runtime.rpc import Server

TICK_SECONDS = 0.1
DRAIN_SECONDS = 2


@contextmanager
def _running(server: Server, card: ServerCard, home: Home, settings: Settings) -> Iterator[Scheduler]:
    """Call it holding the home's server lock."""
    start_logging("server", [card.token or ""])
    shutil.rmtree(home.scratch, ignore_errors=True)
    store = FolderStore(home.store, home.scratch)
    program, threads = (
        ["keystate_services.worker", str(home.root)],
        max(1, usable_cores() // settings.workers),
    )
    queue = LocalQueue(partial(JobProcess, program, home.scratch, threads), settings.workers)
    for name in OWNERS:
        add_owner(name, server, store, settings)
    scheduler = add_orchestrator(
        server, store, queue, Connection(lambda: (card.address, card.token)), settings
    )
    server.start(*OWNERS, "orchestrator")
    try:
        scheduler.recover()
        home.publish_card(card)
        yield scheduler
    finally:
        home.withdraw_card()
        scheduler.close()
        queue.close()
        server.drain(DRAIN_SECONDS)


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
    home, stop = Home(settings.home), stop_signal()
    server = Server(address, settings.secret)
    host, _, port = server.address.rpartition(":")
    nearby = {"0.0.0.0": "127.0.0.1", "[::]": "localhost"}.get(host, host)
    card = ServerCard(f"{nearby}:{port}", settings.secret, os.getpid(), on_demand=False)
    with ExitStack() as stack:
        with home.lock("start"):
            stack.enter_context(_take_over(home))
            scheduler = stack.enter_context(_running(server, card, home, settings))
        on_ready(server.address)
        while not stop.wait(TICK_SECONDS):
            scheduler.tick()


def serve_on_demand(settings: Settings) -> None:
    """Serve until no client and no run has been seen for a while."""
    home, stop = Home(settings.home), stop_signal()
    token = secrets.token_urlsafe(32)
    server = Server("127.0.0.1:0", token)
    with _running(
        server, ServerCard(server.address, token, os.getpid(), on_demand=True), home, settings
    ) as scheduler:
        last_needed = time.monotonic()
        while not stop.wait(TICK_SECONDS) and home.private.exists():
            scheduler.tick()
            with home.try_lock("clients") or nullcontext() as alone:
                if not alone or scheduler.running:
                    last_needed = time.monotonic()
                elif time.monotonic() - last_needed >= settings.idle_seconds:
                    home.withdraw_card()
                    return


if __name__ == "__main__":
    # The lock came as an open descriptor, and is released when this process ends.
    serve_on_demand(Settings.read(home=Path(sys.argv[1])))
