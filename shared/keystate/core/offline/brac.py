"""BRAC-v (Wu et al., 2019): an actor-critic that pays for straying from a clone of the data's policy.

With D(s) = KL(π(·|s) ‖ clone(·|s)), the critics regress on r + γ·(Q(s′, a′) − α·D(s′)), and the actor
maximises Q(s, a) − α·D(s). D is computed exactly, where the published code estimates it from samples.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from keystate.core.networks import generators, stacked_mlp
from keystate.core.offline.agents import Agent, Critics, Setup, follow, frozen_copy
from keystate.core.offline.gaussians import Gaussian, divergence, gaussian, surprise
from keystate.core.offline.transitions import Batch
from keystate.core.optimiser import Adam, descend, one_cycle
from keystate.core.policy import Policies
from keystate.core.stepping import Number, run_steps

ACTOR = (200, 200)
TARGET_SHARE = 0.005
# So little that learning the clone's spread does not cost its mean any accuracy.
SPREAD_WEIGHT = 0.002


class Settings(NamedTuple):
    """`warm_up` is the share of the steps before the actor follows the critics."""

    critic: tuple[int, ...]
    normalised: bool
    alpha: float
    actor_rate: float
    critic_rate: float
    warm_up: float
    clone_steps: int
    clone_rate: float


RECIPES = {
    "published": Settings((300, 300), False, 1.0, 3e-5, 1e-3, 0.02, 1_000_000, 5e-4),
    "fast": Settings((128, 128), True, 0.03, 1e-3, 3e-3, 0.1, 8000, 8e-3),
}


def _gaussian(outputs: Tensor) -> Gaussian:
    return gaussian(*outputs.chunk(2, dim=-1))


def cloning_loss(clone: Gaussian, actions: Tensor) -> Tensor:
    """Squared error for the mean. By likelihood alone, it would neglect the states that are hard to fit."""
    spread = surprise(clone._replace(mean=clone.mean.detach()), actions)
    return (clone.mean - actions).square().sum(-1) + SPREAD_WEIGHT * spread


class Brac(Agent):
    BATCH = 256
    REWARD_DEVIATIONS: ClassVar = {"published": 1.0, "fast": 0.07}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings = RECIPES[setup.recipe]
        widths = (setup.data.states.shape[1], *ACTOR, 2 * setup.actions)
        self.policies = Policies(setup.member_seeds(0), widths)
        self.clones = stacked_mlp(generators(setup.member_seeds(0)[:: setup.data.arms]), widths, "relu")
        self.critics = Critics(setup, self.settings.critic, normalised=self.settings.normalised)
        self.targets = frozen_copy(self.critics)
        self.to(setup.compute.device)
        self.optimisers = [Adam(list(each.parameters())) for each in (self.policies, self.critics)]

    def begin(self) -> None:
        """Fit each seed's clone, and start its actors as copies of that."""
        setup, optimiser = self.setup, Adam(list(self.clones.parameters()))
        self.policies.standardiser.fit(setup.data.states[:])
        seeds = [np.random.default_rng(seed) for seed in setup.seeds]
        steps = min(self.settings.clone_steps, setup.steps)

        def batches() -> Iterator[list[Any]]:
            for number in range(steps):
                states, actions, *_ = setup.data.draw(self.BATCH, seeds)
                yield [
                    self.settings.clone_rate * one_cycle(number / steps),
                    states,
                    actions[:: setup.data.arms],
                ]

        def step(rate: Number, states: Tensor, actions: Tensor) -> None:
            clones = _gaussian(self.clones(self.policies.standardiser(states, setup.compute.precision)))
            descend(cloning_loss(clones, actions).mean(-1).sum(), [optimiser], rate)

        run_steps(step, batches(), setup.compute.device)
        self._move_to_clones(self.policies, 1.0)

    @torch.no_grad()
    def _move_to_clones(self, policies: Policies, share: float) -> None:
        for actor, clone in zip(policies.parameters(), self.clones.parameters(), strict=True):
            actor.lerp_(self.setup.for_each_arm(clone), share)

    def extras(self, number: int, seeds: Sequence[np.random.Generator]) -> list[np.ndarray | float]:
        settings, share = self.settings, self.setup.rate_share(number)
        acting = number >= settings.warm_up * self.setup.steps
        noise = np.stack(
            [rng.standard_normal((2, self.BATCH, self.setup.actions), np.float32) for rng in seeds]
        )
        return [settings.actor_rate * share * acting, settings.critic_rate * share, noise]

    def _act(self, states: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The states as the networks take them, an action for each, and α·D there."""
        for_each_arm = self.setup.for_each_arm
        with torch.no_grad():
            encoded = self.policies.standardiser(states, self.setup.compute.precision)
            clone = Gaussian(*map(for_each_arm, _gaussian(self.clones(encoded))))
        policy = _gaussian(self.policies.network(encoded := for_each_arm(encoded)))
        return encoded, policy.action(for_each_arm(noise)), self.settings.alpha * divergence(policy, clone)

    def step(self, batch: Batch, /, *extras: Any) -> None:
        (actor_rate, critic_rate, noise), (actor, critic) = extras, self.optimisers
        with torch.no_grad():
            after, action, cost = self._act(batch.next_states, noise[:, 0])
            wanted = batch.rewards + batch.discounts * (self.targets(after, action).amin(0) - cost)
        encoded, action, cost = self._act(batch.states, noise[:, 1])
        errors = self.critics(encoded, batch.actions) - wanted
        descend(errors.square().mean(-1).sum(), [critic], critic_rate)
        values = torch.minimum(*self.critics(encoded, action))
        descend((cost - values).mean(-1).sum(), [actor], actor_rate)
        follow(self.targets, self.critics, TARGET_SHARE)

    def fallbacks(self, strengths: Sequence[float]) -> list[Policies]:
        """The policies, with their weights only so far along the way from the clones'."""
        found = [copy.deepcopy(self.policies) for _ in strengths]
        for policies, strength in zip(found, strengths, strict=True):
            self._move_to_clones(policies, 1 - strength)
        return list(map(self._acting, found))
