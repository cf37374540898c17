"""Numbers as the command line and the report both show them."""

import math


def estimate(mean: float, stderr: float | None) -> str:
    """At least three significant digits of the mean, and its error to the same place."""
    places = min(6, max(0, 2 - math.floor(math.log10(abs(mean))))) if mean else 0
    return f"{mean:,.{places}f}" + ("" if stderr is None else f" ± {stderr:,.{places}f}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
