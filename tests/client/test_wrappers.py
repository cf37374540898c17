from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from keystate import Model
from keystate.core import recipes
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import Scorer
from keystate.errors import InvalidInput
from keystate.wrappers import LearnedReward, VectorLearnedReward


@pytest.fixture(scope="module")
def model_of(two_models):
    """A model with random weights, whose reward differs from state to state and from action to action."""

    def make(width, actions=False, **fields):
        ensemble = RewardModel(recipes.architecture("bt", "fast", width + actions), [0, 1]).frozen()
        inputs = np.random.default_rng(0).normal(size=(100, width + actions)).astype(np.float32)
        info = two_models[0].info.model_copy(update={"state_shape": (width,), "actions": actions, **fields})
        return Model(info, Scorer.calibrated(ensemble, inputs))

    return make


def test_a_steps_reward_is_that_of_the_state_before_it_as_in_a_dataset(client, home, hopper):
    with client.stream("hopper") as stream, LearnedReward(gym.make("Hopper-v5"), stream, offset=2) as env:
        plain = gym.make("Hopper-v5")
        state, _ = plain.reset(seed=0)
        env.reset(seed=0)
        for _ in range(5):
            expected = client.score("hopper", state)
            state, original, *_ = plain.step(np.ones(3))
            observation, reward, _, _, info = env.step(np.ones(3))
            np.testing.assert_array_equal(observation, state)
            assert (reward, info["importance"]) == (expected.reward.item() + 2, expected.importance.item())
            assert (info["original_reward"], "x_position" in info) == (original, True)


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_it_passes_gymnasiums_own_check(model_of):
    check_env(LearnedReward(gym.make("CartPole-v1"), model_of(4, actions=True)), skip_render_check=True)


def test_nested_observations_are_flattened_as_on_import(model_of):
    env = gym.make("Blackjack-v1")
    model = model_of(spaces.flatdim(env.observation_space))
    wrapped = LearnedReward(env, model)
    state, _ = wrapped.reset(seed=0)
    assert wrapped.step(0)[1] == model.score(spaces.flatten(env.observation_space, state)).reward.item()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_wrapper_agrees_with_wrapping_each_environment(model_of, mode):
    model, rng, ends = model_of(4, actions=True), np.random.default_rng(0), 0
    # Without copies, each observation is written over the last.
    vector = partial(gym.vector.SyncVectorEnv, autoreset_mode=mode, copy=False)
    together = VectorLearnedReward(vector([lambda: gym.make("CartPole-v1")] * 3), model, offset=1)
    apart = vector([lambda: LearnedReward(gym.make("CartPole-v1"), model, offset=1)] * 3)
    for envs in (together, apart):
        envs.reset(seed=0)
    for _ in range(80):
        actions = rng.integers(2, size=3)
        (_, rewards, ended, _, info), (_, expected, _, _, wanted) = (
            each.step(actions) for each in (together, apart)
        )
        np.testing.assert_allclose(rewards, expected, atol=1e-6)
        # With the same-step reset, Gymnasium moves a lone wrapper's last `info` into `final_info`.
        shown = ~ended if mode is AutoresetMode.SAME_STEP else slice(None)
        for name in ("importance", "_importance", "original_reward", "far"):
            np.testing.assert_allclose(info[name][shown], wanted.get(name, np.zeros(3))[shown], atol=1e-6)
        ends += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            for envs in (together, apart):
                envs.reset(options={"reset_mask": ended.copy()})
    assert ends > 5


def test_a_model_that_does_not_suit_the_environment_is_refused_at_once(model_of):
    cartpole, blackjack = gym.make("CartPole-v1"), gym.make("Blackjack-v1")
    for env, model, message in [
        (cartpole, model_of(11), "width 11, but these have width 4"),
        (cartpole, model_of(4, actions=True, action_shape=(3,)), r"actions of shape \(3,\)"),
        (blackjack, model_of(45, features=("hand[0]",)), "environment has 0.0. where"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            LearnedReward(env, model)
    with pytest.raises(InvalidInput, match="Call reset first"):
        LearnedReward(cartpole, model_of(4)).step(0)
