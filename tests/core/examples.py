"""Small inputs that several tests of the mathematics share."""

import numpy as np
import torch

from keystate.core.devices import Compute
from keystate.core.inputs import Table
from keystate.core.offline.agents import Setup
from keystate.core.offline.qrdqn import QrDqn
from keystate.core.offline.transitions import Transitions
from keystate.core.screens import PIXELS, SIDE
from keystate.core.segments import Segments

EXACT = Compute(torch.device("cpu"))


def screens_of(columns, lines=None):
    """A table of grey screens, each with a bright square that begins at its column and its line."""
    lines = np.full(len(columns), 40) if lines is None else lines

    def read(rows):
        screens = np.full((len(rows), SIDE, SIDE), 80, np.uint8)
        for screen, column, line in zip(screens, columns[rows], lines[rows], strict=True):
            screen[line : line + 4, column : column + 4] = 250
        return screens.reshape(len(rows), PIXELS)

    return Table((len(columns), PIXELS), read)


def episodes_of(*lengths):
    return Segments(np.cumsum(lengths) - lengths, np.array(lengths))


def small_agent(kind, *, seeds=(0, 1), arms=(0, 1), steps=12, screens=False, compute=EXACT):
    """On noise. Each of `arms` picks one of two rewards."""
    rng, episodes = np.random.default_rng(0), episodes_of(*[20] * 10)
    states = screens_of(rng.integers(80, size=200)) if screens else rng.standard_normal((200, 3), np.float32)
    actions = rng.integers(2, size=200) if kind is QrDqn else rng.uniform(-1, 1, (200, 2)).astype(np.float32)
    rewards = rng.standard_normal((2, 200), np.float32)[list(arms)]
    data = Transitions(states, actions, rewards, episodes, np.arange(10) < 5, 4 if screens else 1)
    return kind(Setup(data, 2, seeds, steps, compute))
