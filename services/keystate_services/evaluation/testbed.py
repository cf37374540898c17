"""A dataset's actions, as its environment takes them."""

import numpy as np
from gymnasium import spaces

from keystate.errors import NotPossible
from keystate.simulation.simulator import Simulator
from keystate.storage.datasets import Dataset


def cloning_targets(dataset: Dataset, simulator: Simulator) -> tuple[np.ndarray, int]:
    """The dataset's actions as a policy should give them, and how many outputs that takes."""
    with simulator.make() as env:
        space = env.action_space
    actions = dataset.read("actions").reshape(dataset.info.steps, -1)
    if not isinstance(space, spaces.Discrete):
        return actions, actions.shape[1]
    choices = actions.ravel() - space.start
    for row in np.flatnonzero(~np.isin(choices, np.arange(space.n)))[:1]:
        raise NotPossible(
            f"The action at row {row} is {actions[row, 0]:g}, and {simulator.id} takes {space}. "
            "Give the environment that the data came from as --env."
        )
    return choices.astype(np.int64), int(space.n)
