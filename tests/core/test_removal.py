import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from keystate.core.cloning import clone
from keystate.core.devices import Compute
from keystate.core.policy import Policies
from keystate.core.ranking import descending, distinct, standard_error, top_moments, top_overlap, without_top

EXACT = Compute(torch.device("cpu"))


def test_the_highest_scores_go_first():
    order = descending(np.array([0.1, 5, 3, 0.2, 4, 0, 1, 2, 0.3, 0.4]), np.random.default_rng(0))
    assert sorted(without_top(order, 0.3)) == [0, 3, 5, 6, 7, 8, 9]
    assert without_top(order, 0.999).tolist() == [5]


def test_ties_are_removed_evenly_across_the_dataset():
    kept = without_top(descending(np.zeros(10_000), np.random.default_rng(0)), 0.4)
    assert (kept < 5000).mean() == pytest.approx(0.5, abs=0.03)


def test_neighbours_count_once_but_not_across_an_episodes_end():
    scores = np.array([0, 0, 8, 9, 7, 6, 0, 0, 5.0])
    assert top_moments(scores, np.array([4, 5]), count=3, gap=2).tolist() == [3, 4, 8]


@given(st.permutations(range(60)), st.integers(1, 8), st.integers(0, 5))
def test_top_moments_match_a_plain_greedy_search(values, count, gap):
    def joined(row, higher):
        between = values[min(row, higher) : max(row, higher) + 1]
        return row // 20 == higher // 20 and min(between) > values[row] / 2

    expected = []
    for row in np.argsort(values)[::-1]:
        apart = all(abs(row - other) > gap or row // 20 != other // 20 for other in expected)
        if apart and not any(joined(row, other) for other in range(60) if values[other] > values[row]):
            expected.append(row)
    assert top_moments(np.array(values), np.full(3, 20), count=count, gap=gap).tolist() == expected[:count]


def test_a_long_plateau_is_one_moment_even_below_thousands_of_higher_steps():
    scores = np.tile(np.concatenate([np.zeros(50), np.linspace(0.9, 1, 900), np.zeros(50)]), 30)
    scores[-30] = 0.1
    moments = top_moments(scores, np.full(30, 1000), count=31, gap=10)
    assert moments.tolist() == [*range(949, 30_000, 1000), 29_970]


def test_overlap_of_the_top_tenth():
    scores = np.arange(100.0)
    assert [top_overlap(scores, other) for other in (scores**2, np.roll(scores, -4), -scores)] == [1, 0.6, 0]
    # A constant score agrees with nothing in particular.
    assert top_overlap(scores, np.zeros(100)) == 0.1


def test_equal_subsets_are_kept_once():
    subsets, places = distinct([np.array(each) for each in ([0, 1], [1], [0, 1], [0], [1])])
    assert ([each.tolist() for each in subsets], places.tolist()) == ([[0, 1], [1], [0]], [0, 1, 0, 2, 1])


def test_standard_error():
    assert standard_error(np.array([1.0, 3.0])) == 1
    assert standard_error(np.array([1.0])) is None


def test_each_stacked_policy_learns_from_its_own_rows_only():
    states = np.random.default_rng(0).normal(size=(2000, 2)).astype(np.float32)
    actions = states[:, :1] * np.repeat([1, -1], 1000)[:, None].astype(np.float32)
    subsets = [np.arange(1000), np.arange(1000, 2000)]
    stacked = clone(states, actions, subsets, outputs=1, steps=100, seed=0, compute=EXACT)
    probe = np.tile([[1.0, 0.0]], (2, 1, 1))
    np.testing.assert_allclose(stacked.act(probe).ravel(), [1, -1], atol=0.1)
    alone = clone(states, actions, subsets[1:], outputs=1, steps=100, seed=0, compute=EXACT)
    np.testing.assert_allclose(alone.act(probe[:1]), stacked.act(probe)[1:], atol=0.01)
    np.testing.assert_array_equal(Policies.load(stacked.dump()).act(probe), stacked.act(probe))


def test_discrete_actions_are_cloned():
    states = np.random.default_rng(0).normal(size=(2000, 3)).astype(np.float32)
    policies = clone(
        states, states.argmax(axis=1), [np.arange(2000)], outputs=3, steps=100, seed=0, compute=EXACT
    )
    assert (policies.act(states[None])[0].argmax(axis=1) == states.argmax(axis=1)).mean() > 0.95
