"""Which pairs of segments to ask about, without a model. No way of choosing looks at rewards."""

import numpy as np

from keystate.core.pairs import sample_pairs
from keystate.core.segments import Segments

TEST_PERIOD = 5


def random_queries(pool: Segments, count: int, rng: np.random.Generator) -> np.ndarray:
    """The first rows of `count` distinct pairs from the pool, or of all there are (section 5.2)."""
    starts: np.ndarray = pool.starts[np.column_stack(sample_pairs(len(pool), count, rng))]
    return starts


def shifted(segments: Segments, episodes: Segments, rng: np.random.Generator) -> np.ndarray:
    """Where each segment starts once it is moved, within its episode, by up to its own length."""
    own = episodes[np.searchsorted(episodes.starts, segments.starts, side="right") - 1]
    shifts = rng.integers(1, segments.lengths + 1) * rng.choice([-1, 1], len(segments))
    starts: np.ndarray = np.clip(
        segments.starts + shifts, own.starts, own.starts + own.lengths - segments.lengths
    )
    return starts


def varied_queries(pool: Segments, episodes: Segments, count: int, rng: np.random.Generator) -> np.ndarray:
    """As `random_queries`, but up to half compare a segment with a shifted copy of itself.

    The steps that the two share cancel, so such a label is about the few at either end. Whole segments
    alone say little of which of their steps earned the return.
    """
    unrelated = random_queries(pool, count, rng)
    chosen = pool[rng.integers(len(pool), size=count // 2)]
    staggered = np.column_stack([chosen.starts, shifted(chosen, episodes, rng)])
    candidates = np.concatenate([staggered[staggered[:, 0] != staggered[:, 1]], unrelated])
    _, distinct = np.unique(np.sort(candidates, axis=1), axis=0, return_index=True)
    return rng.permutation(candidates[np.sort(distinct)[:count]])


def is_test_pair(rows: np.ndarray) -> np.ndarray:
    """Whether each pair of first rows is among the fifth that a model may never choose.

    Chosen pairs are hard on purpose, so accuracy is measured on these. Stored labels depend on this hash.
    """
    low, high = np.sort(rows, axis=1).astype(np.uint64).T
    mixed = (low * np.uint64(0x9E3779B97F4A7C15) + high) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed >> np.uint64(32)) % TEST_PERIOD == 0)


def random_starts(episodes: Segments, length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The first rows of independent segments, each from any one of the episodes, which must have room."""
    drawn = episodes[rng.integers(len(episodes), size=count)]
    return np.asarray(drawn.starts + rng.integers(drawn.lengths - length + 1))


def are_new(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each pair has two different segments, and is neither `known` nor an earlier one, either way."""
    _, firsts = np.unique(np.sort(np.concatenate([known, rows]), axis=1), axis=0, return_index=True)
    return np.asarray(np.isin(np.arange(len(rows)), firsts - len(known)) & (rows[:, 0] != rows[:, 1]))


def with_test_pairs(chosen: np.ndarray, at_random: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` pairs: those `chosen`, and in every fifth place a test pair from those `at_random`.

    Other random ones make up for any that are lacking.
    """
    tests, spare = at_random[testing := is_test_pair(at_random)], at_random[~testing]
    rest = np.concatenate([chosen, spare[are_new(spare, chosen)]])
    places = np.minimum(TEST_PERIOD // 2 + (TEST_PERIOD - 1) * np.arange(len(tests)), len(rest))
    return np.insert(rest, places, tests, axis=0)[:count]
