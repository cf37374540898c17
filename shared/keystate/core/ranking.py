"""What follows from one score per step: which steps to remove, and which moments stand out."""

import numpy as np


def descending(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows from the highest score down. Ties fall at random, so that they favour no part of the dataset."""
    shuffled = rng.permutation(len(scores))
    order: np.ndarray = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    return order


def without_top(order: np.ndarray, fraction: float) -> np.ndarray:
    """The rows left when the top `fraction` are removed (section 4.3). At least one is."""
    return order[min(round(fraction * len(order)), len(order) - 1) :]


def top_moments(scores: np.ndarray, episode_lengths: np.ndarray, *, count: int, gap: int) -> np.ndarray:
    """The rows of the highest scores, passing over any within `gap` steps of a higher one in its episode."""
    ends = np.cumsum(episode_lengths)
    # Each moment hides at most 2·gap other rows, so no lower row than these can be needed.
    needed = min(len(scores), count * (2 * gap + 1))
    candidates = np.sort(np.argpartition(-scores, needed - 1)[:needed])
    hidden = np.zeros(len(scores), bool)
    moments: list[int] = []
    for row in candidates[np.argsort(-scores[candidates], kind="stable")]:
        if not hidden[row]:
            moments.append(row)
            episode = np.searchsorted(ends, row, side="right")
            start, end = ends[episode] - episode_lengths[episode], ends[episode]
            hidden[max(start, row - gap) : min(end, row + gap + 1)] = True
    return np.array(moments[:count])


def standard_error(values: np.ndarray) -> float | None:
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
