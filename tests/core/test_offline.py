import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from keystate.core.offline import brac, gaussians, iql, qrdqn
from keystate.core.offline.agents import Setup
from keystate.core.offline.rewards import DISCOUNT, anchor, centred, scaled, stretch_means
from keystate.core.offline.transitions import Transitions
from keystate.core.policy import Policies
from keystate.core.policy_file import some_policies
from tests.core.examples import EXACT, episodes_of, screens_of, small_agent

KINDS = [(brac.Brac, False), (iql.Iql, False), (qrdqn.QrDqn, False), (qrdqn.QrDqn, True)]
NOISE = np.random.default_rng(0).standard_normal(1000, np.float32)


def test_stretches_stay_inside_their_episodes():
    rewards = np.concatenate([np.arange(61), [100, 200]])
    assert stretch_means(rewards, episodes_of(61, 2)).tolist() == [29.5, 30.5, 150]


@given(st.floats(-50, 50), st.floats(0.1, 100), st.booleans())
def test_the_offset_and_scale_that_labels_leave_free_make_no_difference(offset, scale, good):
    def settled(rewards):
        return scaled(rewards - anchor(rewards, episodes_of(500, 500), ending_is_good=good), 2.0)

    rewards = settled(NOISE)
    np.testing.assert_allclose(settled(scale * (NOISE + offset)), rewards, atol=1e-3)
    assert rewards.std() == pytest.approx(2, rel=1e-3)
    assert np.mean((stretch_means(rewards, episodes_of(500, 500)) < 0) == good) == pytest.approx(
        0.99, abs=0.003
    )


def test_a_reward_that_does_not_vary_keeps_its_sign():
    assert [scaled(np.full(3, value, np.float32), 2.0)[0] for value in (0.1, -7, 0)] == pytest.approx(
        [2, -2, 0]
    )


@given(st.integers(1, 900))
def test_centring_lowers_every_return_by_the_same_amount(length):
    rewards, terminal = NOISE + 3, np.arange(1000) == length - 1
    lost = rewards - centred(rewards, terminal)
    assert lost[:length] @ DISCOUNT ** np.arange(length) == pytest.approx(lost[-1] / (1 - DISCOUNT), rel=1e-4)
    assert lost.mean() == pytest.approx(rewards.mean())


@pytest.mark.parametrize("final_states", [False, True])
def test_no_transition_crosses_an_episodes_end(final_states):
    states = np.array([0, 1, 2, 10, 11, *[3, 12] * final_states], np.float32)[:, None]
    data = Transitions(states, np.arange(5), [np.zeros(5)], episodes_of(3, 2), np.array([False, True]), 3)
    before, actions, _, discounts, after = (each[0] for each in data.draw(200, [np.random.default_rng(0)]))
    drawn = {row: (*before[place], *after[place], discounts[place] > 0) for place, row in enumerate(actions)}
    expected = {0: (0, 0, 0, 0, 0, 1, True), 1: (0, 0, 1, 0, 1, 2, True), 3: (10, 10, 10, 10, 10, 11, True)}
    expected[4] = (10, 10, 11, 10, 11, 12 if final_states else 11, False)
    assert drawn == expected | ({2: (0, 1, 2, 1, 2, 3, True)} if final_states else {})


def test_the_divergence_is_that_of_the_two_gaussians():
    policy, clone = (
        gaussians.Gaussian(*torch.from_numpy(each).view(2, 50, 5)) for each in np.split(NOISE, 2)
    )
    expected = kl_divergence(*(Normal(each.mean, each.log_std.exp()) for each in (policy, clone))).sum(-1)
    torch.testing.assert_close(gaussians.divergence(policy, clone), expected)


def test_iqls_losses_by_hand():
    assert iql.expectile_loss(torch.tensor([2.0, -2.0])).tolist() == pytest.approx([2.8, 1.2])
    assert iql.advantage_weights(torch.tensor([0, -1, 50.0])).tolist() == pytest.approx([1, np.exp(-3), 100])


