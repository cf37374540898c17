"""Made-up rewards on real states, so that it is known which states matter.

Each shape gives the states that earn +1 and those that earn −1, on top of a constant. `states` are
standardised, and `first_steps` marks where episodes begin.
"""

import numpy as np

GOOD, BAD = 0.03, 0.04


def lowest(values, share):
    return values < np.quantile(values, share)


def ball(states, share, rng):
    return lowest(np.square(states - rng.choice(states)).sum(axis=1), share)


def half_space(states, share, rng):
    return lowest(states @ rng.normal(size=states.shape[1]), share)


def box(states, share, rng):
    """Bounded on both sides in four features."""
    features = states[:, rng.choice(states.shape[1], 4, replace=False)]
    return lowest(np.abs(features - rng.choice(features)).max(axis=1), share)


def conjunction(states, share, rng):
    """Three features, each beyond a threshold."""
    features = states[:, rng.choice(states.shape[1], 3, replace=False)] * rng.choice([-1, 1], 3)
    return lowest(features.max(axis=1), share)


def event(states, first_steps, share, rng):
    """The three steps after a feature rises through a level. The state alone need not give that away."""
    feature = states[:, rng.integers(states.shape[1])]
    for level in np.quantile(feature, np.linspace(0.995, 0.5, 100)):
        during = rising = (feature > level) & (np.roll(feature, 1) <= level) & ~first_steps
        for _ in range(2):
            during = rising | (np.roll(during, 1) & ~first_steps)
        if during.mean() >= share:
            break
    return during


def _two(good, bad):
    return lambda states, first_steps, rng: (good(states, GOOD, rng), bad(states, BAD, rng))


SHAPES = {
    "ball-and-half-space": _two(ball, half_space),
    "half-spaces": _two(half_space, half_space),
    "boxes": _two(box, box),
    "conjunctions": _two(conjunction, conjunction),
    "events": lambda states, first_steps, rng: [
        event(states, first_steps, share, rng) for share in (GOOD, BAD)
    ],
}


def planted_rewards(shape, states, lengths, rng):
    varying = states[:, states.std(axis=0) > 0].astype(np.float64)
    first_steps = np.isin(np.arange(len(states)), np.cumsum(lengths) - lengths)
    good, bad = SHAPES[shape]((varying - varying.mean(axis=0)) / varying.std(axis=0), first_steps, rng)
    return 1.0 + good - bad


def average_precision(scores, truth):
    """Tied scores are taken together, so their order does not matter."""
    _, level = np.unique(-scores, return_inverse=True)
    hits = np.bincount(level, truth)
    return float((hits * np.cumsum(hits) / np.cumsum(np.bincount(level))).sum() / hits.sum())
