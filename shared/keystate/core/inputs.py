"""What a model is given for each step: the state and, if it was trained so, the action."""

import math

import numpy as np

MOST_CHOICES = 256


def model_inputs(states: np.ndarray, actions: np.ndarray | None) -> np.ndarray:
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
