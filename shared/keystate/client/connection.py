"""Calls to one address, with the token, a deadline, retries and keystate's own errors."""

import threading
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import grpc
from google.protobuf.message import Message

from keystate.errors import KeystateError, Unavailable, error_with_code
from keystate.wire import CHANNEL_OPTIONS

DEADLINE_SECONDS = 120.0
RETRY_PAUSES = (0.05, 0.2, 0.5)

Locate = Callable[[], tuple[str, str | None]]


class _Link:
    def __init__(self, address: str, token: str | None) -> None:
        self.address = address
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        options = [
            *CHANNEL_OPTIONS,
            # A proxy set for the web must not see the token, and a new link must not inherit a back-off.
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        self.channel = grpc.insecure_channel(address, options)
        self._stubs: dict[type, object] = {}

    def method(self, stub: type, name: str) -> Any:
        if stub not in self._stubs:
            self._stubs[stub] = stub(self.channel)
        return getattr(self._stubs[stub], name)

    def explain(self, error: grpc.RpcError) -> KeystateError:
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return Unavailable(
                f"No keystate server answers at {self.address}. Start one with `keystate serve`, or check "
                "KEYSTATE_ADDRESS."
            )
        return error_with_code(error.code().name, error.details() or error.code().name)


class Connection:
    """`locate` gives the address and token. It is asked again when the server stops answering."""

    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self._link: _Link | None = None
        self._lock = threading.Lock()

    def _current(self) -> _Link:
        with self._lock:
            if self._link is None:
                self._link = _Link(*self._locate())
            return self._link

    def _pause_or_raise(self, link: _Link, error: grpc.RpcError, pauses: list[float]) -> None:
        unavailable = error.code() == grpc.StatusCode.UNAVAILABLE
        if unavailable:
            self._link = None
        if not unavailable or not pauses:
            raise link.explain(error) from None
        time.sleep(pauses.pop(0))

    def call(self, stub: type, method: str, request: Message, timeout: float = DEADLINE_SECONDS) -> Any:
        """Every call in keystate's protocol is safe to repeat."""
        pauses = list(RETRY_PAUSES)
        while True:
            link = self._current()
            try:
                return link.method(stub, method)(request, metadata=link.metadata, timeout=timeout)
            except grpc.RpcError as error:
                self._pause_or_raise(link, error, pauses)

    def send(self, stub: type, method: str, requests: Callable[[], Iterator[Message]]) -> Any:
        """Stream what `requests` yields, from its start on each try. The server must notice an early end."""
        problems: list[Exception] = []

        # gRPC would print a traceback for a failed iterator, and lose its error.
        def guarded() -> Iterator[Message]:
            try:
                yield from requests()
            except Exception as problem:
                problems.append(problem)

        pauses = list(RETRY_PAUSES)
        while True:
            link = self._current()
            try:
                return link.method(stub, method)(guarded(), metadata=link.metadata)
            except grpc.RpcError as error:
                if problems:
                    raise problems[0] from None
                self._pause_or_raise(link, error, pauses)

    def receive(
        self, stub: type, method: str, request: Message, *, timeout: float | None = None, resume: bool = False
    ) -> Iterator[Any]:
        """Stream replies. With `resume` a broken stream goes on where it was, else it starts afresh."""
        delivered = 0
        pauses = list(RETRY_PAUSES)
        while True:
            link = self._current()
            replies = link.method(stub, method)(request, metadata=link.metadata, timeout=timeout)
            try:
                for reply in islice(replies, delivered if resume else 0, None):
                    delivered += 1
                    yield reply
                return
            except grpc.RpcError as error:
                self._pause_or_raise(link, error, pauses)
            finally:
                replies.cancel()

    def close(self) -> None:
        with self._lock:
            if self._link:
                self._link.channel.close()
            self._link = None
