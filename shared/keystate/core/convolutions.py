"""Convolutional layers for a stack of networks, from screens to features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from keystate.core.architecture import Convolution
from keystate.core.networks import StackedLinear, activation_layer
from keystate.core.screens import SIDE


def _convolved(values: Tensor, matrix: Tensor, bias: Tensor, layer: Convolution) -> Tensor:
    if layer.before or layer.after:
        values = functional.pad(values, (layer.before, layer.after) * 2)
    kernels = matrix.T.reshape(layer.channels, layer.size, layer.size, -1).to(values.dtype)
    return functional.conv2d(values, kernels.permute(0, 3, 1, 2), bias.to(values.dtype), layer.stride)


class Convolutions(nn.Module):
    """Each layer's kernels are one matrix, with a row for each line, column and channel of a patch.

    If `pooled`, each channel keeps only its strongest response, after a bias for each place. What is learned
    of an object at one place then holds at the others, unless the place matters.
    """

    def __init__(
        self,
        members: Sequence[torch.Generator],
        layers: Sequence[Convolution],
        activation: str,
        *,
        history: int = 1,
        pooled: bool = False,
    ) -> None:
        super().__init__()
        self.layers, self.history, self.activation = layers, history, activation_layer(activation)
        self.kernels = nn.ModuleList()
        channels, side = history, SIDE
        for layer in layers:
            self.kernels.append(StackedLinear(members, layer.size**2 * channels, layer.channels))
            channels, side = layer.channels, layer.output_side(side)
        self.places = nn.Parameter(torch.zeros(len(members), side, side, channels)) if pooled else None
        self.width = channels if pooled else side * side * channels

    def _features(self, member: int, values: Tensor, weights: Sequence[Sequence[Tensor]]) -> Tensor:
        for number, (layer, (matrix, bias)) in enumerate(zip(self.layers, weights, strict=True)):
            values = _convolved(self.activation(values) if number else values, matrix, bias[0], layer)
        if self.places is not None:
            places = self.places[member].to(values.dtype).permute(2, 0, 1)
            values = functional.max_pool2d(values + places, values.shape[-1])
        features: Tensor = self.activation(values).permute(0, 2, 3, 1).flatten(1)
        return features

    def forward(self, screens: Tensor) -> Tensor:
        """From (members, rows, pixels) to (members, rows, width). Neighbours may share one set of rows."""
        stacks = screens.unflatten(-1, (self.history, SIDE, SIDE))
        # With the channels last in memory, as the fast kernels want them.
        stacks = stacks.permute(0, 1, 3, 4, 2).flatten(2).unflatten(2, (SIDE, SIDE, -1)).movedim(-1, 2)
        # One member at a time, which on a processor is quicker than a grouped convolution.
        members = list(zip(*(zip(*each.parameters(), strict=True) for each in self.kernels), strict=True))
        sharing = len(members) // len(stacks)
        return torch.stack([self._features(n, stacks[n // sharing], each) for n, each in enumerate(members)])
