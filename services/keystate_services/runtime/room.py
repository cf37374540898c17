"""Limits on load."""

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
