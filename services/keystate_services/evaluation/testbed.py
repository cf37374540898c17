"""A dataset's actions, as its environment takes them and as policies give them."""

import numpy as np
import torch
from gymnasium import spaces

from keystate.core.policy import Policies
from keystate.errors import NotPossible
from keystate.simulation.simulator import Simulator
from keystate.storage.datasets import Dataset

# Environments write "no limit" as infinity, or as the largest float.
UNBOUNDED = 1e12


class Actions:
    """`targets` are float vectors, or integers below `outputs`."""

    def __init__(self, dataset: Dataset, simulator: Simulator) -> None:
        self._space = space = simulator.action_space()
        self.targets = actions = dataset.read("actions").reshape(dataset.info.steps, -1)
        self.outputs = actions.shape[1]
        if isinstance(space, spaces.Discrete):
            choices = actions.ravel() - space.start
            for row in np.flatnonzero(~np.isin(choices, np.arange(space.n)))[:1]:
                raise NotPossible(
                    f"The action at row {row} is {actions[row, 0]:g}, and {simulator.id} takes {space}. "
                    "Give the environment that the data came from as --env."
                )
            self.targets, self.outputs = choices.astype(np.int64), int(space.n)

    def _bounds(self) -> np.ndarray:
        """The environment's lowest and highest action, or the data's where it sets no limit."""
        assert isinstance(self._space, spaces.Box)
        stated = np.stack([self._space.low.ravel(), self._space.high.ravel()])
        seen = np.stack([self.targets.min(axis=0), self.targets.max(axis=0)])
        return np.where(np.abs(stated) < UNBOUNDED, stated, seen).astype(np.float32)

    def normalised(self) -> np.ndarray:
        """Continuous ones from −1 to 1."""
        if isinstance(self._space, spaces.Discrete):
            return self.targets
        low, high = self._bounds()
        return np.asarray((2 * (self.targets - low) / np.maximum(high - low, 1e-12) - 1).clip(-1, 1))

    def fitted_to(self, policies: Policies) -> Policies:
        """Policies that learned from `normalised` actions, made to give the environment's own."""
        if isinstance(self._space, spaces.Discrete):
            policies.first_action = torch.tensor(int(self._space.start))
        else:
            policies.bounds = torch.from_numpy(self._bounds())
        return policies
