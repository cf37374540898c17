"""Labelled pairs of segments: sampling, merging, splitting and batching."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

TIE = 0.5
COMPARED_PAIRS = 20_000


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
        keys = low.astype(np.int64) * (high.max(initial=0) + 1) + high
        _, example, pair, labels = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        return cls(low[example], high[example], np.bincount(pair, for_low) / labels, labels)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(self.first[index], self.second[index], self.preference[index], self.labels[index])

    @property
    def tied(self) -> np.ndarray:
        tied: np.ndarray = self.preference == TIE
        return tied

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


def order_accuracy(returns: np.ndarray, true_returns: np.ndarray) -> float | None:
    """How often two segments' `returns` are in the order of their true ones, on the same pairs each time."""
    first, second = sample_pairs(len(returns), COMPARED_PAIRS, np.random.default_rng(0))
    return Pairs.merged(first, second, np.ones(len(first))).relabelled(true_returns).accuracy(returns)


def split_pairs(pairs: Pairs, share: float, rng: np.random.Generator) -> tuple[Pairs, Pairs]:
    """Pairs to train on and pairs to hold out, with tied and untied ones shared out alike.

    A pair's labels stay together, or the held-out part would test what training has already seen.
    """
    held_out = np.zeros(len(pairs), bool)
    for group in (np.flatnonzero(pairs.tied), np.flatnonzero(~pairs.tied)):
        held_out[rng.permutation(group)[: round(share * len(group))]] = True
    return pairs[~held_out], pairs[held_out]


def pair_batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless random batches of `size` places below `count`, or of all there are."""
    while True:
        order = rng.permutation(count)
        for start in range(0, max(1, count - size + 1), size):
            yield order[start : start + size]
