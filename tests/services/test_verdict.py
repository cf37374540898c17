import numpy as np
import pytest
from scipy.stats import ttest_rel

from keystate.specs.results import Arm, ModelInfo
from keystate_services.evaluation.verdict import compare, comparisons, verdict
from keystate_services.training.assessment import beats_chance

SOUND = ModelInfo.model_construct(learned_nothing=False)


def arms(**returns):
    """From each ranking's returns by fraction and seed."""
    return [
        Arm(ranking=ranking, fraction=0.1, mean=np.mean(seeds), returns=seeds)
        for ranking, table in returns.items()
        for seeds in np.atleast_2d(table).tolist()
    ]


def words(**returns):
    return list(verdict(comparisons(arms(**returns)), SOUND))


def test_the_interval_is_students_over_seeds_and_paired():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 4, 5)) + 100 * np.arange(5)
    found = compare("importance", "random", arms(importance=ours, random=theirs))
    expected = ttest_rel(theirs.mean(axis=0), ours.mean(axis=0)).confidence_interval(0.95)
    assert (found.low, found.high) == pytest.approx(expected)


def test_equal_rankings_are_told_apart_one_time_in_twenty():
    studies = np.random.default_rng(0).normal(size=(1000, 2, 4, 5))
    outcomes = [compare("a", "b", arms(a=ours, b=theirs)).outcome for ours, theirs in studies]
    assert np.mean(np.array(outcomes) != "unclear") == pytest.approx(0.05, abs=0.02)


def test_a_ranking_passes_only_if_it_beats_both_blind_controls():
    low, high, mixed = [100, 110, 120], [1000, 1000, 1000], [1000, 50, 900]
    passed = words(importance=low, reward=low, random=high, untrained=high)
    assert passed[0].startswith("Importance passes")
    assert "no more than removal by the reward's magnitude" in passed[1]
    assert passed[2] == (
        "Removal by importance hurts more than random removal: "
        "the return is 890 lower (95% confidence interval 865 to 915)."
    )
    doubted = words(importance=low, random=high, untrained=mixed)
    assert doubted[0].startswith("Importance is not confirmed")
    assert "is not shown to hurt more than removal by an untrained network" in doubted[2]
    reversed_ = words(importance=high, random=low)
    assert reversed_[0].startswith("Importance is not confirmed")
    assert (
        "hurts less than random removal: the return is 890 higher (95% confidence interval 865 to"
        in reversed_[1]
    )


def test_one_seed_or_no_control_confirms_nothing():
    lone = words(importance=[1], random=[1000], untrained=[1000])
    assert "not confirmed" in lone[0]
    assert "one seed gives no confidence interval" in lone[1]
    assert "no verdict" in words(importance=[1, 2])[0]


def test_an_own_ranking_is_compared_with_importance_too():
    found = comparisons(arms(importance=[5, 6], random=[9, 9], mine=[1, 2]))
    assert [(each.ranking, each.control) for each in found] == [
        ("importance", "random"),
        ("mine", "importance"),
        ("mine", "random"),
    ]


def test_what_counts_as_better_than_chance():
    # Guessing gets 10 of 10 one time in 1,024, and 9 of 9 one time in 512.
    cases = [(1, 10), (1, 9), (0.56, 1000), (0.54, 1000), (0, 1000), (None, 0)]
    assert [beats_chance(*case) for case in cases] == [True, False, True, False, False, False]
