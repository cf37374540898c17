"""CartPole behind a gate, so that a test can act while rollouts are under way. Files in $GATE steer it."""

import os
import signal
import time
from pathlib import Path

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

GATE = Path(os.environ["GATE"])


class Gated(CartPoleEnv):
    def step(self, action):
        if (GATE / "fatal").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        while (GATE / "closed").exists():
            (GATE / f"{os.getpid()}.waiting").touch()
            time.sleep(0.05)
        return super().step(action)


gymnasium.register("Gated-v0", Gated, max_episode_steps=30)
