"""Which pairs of segments to ask about. Neither way of choosing looks at rewards."""

import numpy as np

from keystate.core.pairs import sample_pairs
from keystate.core.segments import Segments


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
