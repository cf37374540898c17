"""How far people agree, and how sure a rate is."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

Z_95 = 1.959964


def agreement(units: Sequence[Sequence[Hashable]]) -> tuple[float | None, float | None]:
    """How often two answers to the same question match, and Krippendorff's α for unordered categories.

    Each unit holds two or more answers. α is 1 for full agreement and 0 for chance, and has no value if
    every answer is the same.
    """
    totals = Counter(answer for unit in units for answer in unit)
    if not (count := totals.total()):
        return None, None
    matching = sum(n * (n - 1) / (len(unit) - 1) for unit in units for n in Counter(unit).values()) / count
    by_chance = sum(n * (n - 1) for n in totals.values()) / (count * (count - 1))
    return matching, (matching - by_chance) / (1 - by_chance) if len(totals) > 1 else None


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    pull = Z_95**2 / count
    middle, half = rate + pull / 2, math.sqrt(pull * (rate * (1 - rate) + pull / 4))
    return max(0.0, (middle - half) / (1 + pull)), min(1.0, (middle + half) / (1 + pull))


def difference_interval(
    first: float, first_count: int, second: float, second_count: int
) -> tuple[float, float]:
    """Newcombe's 95% interval for one share less another."""
    (low, high), (other_low, other_high) = (
        wilson_interval(first, first_count),
        wilson_interval(second, second_count),
    )
    return (
        first - second - math.hypot(first - low, other_high - second),
        first - second + math.hypot(high - first, second - other_low),
    )
