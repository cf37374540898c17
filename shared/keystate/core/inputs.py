"""What a model is given for each step: the state and, if it was trained so, the action."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from keystate.core.screens import PIXELS, Box, as_screens, visible

MOST_CHOICES = 256
SAMPLED_SCREENS = 2000


@dataclass(frozen=True)
class Table:
    """Stands in for an array that is too large for memory. It reads only the rows that it is asked for."""

    shape: tuple[int, int]
    read: Callable[[np.ndarray], np.ndarray]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.read(np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows)


Rows = np.ndarray | Table


def some_rows(inputs: Rows, count: int) -> np.ndarray:
    """Up to `count`, the same ones every time."""
    rng = np.random.default_rng(0)
    return inputs[np.sort(rng.choice(len(inputs), min(count, len(inputs)), replace=False))]


def model_inputs(states: np.ndarray, actions: np.ndarray | None) -> np.ndarray:
    if states.ndim > 2:
        states = as_screens(states)
    if actions is None:
        return states
    return np.hstack([states, actions.reshape(len(states), math.prod(actions.shape[1:]))])


def discrete_choices(actions: np.ndarray) -> tuple[float, ...]:
    """The distinct actions, if each is one of a few whole numbers. Their order then means nothing."""
    if actions.size != len(actions) or (actions != actions.round()).any():
        return ()
    choices = np.unique(actions)
    return tuple(choices.tolist()) if len(choices) <= MOST_CHOICES else ()


def standardisation(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean, and the inverse of its standard deviation."""
    mean = np.einsum("ij->j", inputs, dtype=np.float64) / len(inputs)
    # A block at a time, because numpy would hold every deviation in float64 at once.
    deviations = (block - mean for block in np.array_split(inputs, inputs.size // 2**16 + 1))
    scale = np.sqrt(sum(np.einsum("ij,ij->j", each, each) for each in deviations) / len(inputs))
    # A feature that varies by no more than float32 rounding taught the network nothing: silence it.
    varies = scale > np.finfo(np.float32).eps * np.abs(mean) + 1e-12
    return mean.astype(np.float32), (varies / np.where(varies, scale, 1.0)).astype(np.float32)


def screen_standardisation(inputs: Rows, mask: tuple[Box, ...], *, plainly: bool) -> np.ndarray:
    """As `standardisation`, for rows that begin with a screen. Hidden pixels are silenced.

    The median screen is the background, and without it small things stand out. All pixels share one scale,
    since most of them hardly ever change. `plainly` only divides by 255, as published.
    """
    sample, shown = some_rows(inputs, SAMPLED_SCREENS), visible(mask)
    found = np.stack([np.zeros(inputs.shape[1]), np.ones(inputs.shape[1])]).astype(np.float32)
    scale = 255.0
    if not plainly:
        found[0, :PIXELS] = np.median(sample[:, :PIXELS], axis=0).round() * shown
        scale = max(
            1.0, np.sqrt(np.square(sample[:, :PIXELS] - found[0, :PIXELS]).mean(axis=0)[shown].mean())
        )
        found[:, PIXELS:] = standardisation(sample[:, PIXELS:])
    found[1, :PIXELS] = shown / scale
    return found
