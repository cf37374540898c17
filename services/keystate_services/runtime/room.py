"""Limits on load."""

import asyncio
from collections.abc import Callable

from keystate.errors import Overloaded


class Room:
    """So much of something, shared among one event loop's calls. A call that finds none left is refused."""

    def __init__(self, size: int, what: str) -> None:
        self._free, self._what = size, what

    def take(self, amount: int) -> None:
        if amount > self._free:
            raise Overloaded(f"The server has {self._what} already. Call again soon, or add servers.")
        self._free -= amount

    def give_back(self, amount: int) -> None:
        self._free += amount


class Turns:
    """So many at once. A turn lapses after `seconds`, so that one that stalls cannot hold up the rest."""

    def __init__(self, count: int, seconds: float) -> None:
        self._free, self._seconds = asyncio.Semaphore(count), seconds

    async def take(self) -> Callable[[], None]:
        """Wait for a turn, and return the function that ends it."""
        await self._free.acquire()
        ended = False

        def end() -> None:
            nonlocal ended
            if not ended:
                ended = True
                timer.cancel()
                self._free.release()

        timer = asyncio.get_running_loop().call_later(self._seconds, end)
        return end
