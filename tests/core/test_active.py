import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from keystate.core import active, recipes
from keystate.core.agreement import agreement, difference_interval, wilson_interval
from keystate.core.queries import are_new, is_test_pair, random_starts, with_test_pairs
from keystate.core.reward_model import RewardModel
from keystate.core.segments import Segments

SEEDS = st.integers(0, 2**32 - 1)


def test_summaries_sum_the_rewards_and_the_layer_that_they_come_from():
    ensemble = RewardModel(recipes.architecture("bt", "fast", 3), [1, 2]).frozen()
    inputs = np.random.default_rng(0).normal(size=(9000, 3)).astype(np.float32)
    segments = Segments(np.array([5, 0, 100, 8999]), np.array([10, 7, 8000, 1]))
    returns, features = active.summaries(ensemble, inputs, segments)
    np.testing.assert_allclose(returns, segments.totals(ensemble(inputs)[0].mean(axis=0)), rtol=1e-5)
    head, bias = (ensemble.numbers[f"head.{name}"] for name in ("weight", "bias"))
    np.testing.assert_allclose(
        features @ head.ravel() / 2 + bias.mean() * segments.lengths, returns, rtol=1e-4
    )


def test_a_label_shrinks_the_posterior_along_its_own_difference_and_a_foregone_one_does_not():
    covariance = active.posterior(np.array([[2.0, 0], [0, 2]]), np.array([0.0, 50]), prior_variance=1)
    np.testing.assert_allclose(covariance, np.diag([1 / (1 + 0.25 * 4), 1]), atol=1e-9)


def test_the_choice_passes_over_clear_winners_over_twins_and_over_what_it_has_just_asked():
    # A clear winner, the best, its near copy, another direction, and three pairs of twins.
    differences = np.array([[9.0, 0], [9, 0], [9, 0], [0, 8], [0, 0], [0, 0], [0, 0]])
    margins = np.array([30, 0.5, 0.6, 1, 0, 0, 0])
    assert active.most_doubtful(differences, margins, np.eye(2), 3).tolist() == [1, 3, 2]


@given(SEEDS, st.integers(2, 300), st.integers(0, 40))
def test_chosen_pairs_are_distinct_candidates(seed, size, count):
    rng = np.random.default_rng(seed)
    returns, features = rng.normal(size=size) * rng.integers(2), rng.normal(size=(size, 4)) * rng.integers(2)
    candidates = active.close_pairs(returns, 100, rng)
    best = active.best_queries(returns, features, rng.integers(size, size=(5, 2)), candidates, count)
    assert len(best) == min(count, len(candidates))
    assert are_new(best, best[:0]).all()
    assert not are_new(best, candidates).any()


def test_the_test_pairs_are_a_fifth_and_never_change():
    rows = np.column_stack([np.arange(0, 6_000_000, 60), np.arange(60, 6_000_060, 60)])
    assert is_test_pair(rows).mean() == pytest.approx(0.2, abs=0.005)
    np.testing.assert_array_equal(is_test_pair(rows), is_test_pair(rows[:, ::-1]))
    assert np.flatnonzero(is_test_pair(rows))[:6].tolist() == [15, 26, 36, 38, 44, 46]


def test_every_fifth_query_is_a_test_pair_and_random_ones_fill_in():
    drawn = np.random.default_rng(0).integers(10**6, size=(200, 2))
    chosen = drawn[~is_test_pair(drawn)][-6:]
    rows = with_test_pairs(chosen, drawn, 20)
    tests = is_test_pair(rows)
    assert np.flatnonzero(tests).tolist() == [2, 7, 12, 17]
    np.testing.assert_array_equal(rows[~tests][:6], chosen)
    assert are_new(rows, rows[:0]).sum() == 20


def test_random_segments_reach_every_place_in_their_episodes_and_no_other():
    starts = random_starts(Segments(np.array([0, 10]), np.array([4, 3])), 3, 200, np.random.default_rng(0))
    assert set(starts) == {0, 1, 10}


def test_agreement_weighs_each_answer_alike():
    # Units of two to four answers. 32 of the 40 match, and 344 of 1,560 would by chance.
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11"]
    assert agreement(units) == pytest.approx((0.8, 1 - 0.2 / (1 - 344 / 1560)))
    assert agreement(["aa", "aaa"]) == (1, None)
    assert agreement([]) == (None, None)


def test_the_intervals_match_scipys_and_worked_values():
    for successes, count in [(0, 5), (81, 263), (29, 29)]:
        expected = binomtest(successes, count).proportion_ci(method="wilson")
        assert wilson_interval(successes / count, count) == pytest.approx(tuple(expected), abs=1e-6)
    assert difference_interval(56 / 70, 70, 48 / 80, 80) == pytest.approx((0.0524, 0.3339), abs=1e-4)
