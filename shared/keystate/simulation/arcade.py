"""Atari games in ale-py, with the paper's settings (those of Machado et al., 2018)."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from keystate.core.screens import SIDE, as_screens

FRAME_SKIP, STICKY_ACTIONS, EPSILON = 4, 0.25, 0.001
# Half an hour of play.
STEP_LIMIT = 108_000 // FRAME_SKIP
# Gymnasium's wrappers that `Screens` and a policy's own history stand in for.
KNOWN_WRAPPERS = {"AtariPreprocessing", "FrameStackObservation", "FrameStack"}


def is_registered(env_id: str) -> bool:
    if env_id not in gym.registry:
        # Only now, since importing it registers hundreds of games.
        import ale_py

        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return env_id in gym.registry


def is_game(env_id: str) -> bool:
    return str(gym.registry[env_id].entry_point).startswith("ale_py.")


def game_options(options: dict[str, Any], *, screens: bool) -> dict[str, Any]:
    """Sticky actions, whatever the data had: without them a policy can replay one game by heart."""
    own = {"obs_type": "grayscale", "frameskip": 1} if screens else {}
    return options | own | {"repeat_action_probability": STICKY_ACTIONS}


class Screens(gym.Wrapper[Any, Any, Any, Any]):
    """DQN's view of a game that skips no frames itself. Gymnasium's own wrapper would need OpenCV.

    A step is four frames, and shows the brighter of the last two, since some objects are on only one.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observation_space = spaces.Box(0, 255, (SIDE, SIDE), np.uint8)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        frame, info = self.env.reset(**options)
        return as_screens(frame[None]).reshape(SIDE, SIDE), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        frames, total = [], 0.0
        for _ in range(FRAME_SKIP):
            frame, reward, terminated, truncated, info = self.env.step(action)
            frames.append(frame)
            total += float(reward)
            if terminated or truncated:
                break
        screen = as_screens(np.maximum.reduce(frames[-2:])[None]).reshape(SIDE, SIDE)
        return screen, total, terminated, truncated, info
