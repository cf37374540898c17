"""A fitted `RewardModel` in numpy.

So scoring need not install or import torch, and a step on one state costs a fraction of what it does there.
Arrays are laid out as (members, features, rows).
"""

from collections.abc import Iterator, Mapping

import numpy as np

from keystate.core.architecture import GATE_SHIFT, GATE_SIGNS, Architecture

Numbers = dict[str, np.ndarray]

# Few enough for the activations to stay in the processor's cache, and for their memory to be reused.
BLOCK_ROWS = 224
# The exponential of more would overflow.
LARGEST_EXPONENT = 80.0
_ZERO, _INFINITY = np.float32(0), np.float32(np.inf)


def blocks(inputs: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Some rows at a time, each input as a column."""
    for start in range(0, len(inputs), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        yield block, np.ascontiguousarray(inputs[block].T, np.float32)


def within(numbers: Mapping[str, np.ndarray], part: str) -> Numbers:
    """The numbers of one part of a model, by their names within it."""
    prefix = f"{part}."
    return {name.removeprefix(prefix): each for name, each in numbers.items() if name.startswith(prefix)}


def _matrix(layer: Numbers) -> np.ndarray:
    """A linear layer as one product: its input and its output each end in a row of ones, for the bias."""
    members, inputs, outputs = layer["weight"].shape
    matrix = np.zeros((members, outputs + 1, inputs + 1), np.float32)
    matrix[:, :-1, :-1] = layer["weight"].mT
    matrix[:, :-1, -1] = layer["bias"][:, 0] if "bias" in layer else 0
    matrix[:, -1, -1] = 1
    return matrix


def _matrices(network: Numbers) -> list[np.ndarray]:
    places = sorted({int(name.partition(".")[0]) for name in network})
    return [_matrix(within(network, str(place))) for place in places]


def _activate(values: np.ndarray, activation: str) -> np.ndarray:
    """In place. Both activations leave the row of ones as it is."""
    if activation == "elu":
        np.maximum(values, np.expm1(values.clip(-np.inf, 0)), out=values)
    else:
        # With two bounds, this is three times as fast as `np.maximum` with one.
        values.clip(_ZERO, _INFINITY, out=values)
    return values


def _through(matrices: list[np.ndarray], values: np.ndarray, activation: str) -> np.ndarray:
    for matrix in matrices[:-1]:
        values = _activate(matrix @ values, activation)
    return np.asarray(matrices[-1] @ values)


class Ensemble:
    """`numbers` is the state of a `RewardModel`."""

    def __init__(self, architecture: Architecture, numbers: Numbers) -> None:
        self.architecture, self.numbers, self.members = architecture, numbers, len(numbers["head.weight"])
        self._mean, self._inverse_scale = (
            numbers[f"standardiser.{name}"][:, None] for name in ("mean", "inverse_scale")
        )
        self._choices = np.array(architecture.choices, np.float32)[:, None]
        self._encoder, self._weighting = (
            _matrices(within(numbers, part)) for part in ("encoder", "weighting")
        )
        self._head = _matrix(within(numbers, "head"))[:, :-1]
        if architecture.form == "gated":
            self._amounts = np.exp(numbers["log_amounts"]).mT * np.array(GATE_SIGNS, np.float32)

    def _encoded(self, columns: np.ndarray) -> np.ndarray:
        width, rows = columns.shape
        encoded = np.empty((width + len(self._choices) + 1, rows), np.float32)
        np.multiply(columns - self._mean, self._inverse_scale, out=encoded[:width])
        if len(self._choices):
            encoded[width:-1] = columns[-1] == self._choices
        encoded[-1] = 1
        return encoded

    def on_block(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        form, activation = self.architecture.form, self.architecture.activation
        code = _through(self._encoder, self._encoded(columns), activation)
        if form == "product":
            weights = _through(self._weighting, code, activation)[:, 0]
            return weights * (self._head @ code)[:, 0], weights
        outputs = self._head @ _activate(code, activation)
        if form == "gated":
            outputs = self._amounts @ (1 / (1 + np.exp(np.minimum(-GATE_SHIFT - outputs, LARGEST_EXPONENT))))
        return outputs[:, 0], None

    def __call__(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Each member's reward for each row of inputs, and its weight if it is the published one."""
        rewards = np.empty((self.members, len(inputs)), np.float32)
        weights = np.empty_like(rewards) if self.architecture.form == "product" else None
        for block, columns in blocks(inputs):
            rewards[:, block], weight = self.on_block(columns)
            if weights is not None:
                weights[:, block] = weight
        return rewards, weights
