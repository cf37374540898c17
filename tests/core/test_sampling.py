from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keystate.core.pairs import Pairs, pair_batches, sample_pairs, split_pairs
from keystate.core.queries import random_queries, varied_queries
from keystate.core.segments import Segments, default_length, sample_segments, segments_needed

rngs = st.integers(0, 1000).map(np.random.default_rng)
ranges = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 10)), min_size=1, max_size=12)
labels = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.sampled_from([0, 0.5, 1])), min_size=1)


def pairs_of(rows):
    return Pairs.merged(*(np.array(column) for column in zip(*rows, strict=True)))


def keys(pairs):
    return set(zip(pairs.first.tolist(), pairs.second.tolist(), strict=True))


def test_the_papers_pool_is_three_segments_from_each_of_250_episodes():
    episodes, _ = sample_segments(
        np.full(1000, 1000), episodes=250, count=750, length=60, rng=np.random.default_rng(0)
    )
    assert np.unique(episodes, return_counts=True)[1].tolist() == [3] * 250


@given(st.lists(st.integers(1, 30), min_size=1, max_size=20), st.integers(1, 200), st.integers(1, 12), rngs)
def test_segments_are_distinct_inside_their_episodes_and_as_many_as_fit(lengths, count, length, rng):
    lengths = np.array(lengths)
    episodes, starts = sample_segments(lengths, episodes=250, count=count, length=length, rng=rng)
    assert (starts >= 0).all()
    assert (starts + length <= lengths[episodes]).all()
    room = np.maximum(lengths - length + 1, 0).sum()
    assert len(set(zip(episodes, starts, strict=True))) == len(starts) == min(count, room)


@pytest.mark.parametrize(("lengths", "expected"), [([1000, 1000, 5], 60), ([20, 22, 900], 11), ([1, 1], 1)])
def test_default_length(lengths, expected):
    assert default_length(np.array(lengths)) == expected


@given(st.integers(1, 10**6))
def test_segments_needed_is_the_fewest(pairs):
    n = segments_needed(pairs)
    assert (n - 1) * (n - 2) // 2 < pairs <= n * (n - 1) // 2


@given(ranges)
def test_totals_and_compaction_agree_with_slicing(spans):
    segments = Segments(*np.array(spans).T)
    values = np.arange(max(start + length for start, length in spans)) ** 2.0
    expected = [values[start : start + length].sum() for start, length in spans]
    rows, compacted = segments.compacted()
    assert segments.totals(values).tolist() == compacted.totals(values[rows]).tolist() == expected
    assert rows.tolist() == sorted(set(segments.rows()))


def test_equal_rewards_give_exactly_equal_returns():
    segments = Segments(np.arange(0, 9000, 7), np.full(1286, 60))
    assert np.ptp(segments.totals(np.full(10_000, 0.1))) == 0


@given(st.integers(2, 40) | st.just(1_000_000), st.integers(1, 900), rngs)
def test_sampled_pairs_are_distinct(segments, count, rng):
    first, second = sample_pairs(segments, count, rng)
    unordered = {frozenset(pair) for pair in zip(first, second, strict=True)}
    assert len(unordered) == len(first) == min(count, segments * (segments - 1) // 2)
    assert all(len(pair) == 2 and min(pair) >= 0 and max(pair) < segments for pair in unordered)


def test_merging_turns_a_swapped_pair_round():
    pairs = pairs_of([(3, 1, 1.0), (1, 3, 0.0), (1, 3, 0.5), (1, 3, 1.0), (0, 2, 1.0), (2, 0, 1.0)])
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([0, 1], [2, 3])
    assert pairs.preference.tolist() == [0.5, 1.5 / 4]
    assert (pairs.labels.tolist(), pairs.tied.tolist()) == ([2, 4], [True, False])


def test_accuracy_leaves_out_ties_and_gives_a_constant_model_one_half():
    pairs = pairs_of([(0, 1, 1.0), (1, 2, 0.0), (0, 2, 1.0), (2, 3, 0.5)])
    assert pairs.accuracy(np.array([2.0, 1.0, 3.0, 9.0])) == pytest.approx(2 / 3)
    assert pairs.accuracy(np.zeros(4)) == 0.5
    assert pairs[pairs.tied].accuracy(np.zeros(4)) is None


@given(labels, rngs)
def test_no_pair_is_on_both_sides_of_the_split(rows, rng):
    pairs = pairs_of(rows)
    training, held_out = split_pairs(pairs, 0.1, rng)
    assert not keys(training) & keys(held_out)
    assert training.labels.sum() + held_out.labels.sum() == len(rows)
    assert pairs.tied.all() or not training.tied.all()


def test_batches_go_through_all_pairs_before_repeating_one():
    batches = list(islice(pair_batches(12, 4, np.random.default_rng(0)), 3))
    assert sorted(np.concatenate(batches)) == list(range(12))
    assert [len(batch) for batch in batches] == [4, 4, 4]


def episodes_of(lengths):
    return Segments(np.cumsum(lengths) - lengths, np.array(lengths))


@given(st.lists(st.integers(6, 30), min_size=1, max_size=8), st.integers(1, 300), rngs)
def test_varied_queries_are_distinct_inside_their_episodes_and_as_many_as_random_ones(lengths, count, rng):
    episodes = episodes_of(lengths)
    pool = episodes.sample(4 * count, 5, rng)
    rows = varied_queries(pool, episodes, count, rng)
    assert len({frozenset(pair) for pair in rows.tolist() if pair[0] != pair[1]}) == len(rows)
    assert len(rows) == len(random_queries(pool, count, rng))
    episode_of = np.repeat(np.arange(len(lengths)), lengths)
    assert rows.min() >= 0
    np.testing.assert_array_equal(episode_of[rows], episode_of[rows + 4])


def test_half_of_the_varied_queries_overlap_and_neither_side_is_the_earlier():
    rng, episodes = np.random.default_rng(0), episodes_of([1000] * 250)
    shifts = np.diff(varied_queries(episodes.sample(20_000, 60, rng), episodes, 5000, rng))
    assert (np.abs(shifts) <= 60).mean() == pytest.approx(0.5, abs=0.01)
    assert (shifts > 0).mean() == pytest.approx(0.5, abs=0.03)


@given(ranges)
def test_gaps_are_the_uncovered_steps_split_where_episodes_end(spans):
    segments = Segments(*np.array(spans).T)
    gaps = segments.gaps(episodes_of([25, 25]))
    assert gaps.rows().tolist() == [row for row in range(50) if not segments.covers(row)]
    ends = gaps.starts + gaps.lengths
    assert ((gaps.starts >= 25) | (ends <= 25)).all()
    assert set(ends) & set(gaps.starts) <= {25}
