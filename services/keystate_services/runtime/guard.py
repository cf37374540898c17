"""What every call passes through: the token check, the limits on load, and the wording of its errors."""

import inspect
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health

from keystate.errors import InvalidInput, KeystateError, Overloaded, Unauthenticated
from keystate.wire import OVERLOADED, OWN_ERROR
from keystate_services.runtime.blocking import in_thread
from keystate_services.runtime.failures import as_keystate_error
from keystate_services.runtime.listening import is_authorised
from keystate_services.runtime.room import Room, Turns

Observer = Callable[[str, str, float], None]
"""Called with a method's name, the status that a call ended with, and its seconds."""

# Of each kind, so that a flood of scoring leaves room for the calls that runs depend on.
CALLS_AT_ONCE = 512
# A request's size is known only once it is in memory. Those that wait for a turn stay with their callers.
READS_AT_ONCE, READ_TURN_SECONDS = 8, 1.0


def _writing(behaviour: Any) -> Any:
    async def write_each(request: Any, call: Any) -> None:
        async for reply in behaviour(request, call):
            await call.write(reply)

    return write_each


def _refuse(call: Any, error: KeystateError) -> str:
    # Not `abort`, whose exception would hold the request until the next garbage collection.
    call.set_trailing_metadata(((OWN_ERROR, OVERLOADED if isinstance(error, Overloaded) else "1"),))
    call.set_code(grpc.StatusCode[error.code])
    call.set_details(str(error))
    return error.code


class Guard:
    """The generated `add_…_to_server` functions take it for a server.

    A servicer's coroutines run on the event loop, and its other methods each hold a thread.
    """

    def __init__(self, server: grpc.aio.Server, token: str | None, observe: Observer) -> None:
        self._server, self._token, self._observe = server, token, observe
        self._threads = ThreadPoolExecutor(CALLS_AT_ONCE)
        self._on_loop = Room(CALLS_AT_ONCE, f"{CALLS_AT_ONCE} scoring calls")
        self._in_threads = Room(CALLS_AT_ONCE, f"{CALLS_AT_ONCE} calls")
        self._reading = Turns(READS_AT_ONCE, READ_TURN_SECONDS)

    def add_generic_rpc_handlers(self, handlers: object) -> None:
        """The same handlers come again below, with their names."""

    def add_registered_method_handlers(self, service: str, handlers: Mapping[str, Any]) -> None:
        # Kubernetes' probes can send no token, and learn only that the server is up.
        if service != health.SERVICE_NAME:
            handlers = {method: self._guarded(method, handler) for method, handler in handlers.items()}
        # As generic handlers: with even one registered method, gRPC's server accepts every call more slowly.
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, dict(handlers))])

    def _check_token(self, call: Any) -> None:
        if not is_authorised(dict(call.invocation_metadata()).get("authorization"), self._token):
            raise Unauthenticated("The token is missing or wrong. Set KEYSTATE_TOKEN to the server's.")

    async def _read(self, call: Any) -> object:
        end_turn = await self._reading.take()
        try:
            request = await call.read()
        finally:
            end_turn()
        if request is grpc.aio.EOF:
            raise InvalidInput("The call ended without a request. Send one.")
        return request

    def _guarded(self, method: str, handler: Any) -> Any:
        reads, writes = handler.request_streaming, handler.response_streaming
        behaviour = (
            handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
        )
        room = self._on_loop
        if inspect.isasyncgenfunction(behaviour):
            behaviour = _writing(behaviour)
        elif not inspect.iscoroutinefunction(behaviour):
            behaviour, room = (
                in_thread(behaviour, self._threads, reads=reads, writes=writes),
                self._in_threads,
            )

        # To gRPC every request is a stream, so that a call can be refused before its message is read.
        async def answer(requests: Any, call: Any) -> Any:
            code, began = "CANCELLED", time.perf_counter()
            try:
                if self._token:
                    self._check_token(call)
                room.take(1)
                try:
                    reply = await behaviour(requests if reads else await self._read(call), call)
                finally:
                    room.give_back(1)
                code = "OK"
                return reply
            except grpc.aio.InternalError:
                return None  # The caller has gone.
            except Exception as cause:
                code = _refuse(call, as_keystate_error(cause, method))
                return None
            finally:
                self._observe(method, code, time.perf_counter() - began)

        make = grpc.stream_stream_rpc_method_handler if writes else grpc.stream_unary_rpc_method_handler
        return make(answer, handler.request_deserializer, handler.response_serializer)
