"""The measures by which a model and its top states are judged."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from keystate.core.familiarity import Familiarity
from keystate.core.features import reliance, separation
from keystate.core.inputs import discrete_choices
from keystate.core.selection import choose, looks_smooth
from tests.benchmarks.planted_rewards import SHAPES, average_precision, planted_rewards

samples = st.lists(st.integers(0, 9), min_size=1, max_size=30).map(np.array)


def far(training, *queries):
    familiarity = Familiarity.of(training.astype(np.float32))
    return [familiarity(np.atleast_2d(each)).mean() for each in queries]


def test_far_states_include_holes_in_the_data_and_changed_constants():
    def ring(count, seed):
        rng = np.random.default_rng(seed)
        angle, radius = rng.uniform(0, 7, count), rng.normal(1, 0.03, count)
        return np.column_stack([1e6 * radius * np.cos(angle), radius * np.sin(angle), np.full(count, 0.1)])

    fresh, hole, changed, huge = far(
        ring(20_000, 0), ring(20_000, 1), [0, 0, 0.1], [0, 1, 0.2], [0, 1e12, 0.1]
    )
    assert fresh < 0.005
    assert hole == changed == huge == 1


def test_a_few_distinct_states_are_all_familiar():
    states = np.eye(5)
    assert far(states.repeat(100, axis=0), states, np.zeros(5)) == [0, 1]
    assert far(states, states) == [0]
    assert far(states[:1], states[:1], states[1:]) == [0, 1]


def test_the_strongest_decay_wins_unless_another_trial_is_clearly_better():
    rng, decays = np.random.default_rng(0), np.array([0.6, 0.6, 0.03])
    noise = rng.normal(size=(3, 400))
    noise -= noise.mean(axis=1, keepdims=True)
    # The standard error of a difference is about 0.07.
    assert choose(noise + np.array([[1.1], [1], [0.9]]), decays) == 1
    assert choose(noise + np.array([[1.1], [1], [0.7]]), decays) == 2
    assert choose(noise + np.array([[np.nan], [np.nan], [1]]), decays) == 2
    assert choose(noise + np.array([[1.1], [1], [0.99]]), np.zeros(3)) == 2
    assert choose(np.empty((3, 0)), decays) == 0


def test_the_better_a_brief_fit_predicts_the_clearer_a_lead_it_takes_to_go_on():
    # The standard error of the lead is 0.05.
    simple, noise = np.ones(400), np.resize([-1, 1], 400)
    for accuracy, expected in ((0.7, [True, False, False]), (0.95, [True, True, False])):
        assert [
            looks_smooth(simple, simple + noise - lead, accuracy) for lead in (0.04, 0.1, 0.3)
        ] == expected
    assert not looks_smooth(np.empty(0), np.empty(0), None)


@given(samples, samples)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_separation_is_the_kolmogorov_smirnov_distance(first, second):
    assert separation(first, second) == pytest.approx(ks_2samp(first, second).statistic)


def test_reliance_tells_the_cause_from_a_feature_that_goes_along_with_it():
    rng = np.random.default_rng(0)
    usual = rng.normal(size=(20_000, 1)).repeat(2, axis=1)
    chosen = usual[usual[:, 0] > 2]
    found = [reliance(lambda states: states[:, 0] > 2, chosen, usual, column, rng) for column in (0, 1)]
    assert found == pytest.approx([0.977, 0], abs=0.02)


@pytest.mark.parametrize(
    ("actions", "choices"),
    [
        ([3, 1, 3], (1, 3)),
        ([[1], [0]], (0, 1)),
        ([0.5, 1], ()),
        ([[1, 0], [0, 1]], ()),
        (range(300), ()),
        ([[]], ()),
    ],
)
def test_which_actions_are_discrete(actions, choices):
    assert discrete_choices(np.array(actions, np.float32)) == choices


def test_average_precision():
    truth = np.array([True, False, True, False])
    assert average_precision(np.array([4, 3, 2, 1]), truth) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision(np.zeros(4), truth) == 0.5


@pytest.mark.parametrize("shape", SHAPES)
def test_each_planted_shape_marks_a_few_states_of_each_sign(shape):
    rng = np.random.default_rng(0)
    rewards = planted_rewards(shape, rng.normal(size=(20_000, 12)), np.full(20, 1000), rng)
    assert [(rewards == value).mean() for value in (2, 0)] == pytest.approx([0.03, 0.04], abs=0.015)
