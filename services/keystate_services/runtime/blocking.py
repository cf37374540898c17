"""Let an ordinary function answer a call of the asyncio server, from a thread."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

import grpc


class Context:
    """What such a function knows of its call."""

    def __init__(self) -> None:
        self.ended = False

    def is_active(self) -> bool:
        return not self.ended


def in_thread(
    behaviour: Callable[[Any, Context], Any], threads: Executor, *, reads: bool, writes: bool
) -> Callable[[Any, Any], Coroutine[Any, Any, Any]]:
    """With `reads` it takes an iterator of requests, and with `writes` it is a generator of replies."""

    async def answer(request: Any, call: Any) -> Any:
        loop, context = asyncio.get_running_loop(), Context()

        def on_loop(step: Coroutine[Any, Any, Any]) -> Any:
            return asyncio.run_coroutine_threadsafe(step, loop).result()

        def work() -> Any:
            given = iter(lambda: on_loop(call.read()), grpc.aio.EOF) if reads else request
            if not writes:
                return behaviour(given, context)
            with closing(behaviour(given, context)) as replies:
                for reply in replies:
                    try:
                        on_loop(call.write(reply))
                    except Exception:
                        break  # The caller has gone.
            return None

        try:
            return await loop.run_in_executor(threads, work)
        finally:
            context.ended = True

    return answer
