"""The synthetic teachers of B-Pref (Lee et al., 2021), which label pairs of segments from true rewards."""

import numpy as np

from keystate.core.pairs import TIE, oracle_labels
from keystate.core.segments import Segments

# How much of its work each imperfect teacher gets wrong, skips or ties.
SHARE = 0.1
FORGETTING = 0.9


def perceived_returns(teacher: str, rewards: np.ndarray, segments: Segments) -> np.ndarray:
    """What each of some equally long segments is worth to the teacher. A myopic one forgets early steps."""
    if teacher != "myopic":
        return segments.totals(rewards)
    returns = np.zeros(len(segments))
    for step in range(segments.lengths.max()):
        returns = FORGETTING * returns + rewards[segments.starts + step]
    return returns


def answered(teacher: str, returns: np.ndarray) -> np.ndarray:
    """Which pairs get labels, given their returns. One teacher skips those where both are low."""
    better = returns.max(axis=1)
    skipped: np.ndarray = (better <= np.quantile(better, SHARE)) & (better < better.max())
    return ~skipped if teacher == "skip" else np.ones_like(skipped)


def labels(teacher: str, returns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One independent label for each pair of returns: 1 where the first segment wins, and ½ for a tie."""
    first, second = returns.T
    right = oracle_labels(first, second)
    match teacher:
        case "stochastic":
            # Equation 3.
            return np.where(first - second > rng.logistic(size=len(first)), 1.0, 0.0)
        case "mistake":
            return np.where(rng.random(len(first)) < SHARE, 1 - right, right)
        case "equal":
            gaps = np.abs(first - second)
            return np.where((gaps <= np.quantile(gaps, SHARE)) & (gaps < gaps.max()), TIE, right)
    return right
