"""Calls to one address, with the token, a deadline, retries and keystate's own errors."""

import asyncio
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message

from keystate.client.link import Link, own_mark
from keystate.errors import Overloaded, Unavailable
from keystate.patience import pauses

DEADLINE_SECONDS = 120.0
QUICK_PAUSES = (0.05, 0.2, 0.5)

Locate = Callable[[], tuple[str, str | None]]
GIVEN_UP: ContextVar[Future[None] | None] = ContextVar("given_up", default=None)
"""Another thread cancels this to end the streams that this one is waiting on."""


class Connection:
    """`locate` gives the address and token. It is asked again when the server stops answering.

    An address that has never answered is given up at once. One that has is waited for, up to `patience`
    seconds, since it is probably restarting. So is one that is overloaded.
    """

    def __init__(
        self,
        locate: Locate,
        *,
        ca_file: Path | None = None,
        patience: float = 0.0,
        on_wait: Callable[[str], None] = lambda cause: None,
    ) -> None:
        self._locate, self._ca_file, self._patience, self._on_wait = locate, ca_file, patience, on_wait
        self._link: Link | None = None
        self._lock = threading.Lock()
        self._answered = False

    def _current(self) -> Link:
        with self._lock:
            if self._link is None:
                self._link = Link(*self._locate(), self._ca_file)
            return self._link

    def _pauses(self) -> Iterator[float]:
        yield from QUICK_PAUSES
        if self._answered:
            yield from pauses(self._patience)

    def _pause_after(self, link: Link, error: grpc.RpcError, remaining: Iterator[float]) -> float:
        """How long to wait before the next try. If there is to be none, this raises the error."""
        explained = link.explain(error)
        self._answered |= bool(own_mark(error))
        if isinstance(explained, Unavailable):
            self._link = None
        elif not isinstance(explained, Overloaded):
            raise explained from None
        if (pause := next(remaining, None)) is None:
            raise explained from None
        self._on_wait(str(explained))
        # Callers who were refused together must not come back together.
        return pause * random.uniform(0.75, 1.25)

    def until_answered(self, attempt: Callable[[Link], Any]) -> Any:
        remaining = self._pauses()
        while True:
            link = self._current()
            try:
                reply = attempt(link)
            except grpc.RpcError as error:
                time.sleep(self._pause_after(link, error, remaining))
            else:
                self._answered = True
                return reply

    def call(self, stub: type, method: str, request: Message, timeout: float = DEADLINE_SECONDS) -> Any:
        """Every call in keystate's protocol is safe to repeat."""
        return self.until_answered(
            lambda link: link.method(stub, method)(request, metadata=link.metadata, timeout=timeout)
        )

    def send(self, stub: type, method: str, requests: Callable[[], Iterator[Message]]) -> Any:
        """Stream what `requests` yields, from its start on each try. The server must notice an early end."""
        problems: list[Exception] = []

        # gRPC would print a traceback for a failed iterator, and lose its error.
        def guarded() -> Iterator[Message]:
            try:
                yield from requests()
            except Exception as problem:
                problems.append(problem)

        def attempt(link: Link) -> Any:
            try:
                return link.method(stub, method)(guarded(), metadata=link.metadata)
            finally:
                if problems:
                    raise problems[0] from None

        return self.until_answered(attempt)

    def receive(
        self, stub: type, method: str, request: Message, *, timeout: float | None = None, resume: bool = False
    ) -> Iterator[Any]:
        """Stream replies. With `resume` a broken stream goes on where it was, else it starts afresh."""
        delivered, remaining, began = 0, self._pauses(), time.monotonic()
        while True:
            link = self._current()
            left = None if timeout is None else began + timeout - time.monotonic()
            replies = link.method(stub, method)(request, metadata=link.metadata, timeout=left)
            if given_up := GIVEN_UP.get():
                given_up.add_done_callback(lambda _, replies=replies: replies.cancel())  # type: ignore[misc]
            try:
                for reply in islice(replies, delivered if resume else 0, None):
                    delivered, remaining, self._answered = delivered + 1, self._pauses(), True
                    yield reply
                return
            except grpc.RpcError as error:
                time.sleep(self._pause_after(link, error, remaining))
            finally:
                replies.cancel()

    def for_asyncio(self) -> "AsyncConnection":
        return AsyncConnection(
            self._locate, ca_file=self._ca_file, patience=self._patience, on_wait=self._on_wait
        )

    def close(self) -> None:
        with self._lock:
            if self._link:
                self._link.channel.close()
            self._link = None


class AsyncConnection(Connection):
    """Its link belongs to the event loop, and so serves only the methods below."""

    async def _current_async(self) -> Link:
        if self._link is None:
            # Finding a home's server may mean starting it.
            found = await asyncio.to_thread(self._locate)
            self._link = self._link or Link(*found, self._ca_file, grpc.aio)
        return self._link

    async def call_async(self, stub: type, method: str, request: Message) -> Any:
        remaining = self._pauses()
        while True:
            link = await self._current_async()
            try:
                reply = await link.method(stub, method)(
                    request, metadata=link.metadata, timeout=DEADLINE_SECONDS
                )
            except grpc.RpcError as error:
                await asyncio.sleep(self._pause_after(link, error, remaining))
            else:
                self._answered = True
                return reply

    async def close_async(self) -> None:
        link, self._link = self._link, None
        if link:
            await link.channel.close()
