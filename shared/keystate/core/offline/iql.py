"""Implicit Q-learning (Kostrikov et al., 2022), which never values an action that is not in the data.

V regresses on an upper expectile of Q(s, a), and the critics on r + γ·V(s′). The actor clones the data's
actions, each weighted by exp(β·(Q(s, a) − V(s))).
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from keystate.core.networks import generators, stacked_mlp
from keystate.core.offline.agents import Agent, Critics, Setup, follow, frozen_copy
from keystate.core.offline.gaussians import gaussian, surprise
from keystate.core.offline.transitions import Batch
from keystate.core.optimiser import Adam, cosine_fall, descend
from keystate.core.policy import Policies

HIDDEN = (256, 256)
EXPECTILE, BETA, LARGEST_WEIGHT = 0.7, 3.0, 100.0
RATES = {"published": 3e-4, "fast": 2e-3}
TARGET_SHARE = 0.005


def expectile_loss(advantages: Tensor) -> Tensor:
    return torch.where(advantages > 0, EXPECTILE, 1 - EXPECTILE) * advantages.square()


def advantage_weights(advantages: Tensor) -> Tensor:
    return (BETA * advantages).exp().clamp(max=LARGEST_WEIGHT)


class Iql(Agent):
    BATCH = 256
    REWARD_DEVIATIONS: ClassVar = {"published": 0.25, "fast": 0.25}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        width = setup.data.states.shape[1]
        self.policies = Policies(setup.member_seeds(0), (width, *HIDDEN, setup.actions))
        self.spreads = nn.Parameter(torch.zeros(self.policies.count, 1, setup.actions))
        self.values = stacked_mlp(generators(setup.member_seeds(3)), (width, *HIDDEN, 1), "relu")
        self.critics = Critics(setup, HIDDEN)
        self.targets = frozen_copy(self.critics)
        self.to(setup.compute.device)
        self.optimisers = [
            Adam([*self.policies.parameters(), self.spreads]),
            Adam([*self.critics.parameters(), *self.values.parameters()]),
        ]

    def begin(self) -> None:
        self.policies.standardiser.fit(self.setup.data.states[:])

    def extras(self, number: int, seeds: Sequence[np.random.Generator]) -> list[np.ndarray | float]:
        # The actor's rate falls as published too.
        rate = RATES[self.setup.recipe]
        return [rate * cosine_fall(number / self.setup.steps), rate * self.setup.rate_share(number)]

    def step(self, batch: Batch, /, *extras: Any) -> None:
        (actor_rate, critic_rate), (actor, critic) = extras, self.optimisers
        with torch.no_grad():
            encoded, after = (
                self.setup.for_each_arm(self.policies.standardiser(states, self.setup.compute.precision))
                for states in (batch.states, batch.next_states)
            )
            wanted = batch.rewards + batch.discounts * self.values(after).squeeze(-1)
            worth = self.targets(encoded, batch.actions).amin(0)
        advantages = worth - self.values(encoded).squeeze(-1)
        errors = (self.critics(encoded, batch.actions) - wanted).square().sum(0)
        descend((errors + expectile_loss(advantages)).mean(-1).sum(), [critic], critic_rate)
        surprises = surprise(gaussian(self.policies.network(encoded), self.spreads), batch.actions)
        descend((advantage_weights(advantages.detach()) * surprises).mean(-1).sum(), [actor], actor_rate)
        follow(self.targets, self.critics, TARGET_SHARE)
