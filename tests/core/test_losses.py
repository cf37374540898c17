"""Expected values are worked out by hand from the paper's equations 1 to 7."""

import math

import numpy as np
import pytest
import torch

from keystate.core.fitting import Batch, batch_of, objective
from keystate.core.losses import cross_entropy, preference_logits, root_sparsity, roughness, sparsity
from keystate.core.optimiser import Adam, descend, one_cycle, orthogonalised, penalty_ramp
from keystate.core.pairs import Pairs
from keystate.core.reward_model import Architecture, RewardModel
from keystate.core.segments import Segments

# Three segments of three steps, with returns 1·2 − 2·1 + 0·5 = 0, 0.5·(2 + 2 − 2) = 1, and 3·1 = 3.
WEIGHTS = torch.tensor([[1.0, -2.0, 0.0], [0.5, 0.5, 0.5], [0.0, 3.0, 0.0]])
VALUES = torch.tensor([[2.0, 1.0, 5.0], [2.0, 2.0, -2.0], [7.0, 1.0, 7.0]])
INSIDE = torch.ones(3, 3)


def by_hand(architecture, parameters):
    model = RewardModel(architecture, [0])
    assert set(parameters) == {name for name, _ in model.named_parameters()}
    model.load_state_dict({name: torch.tensor([value]) for name, value in parameters.items()}, strict=False)
    return model


def loss_of(model, states, segments, pairs, lambdas=((0.1, 0.01),)):
    rows, *rest = map(torch.from_numpy, batch_of(pairs[np.arange(len(pairs))[None]], segments))
    return objective(model, Batch(states[rows], *rest), lambdas and torch.tensor(lambdas)).item()


def loss(*columns, **options):
    # A state is a weight and a value, and the model passes both through.
    model = by_hand(
        Architecture("product", 2, encoder=(2,), weighting=(), activation="elu"),
        {
            "encoder.0.weight": [[1.0, 0.0], [0.0, 1.0]],
            "encoder.0.bias": [[0.0, 0.0]],
            "weighting.0.weight": [[1.0], [0.0]],
            "weighting.0.bias": [[0.0]],
            "head.weight": [[0.0], [1.0]],
        },
    )
    states = torch.stack([WEIGHTS.ravel(), VALUES.ravel()], dim=1)
    return loss_of(
        model, states, Segments.of_length(np.array([0, 3, 6]), 3), Pairs(*map(np.array, columns)), **options
    )


def test_each_term():
    assert preference_logits((WEIGHTS * VALUES)[torch.tensor([[0, 1], [2, 1]])]).tolist() == [-1, 2]
    assert sparsity(WEIGHTS).tolist() == [3, 1.5, 3]
    assert roughness(WEIGHTS, INSIDE).tolist() == [3**2 + 2**2, 0, 3**2 + 3**2]
    assert root_sparsity(torch.tensor([0, 0.03, 0.99])).item() == pytest.approx(0 + 0.1 + 0.9)


def test_the_whole_objective():
    # Segment 0 beats 1, and 1 beats 2.
    # Equation 5: (ln(1 + e¹) + ln(1 + e²)) / 2 = (1.313262 + 2.126928) / 2 = 1.720095
    # Equation 6: ((3 + 1.5) + (3 + 1.5)) / 2 = 4.5
    # Equation 7: ((13 + 0) + (18 + 0)) / 2 = 15.5
    assert loss([0, 2], [1, 1], [1.0, 0.0], [1.0, 1.0]) == pytest.approx(1.720095 + 0.1 * 4.5 + 0.01 * 15.5)


def test_without_penalties_only_the_cross_entropy_is_left():
    assert loss([0, 2], [1, 1], [1.0, 0.0], [1.0, 1.0], lambdas=None) == pytest.approx(1.720095)


def test_a_tie_is_half_a_win_each_way():
    # (ln(1 + e¹) + ln(1 + e⁻¹)) / 2 = (1.313262 + 0.313262) / 2
    assert cross_entropy(torch.tensor([-1.0]), torch.tensor([0.5])).item() == pytest.approx(0.813262)


