import numpy as np
import pytest

from keystate.core.segments import Segments
from keystate.core.teachers import answered, labels, perceived_returns

RETURNS = np.random.default_rng(0).normal(size=(20_000, 2))
FIRST_WINS = RETURNS[:, 0] > RETURNS[:, 1]


def taught(teacher, returns=RETURNS):
    return labels(teacher, np.array(returns), np.random.default_rng(0))


def test_the_stochastic_teacher_follows_equation_3():
    drawn = taught("stochastic", [[3.0, 2.0]] * 100_000)
    assert drawn.mean() == pytest.approx(np.e**3 / (np.e**3 + np.e**2), abs=0.005)


def test_the_oracle_is_always_right_and_ties_equal_returns():
    assert taught("oracle", [[1, 0], [0, 1e-9], [2, 2]]).tolist() == [1, 0, 0.5]


def test_the_mistaken_teacher_flips_a_tenth_however_clear_the_difference():
    assert (taught("mistake", 1000 * RETURNS) != FIRST_WINS).mean() == pytest.approx(0.1, abs=0.01)


def test_the_myopic_teacher_weighs_late_steps_most():
    rewards, segments = np.array([1.0, 0, 0, 0, 0, 0.9]), Segments.of_length(np.array([0, 3]), 3)
    assert perceived_returns("myopic", rewards, segments) == pytest.approx([0.81, 0.9])
    assert perceived_returns("oracle", rewards, segments).tolist() == [1, 0.9]


@pytest.mark.parametrize("offset", [0, 100])
def test_skipping_and_tying_take_a_tenth_whatever_the_rewards_offset(offset):
    kept, tied = answered("skip", RETURNS + offset), taught("equal", RETURNS + offset) == 0.5
    assert ((~kept).mean(), tied.mean()) == pytest.approx((0.1, 0.1))
    assert RETURNS[~kept].max() < RETURNS[kept].max(axis=1).min()
    assert np.abs(np.diff(RETURNS[tied])).max() < np.abs(np.diff(RETURNS[~tied])).min()
    np.testing.assert_array_equal(taught("equal")[~tied], FIRST_WINS[~tied])


def test_a_lone_pair_is_neither_skipped_nor_tied():
    assert answered("skip", RETURNS[:1]).all()
    assert taught("equal", RETURNS[:1]) == FIRST_WINS[:1]
