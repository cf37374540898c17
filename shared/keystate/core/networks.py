"""Layers that hold several independent networks and evaluate them in one batched product.

Tensors are laid out as (members, rows, features).
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from keystate.core.inputs import Rows, screen_standardisation, standardisation
from keystate.core.screens import Box


class Standardiser(nn.Module):
    """Shifts and scales each feature. It is the identity until it is fitted."""

    mean: Tensor
    inverse_scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("inverse_scale", torch.ones(width))

    def fit(self, states: np.ndarray) -> None:
        for buffer, values in zip((self.mean, self.inverse_scale), standardisation(states), strict=True):
            buffer.copy_(torch.from_numpy(values))

    def fit_screens(self, inputs: Rows, mask: tuple[Box, ...] = (), *, plainly: bool = False) -> None:
        """Where it takes several screens, each is treated alike."""
        found = screen_standardisation(inputs, mask, plainly=plainly)
        for buffer, values in zip((self.mean, self.inverse_scale), found, strict=True):
            buffer.view(-1, len(values)).copy_(torch.from_numpy(values))

    def forward(self, states: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
        if states.dtype != torch.uint8:
            return ((states - self.mean) * self.inverse_scale).to(precision)
        # Pixels and their medians are exact in any precision, and this moves a fraction of the memory.
        return states.to(precision).sub_(self.mean.to(precision)).mul_(self.inverse_scale.to(precision))


def generators(seeds: Sequence[int]) -> list[torch.Generator]:
    """One for each member. Members with the same seed start alike."""
    return [torch.Generator().manual_seed(seed) for seed in seeds]


class StackedLinear(nn.Module):
    """One linear layer per member. It computes in its input's precision and keeps float32 parameters."""

    def __init__(
        self, members: Sequence[torch.Generator], inputs: int, outputs: int, *, bias: bool = True
    ) -> None:
        super().__init__()
        bound = inputs**-0.5

        def initial(rows: int) -> nn.Parameter:
            drawn = [torch.empty(rows, outputs).uniform_(-bound, bound, generator=each) for each in members]
            return nn.Parameter(torch.stack(drawn))

        self.weight = initial(inputs)
        self.bias = initial(1) if bias else None

    def forward(self, inputs: Tensor) -> Tensor:
        weight = self.weight.to(inputs.dtype)
        if self.bias is None:
            return torch.bmm(inputs, weight)
        return torch.baddbmm(self.bias.to(inputs.dtype), inputs, weight)


def activation_layer(name: str) -> nn.Module:
    return {"relu": nn.ReLU(inplace=True), "elu": nn.ELU(inplace=True)}[name]


def stacked_mlp(members: Sequence[torch.Generator], widths: Sequence[int], activation: str) -> nn.Sequential:
    """Linear layers of the given widths, the input's first, with no activation after the last."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [StackedLinear(members, inputs, outputs), activation_layer(activation)]
    return nn.Sequential(*layers[:-1])
