"""What the algorithms share: the training loop, checkpoints, and twin critics."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from keystate.core.devices import Compute
from keystate.core.networks import generators, stacked_mlp
from keystate.core.offline.transitions import Batch, Transitions
from keystate.core.optimiser import Adam, cosine_fall
from keystate.core.policy import Policies
from keystate.core.progress import Progress, no_progress
from keystate.core.stepping import Number, run_steps

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Setup:
    """`actions` is the number of discrete ones, or the width of continuous ones between −1 and 1."""

    data: Transitions
    actions: int
    seeds: Sequence[int]
    steps: int
    compute: Compute
    recipe: str = "fast"

    def rate_share(self, number: int) -> float:
        """Published learning rates are constant. The fast recipe's fall to zero, so a short run settles."""
        return 1.0 if self.recipe == "published" else cosine_fall(number / self.steps)

    def member_seeds(self, stream: int) -> list[int]:
        """One for each policy. A seed's arms start alike, so that they differ only by their rewards."""
        drawn = [np.random.SeedSequence([seed, stream]).generate_state(1).item() for seed in self.seeds]
        return [seed for seed in drawn for _ in range(self.data.arms)]

    def for_each_arm(self, values: Tensor) -> Tensor:
        """From a row for each seed to a row for each policy."""
        return values[:, None].expand(-1, self.data.arms, *values.shape[1:]).flatten(0, 1)


class Critics(nn.Module):
    """Two Q-networks for each policy. `normalised` layers keep them from overrating unseen actions."""

    def __init__(self, setup: Setup, hidden: Sequence[int], *, normalised: bool = False) -> None:
        super().__init__()
        widths = (setup.data.states.shape[1] + setup.actions, *hidden, 1)
        self.network = stacked_mlp(generators(setup.member_seeds(1) + setup.member_seeds(2)), widths, "relu")
        for layer, width in enumerate(hidden if normalised else ()):
            self.network.insert(3 * layer + 1, nn.LayerNorm(width, elementwise_affine=False))

    def forward(self, encoded: Tensor, actions: Tensor) -> Tensor:
        """Of the shape (2, policies, rows)."""
        inputs = torch.cat([encoded, actions.to(encoded.dtype)], dim=-1)
        values: Tensor = self.network(inputs.repeat(2, 1, 1))
        return values.float().view(2, len(inputs), -1)


def frozen_copy(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


@torch.no_grad()
def follow(target: nn.Module, source: nn.Module, share: Number) -> None:
    for ours, theirs in zip(target.parameters(), source.parameters(), strict=True):
        ours.lerp_(theirs, share)


class Agent(nn.Module):
    """One algorithm's networks, for each seed and each arm of its `setup`."""

    BATCH: ClassVar[int]
    # By recipe: the scale of reward that suits its other settings.
    REWARD_DEVIATIONS: ClassVar[dict[str, float]]
    policies: Policies
    optimisers: Sequence[Adam]

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup = setup

    def begin(self) -> None:
        """Whatever comes before the first step."""

    def extras(self, number: int, seeds: Sequence[np.random.Generator]) -> list[np.ndarray | float]:
        """What step `number` takes after its batch. Nothing else that it does may depend on the number."""
        raise NotImplementedError

    def step(self, batch: Batch, /, *extras: Number) -> None:
        raise NotImplementedError

    def _acting(self, policies: Policies) -> Policies:
        return policies.with_outputs(lambda outputs: outputs[..., : self.setup.actions])

    def finished(self) -> Policies:
        """The policies alone. Their outputs are actions before a tanh, or the values of discrete ones."""
        return self._acting(self.policies)

    def learn(self, numbers: range, progress: Progress = no_progress) -> None:
        """Take these of the setup's steps. Where training was cut into such ranges makes no difference."""
        setup, fields = self.setup, len(Batch._fields)
        if not numbers.start:
            self.begin()

        def batches() -> Iterator[list[np.ndarray | float]]:
            for number in numbers:
                progress((number - numbers.start) / len(numbers))
                seeds = [np.random.default_rng([seed, number]) for seed in setup.seeds]
                yield [*setup.data.draw(self.BATCH, seeds), *self.extras(number, seeds)]

        def step(*given: Tensor) -> None:
            self.step(Batch(*given[:fields]), *given[fields:])

        run_steps(step, batches(), setup.compute.device)

    def _state(self) -> dict[str, Tensor]:
        moments = (each for optimiser in self.optimisers for each in optimiser.state())
        return self.state_dict() | {f"optimisers.{number}": each for number, each in enumerate(moments)}

    def checkpoint(self) -> bytes:
        return safetensors.torch.save({name: tensor.cpu() for name, tensor in self._state().items()})

    def resume(self, checkpoint: bytes) -> None:
        saved = safetensors.torch.load(checkpoint)
        for name, tensor in self._state().items():
            tensor.copy_(saved[name])
