"""The offset and the scale of a reward, which preferences leave free and learning a policy does not."""

import numpy as np

from keystate.core.segments import PAPER_LENGTH, Segments, spans

DISCOUNT = 0.99
# Ending an episode is worth as much as going on like this share of its worst stretches.
WORST_SHARE = 0.01


def stretch_means(rewards: np.ndarray, episodes: Segments) -> np.ndarray:
    """The mean reward of every stretch of 60 steps, or of its whole episode where that is shorter."""
    lengths = np.minimum(episodes.lengths, PAPER_LENGTH)
    counts = episodes.lengths - lengths + 1
    starts, lengths = spans(episodes.starts, counts), np.repeat(lengths, counts)
    sums = np.append(0, np.cumsum(rewards, dtype=np.float64))
    return np.asarray((sums[starts + lengths] - sums[starts]) / lengths)


def anchor(rewards: np.ndarray, episodes: Segments, *, ending_is_good: bool) -> float:
    """The reward to count as zero, so that nearly every stretch is better than an end, or else worse.

    By stretches and not steps, since one rare penalty would otherwise pay every other step as much.
    """
    share = 1 - WORST_SHARE if ending_is_good else WORST_SHARE
    return float(np.quantile(stretch_means(rewards, episodes), share))


def scaled(rewards: np.ndarray, deviation: float) -> np.ndarray:
    """To this standard deviation, or to this size if they do not vary."""
    size = np.abs(rewards).max()
    spread = rewards.std(dtype=np.float64)
    return np.asarray(rewards * float(deviation / (spread if spread > 1e-6 * size else size or 1)))


def centred(rewards: np.ndarray, terminal: np.ndarray) -> np.ndarray:
    """Rewards under which every policy's value is lower by the same amount, and starts out near zero.

    One amount is taken off each step, and off all the steps that a terminal one forgoes, so that the mean is
    zero. A critic then need not spend its first thousands of updates, or its precision, on a constant.
    """
    steps = np.where(terminal, np.float32(1 / (1 - DISCOUNT)), np.float32(1))
    return np.asarray(rewards - steps * float(rewards.mean(dtype=np.float64) / steps.mean(dtype=np.float64)))
