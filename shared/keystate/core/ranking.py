"""What follows from one score per step: which steps to remove or to draw, and which moments stand out."""

from collections.abc import Iterable, Iterator

import numpy as np

# Steps on either side of its peak.
LONGEST_MOMENT = 1000
MOMENT_GAP = 10


def descending(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows from the highest score down. Ties fall at random, so that they favour no part of the dataset."""
    shuffled = rng.permutation(len(scores))
    order: np.ndarray = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    return order


def without_top(order: np.ndarray, fraction: float) -> np.ndarray:
    """The rows left when the top `fraction` are removed (section 4.3). At least one is."""
    kept = np.ones(len(order), bool)
    kept[order[: min(round(fraction * len(order)), len(order) - 1)]] = False
    # A study holds a dozen of these, and no dataset has more rows than fit.
    return np.flatnonzero(kept).astype(np.int32)


def sampling_probabilities(scores: np.ndarray, power: float, uniform: float) -> np.ndarray:
    """(1 − uniform)·sᵖ/Σsᵖ + uniform/n, in float64. Scores that are all zero are drawn alike."""
    highest = scores.max(initial=0)
    # As shares of the highest, so that no power overflows.
    priorities = (scores.astype(np.float64) / highest) ** power if highest else np.ones(len(scores))
    probabilities: np.ndarray = (1 - uniform) * priorities / priorities.sum() + uniform / max(1, len(scores))
    return probabilities


def distinct(subsets: Iterable[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The subsets without repeats, and the place of each among those."""
    found: list[np.ndarray] = []
    places = []
    for each in subsets:
        places.append(next((n for n, other in enumerate(found) if np.array_equal(each, other)), len(found)))
        if places[-1] == len(found):
            found.append(each)
    return found, np.array(places)


def _stretch(scores: np.ndarray, row: int, episode: range) -> slice:
    """The steps around `row` that stay above half its score."""
    first, last = max(episode.start, row - LONGEST_MOMENT), min(episode.stop, row + LONGEST_MOMENT + 1)
    faint = first + np.flatnonzero(scores[first:last] <= scores[row] / 2)
    return slice(faint[faint < row].max(initial=first - 1) + 1, faint[faint > row].min(initial=last))


def _highest_first(scores: np.ndarray, hidden: np.ndarray) -> Iterator[int]:
    """The rows that are not `hidden` when their turn comes. It sorts only as far as it is read."""
    ceiling, count = np.inf, 10_000
    while ceiling > -np.inf:
        floor = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        rows = np.flatnonzero((floor <= scores) & (scores < ceiling) & ~hidden)
        yield from (row for row in rows[np.argsort(-scores[rows], kind="stable")].tolist() if not hidden[row])
        ceiling, count = floor, 8 * count


def top_moments(scores: np.ndarray, episode_lengths: np.ndarray, *, count: int, gap: int) -> np.ndarray:
    """The rows of the highest peaks. A peak stands apart from any higher one in its episode: by more than
    `gap` steps, and by a dip to half its height."""
    ends = np.cumsum(episode_lengths)
    hidden = np.zeros(len(scores), bool)
    moments: list[int] = []
    for row in _highest_first(scores, hidden):
        number = np.searchsorted(ends, row, side="right")
        episode = range(ends[number] - episode_lengths[number], ends[number])
        stretch = _stretch(scores, row, episode)
        hidden[stretch] = True
        if scores[stretch].max() == scores[row]:
            moments.append(row)
            hidden[max(episode.start, row - gap) : min(episode.stop, row + gap + 1)] = True
            if len(moments) == count:
                break
    return np.array(moments)


def standard_error(values: np.ndarray) -> float | None:
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None


def top_overlap(first: np.ndarray, second: np.ndarray, share: float = 0.1) -> float:
    """How much of their top `share` of rows two scores have in common. Rows that tie with the last count."""
    count = max(1, round(share * len(first)))
    ours, theirs = (scores >= np.partition(scores, -count)[-count] for scores in (first, second))
    return float((ours & theirs).sum() / max(ours.sum(), theirs.sum()))
