"""Expected values are worked out by hand from the paper's equations 1 to 7."""

import math

import numpy as np
import pytest
import torch

from keystate.core.fitting import batch_loss
from keystate.core.losses import cross_entropy, objective, preference_logits, roughness, sparsity
from keystate.core.optimiser import Adam, one_cycle, penalty_ramp
from keystate.core.pairs import Pairs
from keystate.core.reward_model import Architecture, RewardModel
from keystate.core.segments import Segments

# Three segments of three steps, with returns 1·2 − 2·1 + 0·5 = 0, 0.5·(2 + 2 − 2) = 1, and 3·1 = 3.
WEIGHTS = torch.tensor([[1.0, -2.0, 0.0], [0.5, 0.5, 0.5], [0.0, 3.0, 0.0]])
VALUES = torch.tensor([[2.0, 1.0, 5.0], [2.0, 2.0, -2.0], [7.0, 1.0, 7.0]])
INSIDE = torch.ones(3, 3, dtype=torch.bool)


def loss(first, second, preference, labels, weights=WEIGHTS):
    columns = {"first": first, "second": second, "preference": preference, "labels": labels}
    tensors = {name: torch.tensor(column) for name, column in columns.items()}
    return objective(WEIGHTS * VALUES, weights, INSIDE, **tensors, lambda1=0.1, lambda2=0.01).item()


def test_each_term():
    assert preference_logits(WEIGHTS * VALUES, torch.tensor([0, 2]), torch.tensor([1, 1])).tolist() == [-1, 2]
    assert sparsity(WEIGHTS).tolist() == [3, 1.5, 3]
    assert roughness(WEIGHTS, INSIDE).tolist() == [3**2 + 2**2, 0, 3**2 + 3**2]


def test_the_whole_objective():
    # Segment 0 beats 1, and 1 beats 2.
    # Equation 5: (ln(1 + e¹) + ln(1 + e²)) / 2 = (1.313262 + 2.126928) / 2 = 1.720095
    # Equation 6: ((3 + 1.5) + (3 + 1.5)) / 2 = 4.5
    # Equation 7: ((13 + 0) + (18 + 0)) / 2 = 15.5
    assert loss([0, 2], [1, 1], [1.0, 0.0], [1.0, 1.0]) == pytest.approx(1.720095 + 0.1 * 4.5 + 0.01 * 15.5)


def test_a_model_without_weights_has_no_penalties():
    assert loss([0, 2], [1, 1], [1.0, 0.0], [1.0, 1.0], weights=None) == pytest.approx(1.720095)


def test_a_tie_is_half_a_win_each_way():
    # (ln(1 + e¹) + ln(1 + e⁻¹)) / 2 = (1.313262 + 0.313262) / 2
    assert cross_entropy(torch.tensor([-1.0]), torch.tensor([0.5])).item() == pytest.approx(0.813262)


def test_merged_labels_give_the_loss_of_the_separate_ones():
    separate = loss([0, 0, 1, 2], [1, 1, 0, 1], [1.0, 1.0, 1.0, 0.0], [1.0] * 4)
    assert loss([0, 2], [1, 1], [2 / 3, 0.0], [3.0, 1.0]) == pytest.approx(separate)


def test_a_confident_mistake_stays_finite():
    assert cross_entropy(torch.tensor([-1e4]), torch.tensor([1.0])).item() == 1e4


def test_the_published_model_from_states_to_loss_with_segments_of_two_lengths():
    # z = (s, 1), w = s − 1 and θ = (1, 2), so the reward is (s − 1)(s + 2).
    model = RewardModel(Architecture("product", 1, encoder=(2,), weighting=(), activation="elu"), seed=0)
    by_hand = {
        "encoder.0.weight": [[[1.0, 0.0]]],
        "encoder.0.bias": [[[0.0, 1.0]]],
        "weighting.0.weight": [[[1.0], [0.0]]],
        "weighting.0.bias": [[[-1.0]]],
        "value.weight": [[[1.0], [2.0]]],
    }
    assert set(by_hand) == {name for name, _ in model.named_parameters()}
    model.load_state_dict({name: torch.tensor(value) for name, value in by_hand.items()}, strict=False)
    states = torch.tensor([[0.0], [2.0], [1.0], [3.0], [-1.0]])
    segments = Segments(np.array([0, 3]), np.array([3, 2]))
    pairs = Pairs.merged(np.array([0]), np.array([1]), np.array([1.0]))
    # Weights (−1, 1, 0) and (2, −2); returns −2 + 4 + 0 = 2 and 10 − 2 = 8.
    # Equation 6: 2 + 4. Equation 7: (4 + 1) + 16, with no step from the short segment's end to zero.
    expected = math.log(1 + math.exp(6)) + 0.1 * 6 + 0.01 * 21
    assert batch_loss(model, states, segments, pairs, (0.1, 0.01), torch.float32).item() == pytest.approx(
        expected
    )


def test_schedules():
    assert [penalty_ramp(done) for done in (0, 0.25, 0.5, 0.9)] == [0, 0.5, 1, 1]
    assert [one_cycle(done) for done in (0, 0.2, 0.6, 1)] == pytest.approx([0.04, 1, 0.5, 0])


def test_adam_follows_torchs_own():
    ours, theirs = (torch.arange(6.0).reshape(2, 3).requires_grad_() for _ in range(2))
    optimiser, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    factor = torch.tensor([[1.0, -2.0], [3.0, 0.5], [0.0, 4.0]])
    for _ in range(20):
        optimiser.descend((ours.T * factor).sin().sum(), 0.1)
        reference.zero_grad()
        (theirs.T * factor).sin().sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)
