"""Stretches of consecutive steps, and how the paper samples them (section 5.2)."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

PAPER_LENGTH = 60


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges [start, start + length), one after another."""
    before = np.cumsum(lengths) - lengths
    rows: np.ndarray = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return rows


def rows_at(places: np.ndarray, skipped: np.ndarray) -> np.ndarray:
    """The rows at these places, counting all rows but the `skipped`, which are sorted."""
    return np.asarray(places + np.searchsorted(skipped - np.arange(len(skipped)), places, side="right"))


@dataclass(frozen=True)
class Segments:
    """Ranges of rows in an array of steps."""

    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of_length(cls, starts: np.ndarray, length: int) -> Self:
        return cls(starts, np.full_like(starts, length))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: np.ndarray) -> Self:
        return type(self)(self.starts[index], self.lengths[index])

    def rows(self) -> np.ndarray:
        return spans(self.starts, self.lengths)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` over each segment."""
        # Differences of a running sum would round, and so split segments whose returns are equal.
        order = np.argsort(self.starts)
        bounds = np.column_stack([self.starts, self.starts + self.lengths])[order].ravel()
        totals = np.empty(len(self))
        totals[order] = np.add.reduceat(np.append(values, 0.0), bounds, dtype=np.float64)[::2]
        return totals

    def sample(self, count: int, length: int, rng: np.random.Generator) -> Self:
        """Up to `count` distinct segments that lie within these, spread evenly over them."""
        within, starts = sample_segments(
            self.lengths, episodes=len(self), count=count, length=length, rng=rng
        )
        return self.of_length(self.starts[within] + starts, length)

    def recent(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Each row and those before it, the earliest first. A segment's first row fills any gap."""
        if count == 1:
            return rows[..., None]
        starts = self.starts[np.searchsorted(self.starts, rows, side="right") - 1]
        return np.asarray(np.maximum(rows[..., None] - np.arange(count)[::-1], starts[..., None]))

    def covers(self, row: int) -> bool:
        return bool(((self.starts <= row) & (row < self.starts + self.lengths)).any())

    def gaps(self, episodes: "Segments") -> Self:
        """The stretches of `episodes`, which lie end to end, that no segment touches."""
        covered, _ = self.compacted()
        starts = np.setdiff1d(np.union1d(episodes.starts, covered + 1), covered)
        stops = np.union1d(episodes.starts + episodes.lengths, covered)
        starts = starts[starts < stops[-1]]
        return type(self)(starts, stops[np.searchsorted(stops, starts, side="right")] - starts)

    def runs_of(self, kept: np.ndarray) -> Self:
        """The stretches of these segments, which lie end to end, in which every row is `kept`."""
        opens = kept & ~np.roll(kept, 1)
        opens[self.starts] = kept[self.starts]
        starts = np.flatnonzero(opens)
        return type(self)(starts, np.add.reduceat(kept, starts, dtype=np.int64))

    def compacted(self, without: np.ndarray | None = None) -> tuple[np.ndarray, Self]:
        """The rows that any segment covers, and the same segments in an array of only those rows."""
        ends = self.starts + self.lengths
        size = int(ends.max()) + 1
        depth = np.cumsum(np.bincount(self.starts, minlength=size) - np.bincount(ends, minlength=size))
        if without is not None:
            depth[without[without < size]] = 0
        covered = np.flatnonzero(depth)
        starts = np.searchsorted(covered, self.starts)
        return covered, type(self)(starts, np.searchsorted(covered, ends) - starts)


def default_length(episode_lengths: np.ndarray) -> int:
    """The paper's 60 steps, or half the median episode where most episodes have no room for that."""
    median = int(np.median(episode_lengths))
    return PAPER_LENGTH if median > PAPER_LENGTH else max(1, median // 2)


def segments_needed(pairs: int) -> int:
    """The fewest segments that make so many distinct pairs."""
    return (math.isqrt(8 * pairs - 1) + 1) // 2 + 1


def share_out(total: int, room: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Split `total` as evenly as `room` allows."""
    shares = np.zeros_like(room)
    while (left := min(total, room.sum()) - shares.sum()) > 0:
        takers = rng.permutation(np.flatnonzero(shares < room))[:left]
        shares[takers] = np.minimum(room[takers], shares[takers] + left // len(takers))
    return shares


def some_episodes(
    episode_lengths: np.ndarray, count: int, length: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` of those that have room for a segment."""
    return np.sort(rng.permutation(np.flatnonzero(episode_lengths >= length))[:count])


def sample_segments(
    episode_lengths: np.ndarray, *, episodes: int, count: int, length: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The episodes and first steps of up to `count` distinct segments, spread evenly over `episodes`.

    With fewer episodes than that, each gives more segments. Episodes shorter than `length` give none.
    """
    chosen = some_episodes(episode_lengths, episodes, length, rng)
    room = episode_lengths[chosen] - length + 1
    shares = share_out(count, room, rng)
    starts = [rng.choice(size, share, replace=False) for size, share in zip(room, shares, strict=True)]
    return np.repeat(chosen, shares), np.concatenate([np.empty(0, np.int64), *starts])
