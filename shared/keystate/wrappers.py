"""Gymnasium wrappers that give a model's reward in place of the environment's."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array

from keystate.client.model import ScoresStates
from keystate.client.scores import Scores
from keystate.errors import InvalidInput
from keystate.model_inputs import check_action_shape, check_features, check_state_shape
from keystate.simulation.flattening import feature_names, flatten_actions, flatten_rows

IN_INFO = ("importance", "weight", "percentile", "far")


def _shape(space: spaces.Space[Any]) -> tuple[int, ...]:
    return space.shape if isinstance(space, spaces.Box) else (spaces.flatdim(space),)


class _Judge:
    """A dataset's row pairs a reward with the state that the step was taken from, and so does this."""

    def __init__(
        self, model: ScoresStates, observations: spaces.Space[Any], actions: spaces.Space[Any]
    ) -> None:
        check_state_shape(model.info, _shape(observations))
        check_features(model.info, feature_names(observations), "environment")
        if model.info.actions:
            check_action_shape(model.info, () if isinstance(actions, spaces.Discrete) else _shape(actions))
        self._model, self._observations, self._actions = model, observations, actions
        self._states: np.ndarray | None = None

    def observe(self, observations: Any) -> None:
        # A copy, since an environment may write its next observation into the same array.
        self._states = np.array(flatten_rows(self._observations, observations))

    def score(self, actions: Any) -> Scores:
        if self._states is None:
            raise InvalidInput("A step's reward depends on the state before it. Call reset first.")
        taken = flatten_actions(self._actions, actions) if self._model.info.actions else None
        return self._model.score(self._states, taken)


def _as_batch(space: spaces.Space[Any], value: Any) -> Any:
    if isinstance(space, spaces.Box | spaces.Discrete):
        return np.asarray(value)[None]
    empty: Any = create_empty_array(space, 1)
    return concatenate(space, [value], empty)


class LearnedReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """`info` gets the step's `importance`, `weight`, `percentile` and `far`, and its `original_reward`.

    `offset` is added to every reward. Preferences leave it free, and it matters where episodes can end early.
    """

    def __init__(self, env: gym.Env[Any, Any], model: ScoresStates, offset: float = 0.0) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, model=model, offset=offset, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self._judge, self._offset = _Judge(model, env.observation_space, env.action_space), offset

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._judge.observe(_as_batch(self.observation_space, observation))
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        scores = self._judge.score(_as_batch(self.action_space, action))
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._judge.observe(_as_batch(self.observation_space, observation))
        added = {name: getattr(scores, name).item() for name in IN_INFO} | {"original_reward": reward}
        return observation, scores.reward.item() + self._offset, terminated, truncated, info | added


class VectorLearnedReward(VectorWrapper):
    """As `LearnedReward`, with one batch for all the environments.

    A step that only resets an environment has no reward, and Gymnasium's masks in `info` leave it out.
    """

    def __init__(self, env: VectorEnv, model: ScoresStates, offset: float = 0.0) -> None:
        super().__init__(env)
        self._judge = _Judge(model, env.single_observation_space, env.single_action_space)
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._offset, self._resets_late = offset, mode is AutoresetMode.NEXT_STEP
        self._playing = np.ones(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        # Before the environment takes the mask out of the options.
        chosen = (options or {}).get("reset_mask", True)
        observations, info = self.env.reset(seed=seed, options=options)
        self._judge.observe(observations)
        self._playing = self._playing | chosen
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        scores, played = self._judge.score(actions), self._playing
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        self._judge.observe(observations)
        if self._resets_late:
            self._playing = ~np.logical_or(terminated, truncated)
        added = {name: getattr(scores, name) * played for name in IN_INFO} | {"original_reward": rewards}
        masks = {f"_{name}": played.copy() for name in added}
        learned = np.where(played, scores.reward.astype(np.float64) + self._offset, 0.0)
        return observations, learned, terminated, truncated, info | added | masks
