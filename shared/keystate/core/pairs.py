"""Labelled pairs of segments: sampling, synthetic labels, merging, splitting and batching."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keystate.core.segments import spans

TIE = 0.5


@dataclass(frozen=True)
class Pairs:
    """Distinct pairs. `preference` is the share of a pair's `labels` that favour its first segment."""

    first: np.ndarray
    second: np.ndarray
    preference: np.ndarray
    labels: np.ndarray

    @classmethod
    def merged(cls, first: np.ndarray, second: np.ndarray, preference: np.ndarray) -> Self:
        """Gather the labels of each pair, whichever way round it was shown. Pairs are sorted by `first`."""
        low, high = np.minimum(first, second), np.maximum(first, second)
        for_low = np.where(first == low, preference, 1 - preference)
        keys = low.astype(np.int64) * (high.max() + 1) + high
        _, example, pair, labels = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        return cls(low[example], high[example], np.bincount(pair, for_low) / labels, labels)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: np.ndarray) -> Self:
        return type(self)(self.first[index], self.second[index], self.preference[index], self.labels[index])

    @property
    def tied(self) -> np.ndarray:
        tied: np.ndarray = self.preference == TIE
        return tied

    def segments(self) -> np.ndarray:
        return np.union1d(self.first, self.second)

    def among(self, segments: np.ndarray) -> Self:
        """The same pairs, numbered by their places in the sorted array `segments`."""
        first, second = np.searchsorted(segments, self.first), np.searchsorted(segments, self.second)
        return replace(self, first=first, second=second)

    def relabelled(self, scores: np.ndarray) -> Self:
        """The same pairs, each won by the segment with the higher score."""
        return replace(self, preference=oracle_labels(scores[self.first], scores[self.second]))

    def accuracy(self, returns: np.ndarray) -> float | None:
        """The share of untied pairs that `returns` orders as their labels do. A draw counts as half."""
        untied = self[~self.tied]
        if not len(untied):
            return None
        predicted = untied.relabelled(returns).preference
        return float(np.where(untied.preference > TIE, predicted, 1 - predicted).mean())


def sample_pairs(segments: int, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`count` distinct pairs of distinct segments in random order, or all there are."""
    possible = segments * (segments - 1) // 2
    drawn = rng.choice(possible, min(count, possible), replace=False)
    # Pairs are numbered row by row through the triangle below the diagonal.
    high = ((1 + np.sqrt(1 + 8 * drawn)) // 2).astype(np.int64)
    low = drawn - high * (high - 1) // 2
    swap = rng.random(len(drawn)) < 0.5
    return np.where(swap, low, high), np.where(swap, high, low)


def oracle_labels(first_returns: np.ndarray, second_returns: np.ndarray) -> np.ndarray:
    labels: np.ndarray = (np.sign(first_returns - second_returns) + 1) / 2
    return labels


def bradley_terry_labels(
    first_returns: np.ndarray, second_returns: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One independent draw from equation 3 for each pair: 1 where the first segment wins."""
    noise = rng.logistic(size=len(first_returns))
    labels: np.ndarray = (first_returns - second_returns > noise).astype(np.float64)
    return labels


def split_pairs(pairs: Pairs, share: float, rng: np.random.Generator) -> tuple[Pairs, Pairs]:
    """Pairs to train on and pairs to hold out, with tied and untied ones shared out alike.

    A pair's labels stay together, or the held-out part would test what training has already seen.
    """
    held_out = np.zeros(len(pairs), bool)
    for group in (np.flatnonzero(pairs.tied), np.flatnonzero(~pairs.tied)):
        held_out[rng.permutation(group)[: round(share * len(group))]] = True
    return pairs[~held_out], pairs[held_out]


def pair_batches(pairs: Pairs, size: int, rng: np.random.Generator, *, fill: bool) -> Iterator[Pairs]:
    """Endless random batches of `size` pairs.

    With `fill`, a batch also takes every other pair among its segments, which costs no further encoding.
    """
    pairs = pairs[np.argsort(pairs.first, kind="stable")]
    present = np.zeros(max(pairs.first.max(), pairs.second.max()) + 1, bool)
    led_by = np.bincount(pairs.first, minlength=len(present))
    first_led = np.cumsum(led_by) - led_by
    while True:
        order = rng.permutation(len(pairs))
        for start in range(0, max(1, len(pairs) - size + 1), size):
            batch = pairs[order[start : start + size]]
            if fill:
                segments = batch.segments()
                candidates = spans(first_led[segments], led_by[segments])
                present[segments] = True
                batch = pairs[candidates[present[pairs.second[candidates]]]]
                present[segments] = False
            yield batch
