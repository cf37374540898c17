"""Which features set some states apart from the rest."""

from collections.abc import Callable

import numpy as np


def separation(chosen: np.ndarray, usual: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between two samples of one feature.

    Unlike a difference of means, it also sees a narrow band in the middle of the feature's range.
    """
    chosen, usual = np.sort(chosen), np.sort(usual)
    pooled = np.concatenate([chosen, usual])
    ours, theirs = (np.searchsorted(sample, pooled, side="right") / len(sample) for sample in (chosen, usual))
    return float(np.abs(ours - theirs).max())


def reliance(
    importance: Callable[[np.ndarray], np.ndarray],
    chosen: np.ndarray,
    usual: np.ndarray,
    column: int,
    rng: np.random.Generator,
) -> float:
    """The share of their importance that the chosen states lose when one feature is made a usual one.

    A feature that only goes along with the cause separates them well, but has little reliance.
    """
    altered = chosen.copy()
    altered[:, column] = rng.choice(usual[:, column], len(chosen))
    before = importance(chosen).mean()
    return float(1 - importance(altered).mean() / before) if before else 0.0