@given(st.floats(0.01, 10), st.floats(-100, 100), st.booleans())
def test_the_slopes_are_those_of_the_quantile_huber_loss(spread, offset, alike):
    quantiles, targets = torch.from_numpy(NOISE[:800] * spread + offset).view(2, 2, 200)
    targets = targets[:, :1].expand(2, 200) if alike else targets
    free = quantiles.double().requires_grad_()
    errors = targets[:, None, :] - free[:, :, None]
    huber = torch.where(errors.abs() <= 1, errors.square() / 2, errors.abs() - 0.5)
    weights = ((torch.arange(200)[:, None] + 0.5) / 200 - (errors < 0).double()).abs()
    (expected,) = torch.autograd.grad((weights * huber).mean(-1).sum(), free)
    torch.testing.assert_close(qrdqn.quantile_slopes(quantiles, targets), expected.float(), atol=5e-5, rtol=0)


@pytest.mark.parametrize(("kind", "screens"), KINDS)
def test_training_goes_on_from_a_checkpoint_as_if_it_had_never_stopped(kind, screens):
    whole, first, second = (small_agent(kind, screens=screens, seeds=[3], steps=6) for _ in range(3))
    whole.learn(range(6))
    first.learn(range(4))
    second.resume(first.checkpoint())
    second.learn(range(4, 6))
    assert second.checkpoint() == whole.checkpoint() != first.checkpoint()


@pytest.mark.parametrize(("kind", "screens"), KINDS)
def test_a_policy_does_not_depend_on_what_it_is_stacked_with(kind, screens):
    stack = small_agent(kind, screens=screens, steps=4)
    alone = small_agent(kind, screens=screens, steps=4, seeds=[1], arms=[0])
    for agent in (stack, alone):
        agent.learn(range(4))
    states = alone.setup.data.draw(20, [np.random.default_rng(0)])[0]
    stored = stack.finished().dump()
    outputs = [Policies.load(some_policies([stored], [place])).act(states) for place in range(4)]
    errors = [np.abs(each - alone.finished().act(states)).max() for each in outputs]
    assert errors[2] < 0.01 * min(errors[:2] + errors[3:])


@pytest.mark.parametrize("kind", [brac.Brac, iql.Iql])
def test_what_an_early_end_means_decides_whether_a_policy_seeks_it(kind):
    # A positive action ends the episode. The learned reward is negative everywhere, as labels allow.
    rng = np.random.default_rng(0)
    actions = rng.normal(0, 0.4, (4000, 1)).clip(-1, 1).astype(np.float32)
    actions[-1] = 0.5
    states, ends = rng.standard_normal((4000, 2), np.float32), np.flatnonzero(actions > 0) + 1
    episodes, learned = episodes_of(*np.diff(ends, prepend=0)), states[:, 0] - 9
    settled = (learned - anchor(learned, episodes, ending_is_good=good) for good in (False, True))
    rewards = [scaled(each, kind.REWARD_DEVIATIONS["fast"]) for each in settled]
    agent = kind(Setup(Transitions(states, actions, rewards, episodes, ends > 0), 1, [0], 300, EXACT))
    agent.learn(range(300))
    goes_on, leaves = agent.finished().act(np.stack([states[:200]] * 2)) < 0
    assert (goes_on.mean(), leaves.mean()) == pytest.approx((1, 0), abs=0.1)


def test_qrdqn_opens_a_lock_from_the_screens_of_random_tries():
    # A wrong action ends the episode. Only the last right one pays, so its value must travel back.
    rng, code, stages, actions, lengths = np.random.default_rng(0), [1, 0, 1], [], [], []
    for tried in rng.integers(2, size=(300, 3)):
        lengths.append(1 + np.append(tried[:2] != code[:2], True).argmax())
        stages += range(lengths[-1])
        actions += tried[: lengths[-1]].tolist()
    stages, actions, episodes = np.array(stages), np.array(actions), episodes_of(*lengths)
    rewards = scaled(((stages == 2) & (actions == 1)).astype(np.float32), 0.25)
    data = Transitions(screens_of(30 * stages), actions, [rewards], episodes, np.ones(300, bool), 4)
    agent = qrdqn.QrDqn(Setup(data, 2, [0], 400, EXACT))
    agent.learn(range(400))
    states = screens_of(30 * episodes_of(3).recent(np.arange(3), 4).ravel())[:].reshape(1, 3, -1)
    values = agent.finished().act(states)[0]
    assert values.argmax(-1).tolist() == code
    assert np.ptp(values, axis=1).min() > rewards.max() / 2
