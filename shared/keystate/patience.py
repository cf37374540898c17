"""Wait out a passing outage."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from keystate.errors import Unavailable

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0


def pauses(seconds: float) -> Iterator[float]:
    """Growing pauses, for as long as `seconds` have not passed since the first was asked for."""
    deadline, pause = time.monotonic() + seconds, FIRST_PAUSE
    while time.monotonic() < deadline:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE)


def patiently(action: Callable[[], T], seconds: float) -> T:
    """Repeat an action for as long as it raises `Unavailable`, up to `seconds` after the first failure."""
    remaining = pauses(seconds)
    while True:
        try:
            return action()
        except Unavailable:
            if (pause := next(remaining, None)) is None:
                raise
            time.sleep(pause)
