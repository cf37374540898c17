"""Whether an input lies far from those that a model was trained on."""

import numpy as np
import torch
from torch import Tensor, nn

from keystate.core.networks import Standardiser

LANDMARKS = 128
SAMPLE_ROWS = 10_000
# The share of training inputs that count as far themselves.
FAR_SHARE = 0.001
# How far a feature may go beyond its range in training, as a share of that range.
MARGIN = 0.25
# Keeps rounding from flagging a state that training saw exactly. In standard deviations.
LEAST_RADIUS = 0.1


def _at_most(count: int, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return inputs if len(inputs) <= count else inputs[rng.integers(len(inputs), size=count)]


def spread_out(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Some of the points, each drawn the likelier the farther it is from those before, as in k-means++."""
    chosen = [points[0]]
    squares = (points - points[0]).square().sum(1)
    while len(chosen) < count and squares.any():
        chosen.append(points[int(torch.multinomial(squares, 1, generator=generator))])
        squares = torch.minimum(squares, (points - chosen[-1]).square().sum(1))
    return torch.stack([chosen[number % len(chosen)] for number in range(count)])


class Familiarity(nn.Module):
    """An input is far if a feature leaves its range, or if no landmark of the training inputs is near."""

    low: Tensor
    high: Tensor
    landmarks: Tensor
    radius: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.standardiser = Standardiser(width)
        shapes = {"low": (width,), "high": (width,), "landmarks": (LANDMARKS, width), "radius": ()}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def fit(self, inputs: np.ndarray) -> None:
        self.standardiser.fit(inputs)
        low, high = torch.from_numpy(inputs).aminmax(dim=0)
        margin = MARGIN * (high - low) + 1e-6 * torch.maximum(low.abs(), high.abs())
        self.low, self.high = low - margin, high + margin
        rng = np.random.default_rng(0)
        candidates, others = (
            self.standardiser(torch.from_numpy(_at_most(rows, inputs, rng)))
            for rows in (SAMPLE_ROWS, 5 * SAMPLE_ROWS)
        )
        self.landmarks = spread_out(candidates, LANDMARKS, torch.Generator().manual_seed(0))
        self.radius = self._distances(others).quantile(1 - FAR_SHARE).clamp(min=LEAST_RADIUS)

    def _distances(self, standardised: Tensor) -> Tensor:
        nearest = torch.addmm(self.landmarks.square().sum(1), standardised, self.landmarks.T, alpha=-2).amin(
            1
        )
        return (nearest + standardised.square().sum(1)).clamp(min=0).sqrt()

    def forward(self, inputs: Tensor) -> Tensor:
        outside = (inputs.clamp(self.low, self.high) != inputs).any(1)
        return outside | (self._distances(self.standardiser(inputs)) > self.radius)
