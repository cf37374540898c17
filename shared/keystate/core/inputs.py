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
