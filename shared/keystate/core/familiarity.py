"""Whether an input lies far from those that a model was trained on."""

from typing import Self

import numpy as np

from keystate.core.inference import Numbers, blocks
from keystate.core.inputs import standardisation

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


def spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Some of the points, each drawn the likelier the farther it is from those before, as in k-means++."""
    columns, chosen, squares = np.ascontiguousarray(points.T), [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        squares = np.minimum(squares, np.square(columns - columns[:, chosen[-1], None]).sum(axis=0))
        if not squares.any():
            break
        chosen.append(rng.choice(len(points), p=squares / squares.sum()))
    return np.asarray(points[np.resize(chosen, count)])


class Familiarity:
    """An input is far if a feature leaves its range, or if no landmark of the training inputs is near."""

    def __init__(self, numbers: Numbers) -> None:
        self.numbers = numbers
        self._mean, self._inverse_scale, self._low, self._high = (
            numbers[name][:, None]
            for name in ("standardiser.mean", "standardiser.inverse_scale", "low", "high")
        )
        landmarks = numbers["landmarks"]
        # With a one below each input, a product gives |l|² − 2 l·x for each landmark l.
        self._landmarks = np.column_stack([-2 * landmarks, np.square(landmarks).sum(axis=1)])
        self._squared_radius = np.square(numbers["radius"])

    @classmethod
    def of(cls, inputs: np.ndarray, *, pixels: bool = False) -> Self:
        """`pixels` share one scale and have no range, or any object in a new place would be far."""
        mean, inverse_scale = standardisation(inputs)
        low, high = inputs.min(axis=0), inputs.max(axis=0)
        margin = MARGIN * (high - low) + 1e-6 * np.maximum(np.abs(low), np.abs(high))
        if pixels:
            inverse_scale[:], margin = 1 / max(1.0, np.sqrt(inputs.var(axis=0).mean())), np.inf
        rng = np.random.default_rng(0)
        candidates, others = (_at_most(rows, inputs, rng) for rows in (SAMPLE_ROWS, 5 * SAMPLE_ROWS))
        found = {
            "standardiser.mean": mean,
            "standardiser.inverse_scale": inverse_scale,
            "low": low - margin,
            "high": high + margin,
            "landmarks": spread_out((candidates - mean) * inverse_scale, LANDMARKS, rng),
            "radius": 0,
        }
        numbers = {name: np.asarray(values, np.float32) for name, values in found.items()}
        unbounded = cls(numbers)
        squares = np.concatenate([unbounded._squared_distances(columns) for _, columns in blocks(others)])
        radius = np.sqrt(max(np.quantile(squares, 1 - FAR_SHARE), LEAST_RADIUS**2))
        return cls(numbers | {"radius": np.asarray(radius, np.float32)})

    def _squared_distances(self, columns: np.ndarray) -> np.ndarray:
        extended = np.empty((len(columns) + 1, columns.shape[1]), np.float32)
        standardised = np.multiply(columns - self._mean, self._inverse_scale, out=extended[:-1])
        extended[-1] = 1
        return np.asarray((self._landmarks @ extended).min(axis=0) + np.square(standardised).sum(axis=0))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        far = np.empty(len(inputs), bool)
        for block, columns in blocks(inputs):
            inside = np.minimum(np.maximum(columns, self._low), self._high)
            far[block] = (inside != columns).any(axis=0) | (
                self._squared_distances(inside) > self._squared_radius
            )
        return far
