"""How long computations say how far they are."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done."""


def no_progress(done: float) -> None:
    """For callers who are not watching."""
