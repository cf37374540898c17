"""A fitted `RewardModel` in numpy.

So scoring need not install or import torch, and a step on one state costs a fraction of what it does there.
Arrays are laid out as (members, features, rows).
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keystate.core.architecture import GATE_SHIFT, GATE_SIGNS, Architecture, Convolution
from keystate.core.inputs import Rows
from keystate.core.screens import PIXELS, SIDE

Numbers = dict[str, np.ndarray]

# Few enough for the activations to stay in the processor's cache, and for their memory to be reused.
BLOCK_ROWS, BLOCK_SCREENS = 224, 32
# The exponential of more would overflow.
LARGEST_EXPONENT = 80.0
_ZERO, _INFINITY = np.float32(0), np.float32(np.inf)


def blocks(inputs: Rows, rows: int = BLOCK_ROWS) -> Iterator[tuple[slice, np.ndarray]]:
    """Some rows at a time, each input as a column."""
    for start in range(0, len(inputs), rows):
        block = slice(start, start + rows)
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


def _convolved(values: np.ndarray, matrix: np.ndarray, layer: Convolution) -> np.ndarray:
    """Both sides are laid out as (members, channels, lines, columns, rows). Members may share the input."""
    if layer.before or layer.after:
        values = np.pad(values, [(0, 0)] * 2 + [(layer.before, layer.after)] * 2 + [(0, 0)])
    windows = sliding_window_view(values, (layer.size,) * 2, axis=(2, 3))
    windows = windows[:, :, :: layer.stride, :: layer.stride].transpose(0, 5, 6, 1, 2, 3, 4)
    patches = np.empty((len(values), matrix.shape[2], *windows.shape[4:]), np.float32)
    patches[:, :-1].reshape(windows.shape)[:] = windows
    patches[:, -1] = 1
    outputs = matrix[:, :-1] @ patches.reshape(*patches.shape[:2], -1)
    return np.asarray(outputs.reshape(len(matrix), -1, *windows.shape[4:]))


class Ensemble:
    """`numbers` is the state of a `RewardModel`."""

    def __init__(self, architecture: Architecture, numbers: Numbers) -> None:
        self.architecture, self.numbers, self.members = architecture, numbers, len(numbers["head.weight"])
        self._mean, self._inverse_scale = (
            numbers[f"standardiser.{name}"][:, None] for name in ("mean", "inverse_scale")
        )
        self._choices = np.array(architecture.choices, np.float32)[:, None]
        self._kernels, self._encoder, self._weighting = (
            _matrices(within(numbers, part)) for part in ("vision.kernels", "encoder", "weighting")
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
        if not self._kernels:
            return encoded
        rest = np.broadcast_to(encoded[PIXELS:], (self.members, len(encoded) - PIXELS, rows))
        return np.concatenate([self._seen(encoded[:PIXELS]), rest], axis=1)

    def _seen(self, screens: np.ndarray) -> np.ndarray:
        values, activation = screens.reshape(1, 1, SIDE, SIDE, -1), self.architecture.activation
        for number, layer in enumerate(self.architecture.convolutions):
            values = _activate(values, activation) if number else values
            values = _convolved(values, self._kernels[number], layer)
        values = np.moveaxis(values, 1, 3)
        if self.architecture.pooled:
            values = (values + self.numbers["vision.places"][..., None]).max(axis=(1, 2))
        return _activate(values.reshape(self.members, -1, screens.shape[1]), activation)

    def on_block(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return self._outputs(self._code(columns))

    def _code(self, columns: np.ndarray) -> np.ndarray:
        return _through(self._encoder, self._encoded(columns), self.architecture.activation)

    def _outputs(self, code: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Leaves in `code` what the head was given."""
        form, activation = self.architecture.form, self.architecture.activation
        if form == "product":
            weights = _through(self._weighting, code, activation)[:, 0]
            return weights * (self._head @ code)[:, 0], weights
        outputs = self._head @ _activate(code, activation)
        if form == "gated":
            outputs = self._amounts @ (1 / (1 + np.exp(np.minimum(-GATE_SHIFT - outputs, LARGEST_EXPONENT))))
        return outputs[:, 0], None

    def __call__(self, inputs: Rows) -> tuple[np.ndarray, np.ndarray | None]:
        """Each member's reward for each row of inputs, and its weight if it is the published one."""
        rewards = np.empty((self.members, len(inputs)), np.float32)
        weights = np.empty_like(rewards) if self.architecture.form == "product" else None
        for block, columns in blocks(inputs, BLOCK_SCREENS if self._kernels else BLOCK_ROWS):
            rewards[:, block], weight = self.on_block(columns)
            if weights is not None:
                weights[:, block] = weight
        return rewards, weights

    def with_hidden(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each member's reward for each row, and all their last hidden layers as one column for each."""
        codes = [
            self._code(columns)
            for _, columns in blocks(inputs, BLOCK_SCREENS if self._kernels else BLOCK_ROWS)
        ]
        rewards = np.concatenate([self._outputs(code)[0] for code in codes], axis=1)
        return rewards, np.concatenate([code[:, :-1] for code in codes], axis=2).reshape(-1, len(inputs))