def test_merged_labels_give_the_loss_of_the_separate_ones():
    separate = loss([0, 0, 1, 2], [1, 1, 0, 1], [1.0, 1.0, 1.0, 0.0], [1.0] * 4)
    assert loss([0, 2], [1, 1], [2 / 3, 0.0], [3.0, 1.0]) == pytest.approx(separate)


def test_a_confident_mistake_stays_finite():
    assert cross_entropy(torch.tensor([-1e4]), torch.tensor([1.0])).item() == 1e4


def test_a_slip_caps_what_a_mistake_can_cost():
    logits, slip = torch.tensor([-1e4, 0, math.log(3), 1e4], dtype=torch.float64), torch.tensor(0.1)
    # The chance of the label is 0.1 + 0.8·σ(logit).
    expected = [-math.log(chance) for chance in (0.1, 0.5, 0.7, 0.9)]
    assert cross_entropy(logits, torch.ones(4, dtype=torch.float64), slip).tolist() == pytest.approx(expected)


def test_the_published_model_from_states_to_loss_with_segments_of_two_lengths():
    # z = (s, 1), w = s − 1 and θ = (1, 2), so the reward is (s − 1)(s + 2).
    model = by_hand(
        Architecture("product", 1, encoder=(2,), weighting=(), activation="elu"),
        {
            "encoder.0.weight": [[1.0, 0.0]],
            "encoder.0.bias": [[0.0, 1.0]],
            "weighting.0.weight": [[1.0], [0.0]],
            "weighting.0.bias": [[-1.0]],
            "head.weight": [[1.0], [2.0]],
        },
    )
    states = torch.tensor([[0.0], [2.0], [1.0], [3.0], [-1.0]])
    segments = Segments(np.array([0, 3]), np.array([3, 2]))
    pairs = Pairs.merged(np.array([0]), np.array([1]), np.array([1.0]))
    # Weights (−1, 1, 0) and (2, −2); returns −2 + 4 + 0 = 2 and 10 − 2 = 8.
    # Equation 6: 2 + 4. Equation 7: (4 + 1) + 16, with no step from the short segment's end to zero.
    assert loss_of(model, states, segments, pairs) == pytest.approx(
        math.log(1 + math.exp(6)) + 0.1 * 6 + 0.01 * 21
    )


def test_the_default_models_reward_is_its_weight_times_a_bounded_value():
    model = RewardModel(Architecture("gated", 3, (8,), (), "relu"), [0, 1])
    rewards, weights = model(30 * torch.randn(2, 500, 3, generator=torch.Generator().manual_seed(0)))
    assert (rewards.abs() <= weights).all()
    # Four gates of one half each, however large the inputs or the other parameters.
    assert 1 < weights.max() <= 2
    assert rewards.min() < 0 < rewards.max()


def test_schedules():
    assert [penalty_ramp(done) for done in (0, 0.25, 0.5, 0.9)] == [0, 0.5, 1, 1]
    assert [one_cycle(done) for done in (0, 0.2, 0.6, 1)] == pytest.approx([0.04, 1, 0.5, 0])


def test_adam_follows_torchs_own():
    ours, theirs = (torch.arange(6.0).reshape(2, 3).requires_grad_() for _ in range(2))
    optimiser, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    factor = torch.tensor([[1.0, -2.0], [3.0, 0.5], [0.0, 4.0]])
    for _ in range(20):
        descend((ours.T * factor).sin().sum(), [optimiser], 0.1)
        reference.zero_grad()
        (theirs.T * factor).sin().sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("shape", [(3, 5, 40), (3, 40, 5)])
def test_orthogonalising_keeps_each_matrixs_directions_and_evens_out_their_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    matrices *= torch.tensor([1e-3, 1, 1e3])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    sizes = left.mT @ orthogonalised(matrices) @ right.mT
    torch.testing.assert_close(sizes * (1 - torch.eye(5)), torch.zeros(3, 5, 5), atol=1e-3, rtol=0)
    assert 0.65 < sizes.diagonal(0, 1, 2).min() <= sizes.max() < 1.25
    assert not orthogonalised(torch.zeros(shape)).any()
