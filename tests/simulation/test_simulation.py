import json
import sys

import gymnasium as gym
import numpy as np
import pytest

from keystate.core.player import Player
from keystate.errors import NotPossible
from keystate.simulation.catalogue import current_id, id_from_file_name
from keystate.simulation.rollouts import episode_returns, record
from keystate.simulation.simulator import Simulator, register_environments
from keystate.specs.results import DatasetInfo, Environment


@pytest.fixture(autouse=True)
def _mujoco_logs_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulator(env_id, width, actions, *, longest=10, fill=0.0, given=None, **environment):
    dataset = DatasetInfo(
        episodes=1,
        steps=longest,
        terminated=0,
        shortest=longest,
        longest=longest,
        state_shape=(width,),
        has_actions=True,
        action_shape=actions,
        environment=env_id and Environment(id=env_id, **environment),
    )
    return Simulator.for_dataset(dataset, np.full((2, width), fill), given)


def play_alone(env_id, act, seed):
    env = gym.make(env_id)
    states, rewards, ended = [env.reset(seed=seed)[0]], [], False
    while not ended:
        state, reward, terminated, truncated, _ = env.step(act(states[-1]))
        states.append(state)
        rewards.append(reward)
        ended = terminated or truncated
    return np.array(states), np.array(rewards)


def test_batched_returns_equal_those_of_playing_each_episode_alone():
    gains, seeds = np.array([0.5, -3.0]), list(range(13))
    returns = episode_returns(
        simulator("Hopper-v5", 11, (3,)), Player(lambda s: gains[:, None, None] * s[..., :3]), 2, seeds
    )
    for gain, row in zip(gains, returns, strict=True):

        def act(state, gain=gain):
            return (gain * state[:3]).clip(-1, 1).astype(np.float32)

        np.testing.assert_allclose(row, [play_alone("Hopper-v5", act, seed)[1].sum() for seed in seeds])


def test_recorded_rows_line_up_with_the_environments():
    episodes = record(
        simulator("CartPole-v1", 4, ()), Player(lambda s: np.stack([-s[..., 2], s[..., 2]], -1)), range(12)
    )
    for seed, episode in zip(range(12), episodes, strict=True):
        states, rewards = play_alone("CartPole-v1", lambda state: int(state[2] > 0), seed)
        np.testing.assert_array_equal([*episode.states, episode.final_state], states)
        np.testing.assert_array_equal(episode.actions, states[:-1, 2] > 0)
        assert (episode.number, episode.terminated, episode.rewards.tolist()) == (
            seed,
            True,
            rewards.tolist(),
        )


def test_d4rls_ant_is_played_with_zeros_for_its_contact_forces():
    ant = simulator("Ant-v5", 111, (8,), step_limit=10)
    (episode,) = record(ant, Player(lambda states: np.ones((1, 1, 8))), [0])
    assert episode.states.shape == (10, 111)
    assert episode.states[:, :27].any(axis=0).all()
    assert not episode.states[:, 27:].any()
    with pytest.raises(NotPossible, match="width 105, and the dataset 111"):
        simulator("Ant-v5", 111, (8,), fill=1.0)


def test_the_datasets_options_and_true_episode_length_are_used():
    options = json.dumps({"exclude_current_positions_from_observation": False, "render_mode": "human"})
    made = simulator("Hopper-v5", 12, (3,), longest=300, step_limit=200, options_json=options)
    assert (made.step_limit, made.options) == (300, {"exclude_current_positions_from_observation": False})


@pytest.mark.parametrize(
    ("env_id", "environment", "message"),
    [
        (None, {}, "Give --env"),
        ("Nothing-v0", {}, "no environment 'Nothing-v0'"),
        ("this:Hopper-v5", {}, "no environment"),
        ("Walker2d-v5", {}, "states of width 17, and the dataset 11"),
        ("Hopper-v5", {"wrappers": ("Mystery",)}, "wrappers Mystery"),
        ("Hopper-v5", {"options_json": '{"xml_file": "/tmp/x.xml"}'}, "xml_file may name a file"),
        ("Hopper-v5", {"options_json": '{"nonsense": 1}'}, "cannot make Hopper-v5"),
    ],
)
def test_what_is_missing_is_named_and_env_is_the_remedy(env_id, environment, message):
    with pytest.raises(NotPossible, match=message):
        simulator(env_id, 11, (3,), **environment)
    assert "this" not in sys.modules
    assert simulator(env_id, 11, (3,), given="hopper-expert-v2", **environment).id == "Hopper-v5"


def test_actions_of_another_width():
    with pytest.raises(NotPossible, match="actions of width 3, and the dataset 6"):
        simulator("Hopper-v5", 11, (6,))


def test_a_missing_environment_module():
    with pytest.raises(NotPossible, match="KEYSTATE_ENVIRONMENT_MODULES names no_such_module"):
        register_environments("json, no_such_module")


def test_names():
    retired = ["Hopper-v2", "walker2d-medium-replay-v2", "halfcheetah-expert-v0"]
    assert list(map(current_id, retired)) == ["Hopper-v5", "Walker2d-v5", "HalfCheetah-v5"]
    kept = ["Hopper-v4", "antmaze-umaze-v2", "CartPole-v1", "door-open-v2", "Door-v0"]
    assert list(map(current_id, kept)) == kept
    assert id_from_file_name("Ant_maze_u-maze.hdf5", (29,)) is None
