"""The gRPC server that every service runs in: its health, its reflection and its paging."""

import asyncio
import threading
from bisect import bisect_right
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast, get_args

import grpc
import uvloop
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.reflection_pb2_grpc import add_ServerReflectionServicer_to_server

from keystate.errors import NotFound
from keystate.specs.jobs import ServiceName
from keystate.v1.common_pb2 import Page
from keystate.wire import CHANNEL_OPTIONS
from keystate_services.runtime.guard import Guard, Observer
from keystate_services.runtime.listening import cannot_listen, safe_address

T = TypeVar("T")
DEFAULT_PAGE, LARGEST_PAGE = 100, 1000


def _full_names(services: Sequence[ServiceName]) -> list[str]:
    own = [f"keystate.v1.{name.capitalize()}" for name in services]
    return [*own, "inference.GRPCInferenceService"] if "scoring" in services else own


async def _new_server() -> grpc.aio.Server:
    options = [
        # Otherwise a second server would bind a port that is in use, and take some of its calls.
        ("grpc.so_reuseport", 0),
        # Otherwise gRPC would take in megabytes of each request that nobody has asked it to read.
        ("grpc.http2.bdp_probe", 0),
    ]
    return grpc.aio.server(options=[*CHANNEL_OPTIONS, *options])


class Server:
    """Listens at once, and answers from `start` on. `address` has the port filled in.

    It has an event loop in a thread of its own. Threads that each take a call would spend more on waking
    one another than on scoring.
    """

    def __init__(self, address: str, token: str | None, observe: Observer = lambda *call: None) -> None:
        host, _ = safe_address(address, token)
        self._loop, self._health = uvloop.new_event_loop(), health.aio.HealthServicer()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._server = self._on_loop(_new_server())
        self.grpc = Guard(self._server, token, observe)
        add_HealthServicer_to_server(self._health, cast(grpc.aio.Server, self.grpc))
        try:
            self.address = f"{host}:{self._server.add_insecure_port(address)}"
        except RuntimeError:
            raise cannot_listen(address) from None

    def _on_loop(self, step: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(step, self._loop).result()

    def start(self, *services: ServiceName) -> None:
        for name in ("", *_full_names(services)):
            self._on_loop(self._health.set(name, HealthCheckResponse.SERVING))
        # A cluster's proxy asks the orchestrator what is behind it.
        listed = _full_names(get_args(ServiceName) if "orchestrator" in services else services)
        add_ServerReflectionServicer_to_server(
            reflection.aio.ReflectionServicer([*listed, health.SERVICE_NAME, reflection.SERVICE_NAME]),
            self.grpc,
        )
        self._on_loop(self._server.start())

    def drain(self, seconds: float) -> None:
        """Take no more calls, and give those under way so long to end."""
        self._on_loop(self._health.enter_graceful_shutdown())
        self._on_loop(self._server.stop(seconds))


def still_there(keys: list[str], get: Callable[[str], T]) -> Iterator[T]:
    """What was deleted after it had been listed is left out."""
    for key in keys:
        with suppress(NotFound):
            yield get(key)


def page_of(keys: list[str], page: Page, *, descending: bool = False) -> tuple[list[str], str]:
    """One page of sorted `keys`, and the token for the next. Keys added meanwhile shift no page."""
    if not descending:
        rest = keys[bisect_right(keys, page.page_token) :]
    else:
        rest = [key for key in reversed(keys) if not page.page_token or key < page.page_token]
    size = min(page.page_size or DEFAULT_PAGE, LARGEST_PAGE)
    return rest[:size], rest[size - 1] if len(rest) > size else ""
