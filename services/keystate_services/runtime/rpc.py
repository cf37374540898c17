"""The gRPC server that every service runs in: its token check, its errors and its paging."""

import hmac
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc

from keystate.errors import Unauthenticated
from keystate.v1.common_pb2 import Page
from keystate.wire import CHANNEL_OPTIONS
from keystate_services.runtime.failures import as_keystate_error

Context = grpc.ServicerContext

# Each watcher holds a thread. Past this many calls at once, the next is refused rather than kept waiting.
CALLS_AT_ONCE = 512
DEFAULT_PAGE, LARGEST_PAGE = 100, 1000


class Guard(grpc.ServerInterceptor):
    """Checks the token, and gives every failure a status and a one-line message."""

    def __init__(self, token: str | None) -> None:
        self._expected = f"Bearer {token}".encode() if token else None

    @contextmanager
    def _guarded(self, context: Context, details: grpc.HandlerCallDetails) -> Iterator[None]:
        try:
            given = str(dict(details.invocation_metadata).get("authorization")).encode()
            if self._expected and not hmac.compare_digest(given, self._expected):
                raise Unauthenticated("The token is missing or wrong. Set KEYSTATE_TOKEN to the server's.")
            yield
        except grpc.RpcError:
            raise  # The caller has gone.
        except Exception as cause:
            error = as_keystate_error(cause, details.method.rpartition("/")[2])
            context.abort(grpc.StatusCode[error.code], str(error))

    def intercept_service(self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        if handler is None:
            return None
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


def make_server(token: str | None) -> grpc.Server:
    return grpc.server(
        ThreadPoolExecutor(CALLS_AT_ONCE),
        interceptors=[Guard(token)],
        # Otherwise a second server would bind a port that is in use, and take some of its calls.
        options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)],
        maximum_concurrent_rpcs=CALLS_AT_ONCE,
    )


def page_of(keys: list[str], page: Page, *, descending: bool = False) -> tuple[list[str], str]:
    """One page of sorted `keys`, and the token for the next. Keys added meanwhile shift no page."""
    if not descending:
        rest = keys[bisect_right(keys, page.page_token) :]
    else:
        rest = [key for key in reversed(keys) if not page.page_token or key < page.page_token]
    size = min(page.page_size or DEFAULT_PAGE, LARGEST_PAGE)
    return rest[:size], rest[size - 1] if len(rest) > size else ""
