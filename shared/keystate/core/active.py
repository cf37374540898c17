"""Which pairs a fitted model would learn most from. docs/labelling.md gives the reasons."""

import numpy as np

from keystate.core.inference import Ensemble
from keystate.core.inputs import Rows
from keystate.core.segments import Segments

STEPS_AT_ONCE = 4096
# The prior variance of a return, as a multiple of the variance of the predicted ones.
PRIOR = 10.0
# p(1 − p) for an answer that is still to come, on a pair that is close.
INFORMATION = 0.2
# Close pairs are sought among this share of the pool on either side, in the order of predicted returns.
NEAR = 0.05


def summaries(ensemble: Ensemble, inputs: Rows, segments: Segments) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's predicted return, and the sum over its steps of every member's last hidden layer."""
    returns, features = [], []
    for some in np.array_split(
        np.arange(len(segments)), min(len(segments), segments.lengths.sum() // STEPS_AT_ONCE + 1)
    ):
        lengths = segments.lengths[some]
        rewards, hidden = ensemble.with_hidden(inputs[segments[some].rows()])
        firsts = np.cumsum(lengths) - lengths
        returns.append(np.add.reduceat(rewards.mean(axis=0), firsts, dtype=np.float64))
        features.append(np.add.reduceat(hidden, firsts, axis=1).T)
    return np.concatenate(returns), np.concatenate(features, dtype=np.float64)


def close_pairs(returns: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct pairs of places in `returns`, whose values are near each other."""
    first = rng.integers(len(returns), size=count)
    reach = max(10, int(NEAR * len(returns)))
    second = first + rng.integers(1, reach + 1, count)
    ranks = np.unique(np.column_stack([first, second])[second < len(returns)], axis=0)
    return np.asarray(np.argsort(returns, kind="stable")[ranks])


def posterior(differences: np.ndarray, margins: np.ndarray, prior_variance: float) -> np.ndarray:
    """The covariance of a Bradley-Terry model that is linear in the features, by Laplace's approximation.

    Each labelled pair gives the difference of its segments' features, and of their predicted returns.
    """
    information = 0.25 * (1 - np.tanh(margins / 2) ** 2)
    precision = np.eye(differences.shape[1]) / prior_variance + (differences.T * information) @ differences
    return np.linalg.inv(precision)


def most_doubtful(
    differences: np.ndarray, margins: np.ndarray, covariance: np.ndarray, count: int
) -> np.ndarray:
    """The places of up to `count` candidates, the best first.

    Each is the one whose margin is least beside its own deviation, so whose winner is most in doubt. Only
    the more uncertain half compete, since two segments that look alike are close but teach nothing. A
    choice shrinks the covariance as its answer will, so the next asks about something else.
    """
    variances = ((differences @ covariance) * differences).sum(axis=1)
    left, chosen = np.ones(len(margins), bool), list[int]()
    for _ in range(min(count, len(margins))):
        uncertain = left & (variances > np.median(variances[left]))
        competing = np.flatnonzero(uncertain if uncertain.any() else left)
        certainty = np.abs(margins[competing]) / np.sqrt(variances[competing].clip(1e-12))
        chosen.append(best := competing[certainty.argmin()])
        left[best] = False
        direction = covariance @ differences[best]
        gain = INFORMATION / (1 + INFORMATION * variances[best])
        covariance = covariance - gain * np.outer(direction, direction)
        variances -= gain * (differences @ direction) ** 2
    return np.array(chosen, np.int64)


def best_queries(
    returns: np.ndarray, features: np.ndarray, labelled: np.ndarray, candidates: np.ndarray, count: int
) -> np.ndarray:
    """Up to `count` of the `candidates`. These and `labelled` are pairs of places in the `summaries`."""
    scaled = features / max(np.sqrt(features.var(axis=0).sum()), 1e-12)

    def differences(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = pairs.T
        return scaled[first] - scaled[second], returns[first] - returns[second]

    covariance = posterior(*differences(labelled), PRIOR * max(returns.var(), 1e-6))
    return np.asarray(candidates[most_doubtful(*differences(candidates), covariance, count)])
