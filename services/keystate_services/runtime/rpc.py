"""The gRPC server that every service runs in: its token check, its errors and its paging."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import grpc
from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server

from keystate.errors import NotFound, Unauthenticated
from keystate.specs.jobs import ServiceName
from keystate.v1.common_pb2 import Page
from keystate.wire import CHANNEL_OPTIONS, OWN_ERROR
from keystate_services.runtime.failures import as_keystate_error
from keystate_services.runtime.listening import cannot_listen, is_authorised, safe_address

T = TypeVar("T")
Context = grpc.ServicerContext

# Each watcher holds a thread. Past this many calls at once, the next is refused rather than kept waiting.
CALLS_AT_ONCE = 512
DEFAULT_PAGE, LARGEST_PAGE = 100, 1000
_HEALTH = "/grpc.health.v1.Health/"


Observer = Callable[[str, str, float], None]
"""Called with a method's name, the status that a call ended with, and its seconds."""


class Guard(grpc.ServerInterceptor):
    """Checks the token, and gives every failure a status and a one-line message."""

    def __init__(self, token: str | None, observe: Observer) -> None:
        self._token, self._observe = token, observe

    @contextmanager
    def _guarded(self, context: Context, details: grpc.HandlerCallDetails) -> Iterator[None]:
        method, code, began = details.method.rpartition("/")[2], "CANCELLED", time.perf_counter()
        try:
            if not is_authorised(dict(details.invocation_metadata).get("authorization"), self._token):
                raise Unauthenticated("The token is missing or wrong. Set KEYSTATE_TOKEN to the server's.")
            yield
            code = "OK"
        except grpc.RpcError:
            raise  # The caller has gone.
        except Exception as cause:
            error = as_keystate_error(cause, method)
            code = error.code
            context.set_trailing_metadata(((OWN_ERROR, "1"),))
            context.abort(grpc.StatusCode[code], str(error))
        finally:
            self._observe(method, code, time.perf_counter() - began)

    def intercept_service(self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        # Kubernetes' probes can send no token, and learn only that the server is up.
        if handler is None or details.method.startswith(_HEALTH):
            return handler
        shape = "_".join(
            "stream" if on else "unary" for on in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        def reply(request: object, context: Context) -> object:
            with self._guarded(context, details):
                return behaviour(request, context)

        def replies(request: object, context: Context) -> Iterator[object]:
            with self._guarded(context, details):
                yield from behaviour(request, context)

        guarded = replies if handler.response_streaming else reply
        make_handler = getattr(grpc, f"{shape}_rpc_method_handler")
        return make_handler(guarded, handler.request_deserializer, handler.response_serializer)


class Server:
    """Listens at once, and answers from `start` on. `address` has the port filled in."""

    def __init__(self, address: str, token: str | None, observe: Observer = lambda *call: None) -> None:
        host, _ = safe_address(address, token)
        self.grpc = grpc.server(
            ThreadPoolExecutor(CALLS_AT_ONCE),
            interceptors=[Guard(token, observe)],
            # Otherwise a second server would bind a port that is in use, and take some of its calls.
            options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)],
            maximum_concurrent_rpcs=CALLS_AT_ONCE,
        )
        self._health = HealthServicer()
        add_HealthServicer_to_server(self._health, self.grpc)
        try:
            self.address = f"{host}:{self.grpc.add_insecure_port(address)}"
        except RuntimeError:
            raise cannot_listen(address) from None

    def start(self, *services: ServiceName) -> None:
        for name in services:
            self._health.set(f"keystate.v1.{name.capitalize()}", HealthCheckResponse.SERVING)
        self.grpc.start()

    def drain(self, seconds: float) -> None:
        """Take no more calls, and give those under way so long to end."""
        self._health.enter_graceful_shutdown()
        self.grpc.stop(seconds).wait()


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
