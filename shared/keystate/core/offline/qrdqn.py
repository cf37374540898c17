"""QR-DQN (Dabney et al., 2018), with the settings of Agarwal et al. (2020) for offline data.

The network gives 200 quantiles of each action's return. They regress, by the quantile Huber loss, on
r + γ·Z(s′, a′), where Z is a periodic copy of the network and a′ its best action.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from keystate.core.offline.agents import Agent, Setup, follow, frozen_copy
from keystate.core.offline.transitions import Batch
from keystate.core.optimiser import Adam, descend
from keystate.core.policy import NATURE_DQN, Policies

QUANTILES = 200
KAPPA = 1.0
EPSILON = 3.125e-4
RATES, COPY_EVERY = {"published": 5e-5, "fast": 3e-4}, {"published": 2000, "fast": 100}


def quantile_slopes(quantiles: Tensor, targets: Tensor) -> Tensor:
    """The slope of the quantile Huber loss at each quantile, averaged over the targets.

    Quantile i, at the level τ, has the slope Σⱼ |τ − [uⱼ < 0]|·clip(−uⱼ, −κ, κ) for uⱼ = targetⱼ − quantileᵢ.
    Running sums over the sorted targets give that without the 200 × 200 pairs.
    """
    count = quantiles.shape[-1]
    levels = (torch.arange(count, device=quantiles.device) + 0.5) / count
    # About their mean, so that the running sums round less.
    middle = targets.mean(-1, keepdim=True)
    ordered, quantiles = (targets - middle).contiguous().sort().values, (quantiles - middle).contiguous()
    sums = torch.nn.functional.pad(ordered.cumsum(-1), (1, 0))

    def shortfall(limits: Tensor) -> Tensor:
        """Σⱼ max(limit − targetⱼ, 0)."""
        below = torch.searchsorted(ordered, limits)
        return below * limits - sums.gather(-1, below)

    at = shortfall(quantiles)
    too_high = at - shortfall(quantiles - KAPPA)
    too_low = targets.shape[-1] * KAPPA - (shortfall(quantiles + KAPPA) - at)
    return ((1 - levels) * too_high - levels * too_low) / targets.shape[-1]


def _of_action(quantiles: Tensor, actions: Tensor) -> Tensor:
    return quantiles.take_along_dim(actions[..., None, None], dim=2).squeeze(2)


class QrDqn(Agent):
    BATCH = 32
    REWARD_DEVIATIONS: ClassVar = {"published": 0.25, "fast": 0.25}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        width, outputs = setup.data.states.shape[1] * setup.data.history, setup.actions * QUANTILES
        hidden, convolutions = ((512,), NATURE_DQN) if setup.data.history > 1 else ((256, 256), ())
        self.policies = Policies(setup.member_seeds(0), (width, *hidden, outputs), convolutions)
        self.targets = frozen_copy(self.policies)
        self.to(setup.compute.device)
        self.optimisers = [Adam(list(self.policies.parameters()), eps=EPSILON)]

    def begin(self) -> None:
        for standardiser in (self.policies.standardiser, self.targets.standardiser):
            if self.policies.history:
                standardiser.fit_screens(self.setup.data.states, plainly=self.setup.recipe == "published")
            else:
                standardiser.fit(self.setup.data.states[:])

    def extras(self, number: int, seeds: Sequence[np.random.Generator]) -> list[np.ndarray | float]:
        recipe = self.setup.recipe
        return [RATES[recipe] * self.setup.rate_share(number), float((number + 1) % COPY_EVERY[recipe] == 0)]

    def _quantiles(self, network: Policies, states: Tensor) -> Tensor:
        # Convolutions share a seed's screens among its arms themselves.
        given = states if network.history else self.setup.for_each_arm(states)
        quantiles: Tensor = network(given, self.setup.compute.precision)
        return quantiles.view(*quantiles.shape[:2], -1, QUANTILES)

    def step(self, batch: Batch, /, *extras: Any) -> None:
        rate, copying = extras
        quantiles = _of_action(self._quantiles(self.policies, batch.states), batch.actions)
        with torch.no_grad():
            after = self._quantiles(self.targets, batch.next_states)
            best = _of_action(after, after.sum(-1).argmax(-1))
            slopes = quantile_slopes(quantiles, batch.rewards[..., None] + batch.discounts[..., None] * best)
        descend((quantiles * slopes).sum() / self.BATCH, self.optimisers, rate)
        # A recorded step cannot branch, so there the share is a tensor, and mostly zero.
        if isinstance(copying, Tensor) or copying:
            follow(self.targets, self.policies, copying)

    def _acting(self, policies: Policies) -> Policies:
        return policies.with_outputs(lambda outputs: outputs.unflatten(-1, (-1, QUANTILES)).mean(-1))
