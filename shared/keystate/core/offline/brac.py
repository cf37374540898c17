"""BRAC-v (Wu et al., 2019): an actor-critic that pays for straying from a clone of the data's policy.

With D(s) = KL(π(·|s) ‖ clone(·|s)), the critics regress on r + γ·(Q(s′, a′) − α·D(s′)), and the actor
maximises Q(s, a) − α·D(s). Both policies squash a Gaussian with the same tanh, which changes no divergence.
So D is computed exactly, where the published code estimates it from samples.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from keystate.core.networks import generators, stacked_mlp
from keystate.core.offline.agents import Agent, Critics, Setup, follow, frozen_copy
from keystate.core.offline.transitions import Batch
from keystate.core.optimiser import Adam, cosine_fall, descend, one_cycle
from keystate.core.policy import Policies
from keystate.core.stepping import Number, run_steps

ACTOR, CRITIC = (200, 200), (300, 300)
ALPHA = 1.0
FALL = 1
HUBER = 0
ACTOR_RATE, CRITIC_RATE = 3e-4, 1e-3
TARGET_SHARE = 0.005
CLONE_STEPS, CLONE_RATE = 4000, 3e-3
# The share of the steps before the actor follows the critics: 20,000 of the published million.
WARM_UP = 0.02
LOWEST_LOG_STD, HIGHEST_LOG_STD = -5.0, 2.0
# An action at its bound would be infinite before the tanh.
EDGE = 0.999


class Gaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    def action(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise).tanh()


def gaussian(outputs: Tensor) -> Gaussian:
    mean, free = outputs.float().chunk(2, dim=-1)
    return Gaussian(mean, LOWEST_LOG_STD + (HIGHEST_LOG_STD - LOWEST_LOG_STD) * (free + 1).sigmoid())


def divergence(policy: Gaussian, clone: Gaussian) -> Tensor:
    """KL(policy ‖ clone) for each state."""
    log_ratio = policy.log_std - clone.log_std
    distance = (policy.mean - clone.mean) * (-clone.log_std).exp()
    return (0.5 * ((2 * log_ratio).exp() + distance.square() - 1) - log_ratio).sum(-1)


def surprise(policy: Gaussian, actions: Tensor) -> Tensor:
    """The negative log-likelihood of each action, less what does not depend on the policy."""
    distance = (actions.clamp(-EDGE, EDGE).atanh() - policy.mean) * (-policy.log_std).exp()
    return (0.5 * distance.square() + policy.log_std).sum(-1)


class Brac(Agent):
    BATCH, REWARD_DEVIATION = 256, 1.0

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        widths = (setup.data.states.shape[1], *ACTOR, 2 * setup.actions)
        self.policies = Policies(setup.member_seeds(0), widths)
        self.clones = stacked_mlp(generators(setup.member_seeds(0)[:: setup.data.arms]), widths, "relu")
        self.critics = Critics(setup, CRITIC)
        self.targets = frozen_copy(self.critics)
        self.to(setup.compute.device)
        self.optimisers = [Adam(list(each.parameters())) for each in (self.policies, self.critics)]

    def begin(self) -> None:
        """Fit each seed's clone, and start its actors as copies of that."""
        setup, optimiser = self.setup, Adam(list(self.clones.parameters()))
        self.policies.standardiser.fit(setup.data.states[:])
        seeds = [np.random.default_rng(seed) for seed in setup.seeds]
        steps = min(CLONE_STEPS, setup.steps)

        def batches() -> Iterator[list[Any]]:
            for number in range(steps):
                states, actions, *_ = setup.data.draw(self.BATCH, seeds)
                yield [CLONE_RATE * one_cycle(number / steps), states, actions[:: setup.data.arms]]

        def step(rate: Number, states: Tensor, actions: Tensor) -> None:
            clones = gaussian(self.clones(self.policies.standardiser(states, setup.compute.precision)))
            descend(surprise(clones, actions).mean(-1).sum(), [optimiser], rate)

        run_steps(step, batches(), setup.compute.device)
        with torch.no_grad():
            for actor, clone in zip(self.policies.parameters(), self.clones.parameters(), strict=True):
                actor.copy_(setup.for_each_arm(clone))

    def extras(self, number: int, seeds: Sequence[np.random.Generator]) -> list[np.ndarray | float]:
        done = number / self.setup.steps
        rate = ACTOR_RATE * (done >= WARM_UP) * cosine_fall(done)
        shape = (2, self.BATCH, self.setup.actions)
        return [
            rate,
            CRITIC_RATE * (cosine_fall(done) if FALL else 1),
            np.stack([rng.standard_normal(shape, np.float32) for rng in seeds]),
        ]

    def _act(self, states: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The states as the networks take them, an action for each, and the policy's divergence there."""
        spread = self.setup.for_each_arm
        with torch.no_grad():
            encoded = self.policies.standardiser(states, self.setup.compute.precision)
            clone = Gaussian(*map(spread, gaussian(self.clones(encoded))))
        policy = gaussian(self.policies.network(encoded := spread(encoded)))
        return encoded, policy.action(spread(noise)), divergence(policy, clone)

    def step(self, batch: Batch, /, *extras: Any) -> None:
        (actor_rate, critic_rate, noise), (actor, critic) = extras, self.optimisers
        with torch.no_grad():
            after, action, cost = self._act(batch.next_states, noise[:, 0])
            wanted = batch.rewards + batch.discounts * (self.targets(after, action).amin(0) - ALPHA * cost)
        encoded, action, cost = self._act(batch.states, noise[:, 1])
        errors = self.critics(encoded, batch.actions) - wanted
        descend(
            (
                torch.nn.functional.smooth_l1_loss(
                    errors, torch.zeros_like(errors), reduction="none", beta=HUBER
                )
                if HUBER
                else errors.square()
            )
            .mean(-1)
            .sum(),
            [critic],
            critic_rate,
        )
        values = torch.minimum(*self.critics(encoded, action))
        descend((ALPHA * cost - values).mean(-1).sum(), [actor], actor_rate)
        follow(self.targets, self.critics, TARGET_SHARE)
