"""What a model takes. The same checks hold on a server and in the caller's own process."""

import math

import numpy as np

from keystate.core.inputs import model_inputs
from keystate.core.screens import is_screen, look_alike
from keystate.errors import InvalidInput
from keystate.specs.results import ModelInfo
from keystate.values import check_actions, check_numbers, check_pixels


def check_state_shape(model: ModelInfo, shape: tuple[int, ...]) -> None:
    if len(model.state_shape) > 1:
        if not look_alike(shape, model.state_shape):
            others = (
                "any grey or RGB frames" if is_screen(model.state_shape) else "grey ones of shape (84, 84)"
            )
            raise InvalidInput(
                f"The model takes frames of shape {model.state_shape}, or {others}, but these have shape "
                f"{shape}. Give an array of such frames, one in each row."
            )
    elif shape != model.state_shape:
        found = f"width {shape[0]}" if len(shape) == 1 else f"shape {shape}"
        raise InvalidInput(
            f"The model takes states of width {model.state_shape[0]}, but these have {found}. "
            "Give states like those it was trained on, one in each row."
        )


def check_action_shape(model: ModelInfo, shape: tuple[int, ...] | None) -> None:
    if shape is None:
        raise InvalidInput("The model was trained with --actions, so it needs an action with each state.")
    if math.prod(shape) != math.prod(model.action_shape):
        raise InvalidInput(
            f"The model takes actions of shape {model.action_shape}, but these have shape {shape}. "
            "Give actions like those it was trained on, one in each row."
        )


def check_features(model: ModelInfo, features: tuple[str, ...], source: str) -> None:
    for trained, given in zip(model.features, features, strict=False):
        if trained != given:
            raise InvalidInput(
                f"The {source} has {given} where the model was trained on {trained}. "
                "Give states with the same parts in the same order."
            )


def checked_inputs(model: ModelInfo, states: np.ndarray, actions: np.ndarray | None) -> np.ndarray:
    check_state_shape(model, states.shape[1:])
    check_numbers(states, "The states")
    if states.ndim > 2:
        check_pixels(states)
        states = model_inputs(states, None)
    if not model.actions:
        if actions is not None:
            raise InvalidInput(
                "The model looks at states alone. Leave out the actions, or train with --actions."
            )
        return states
    check_action_shape(model, None if actions is None else actions.shape[1:])
    assert actions is not None
    check_actions(actions := np.atleast_1d(actions), len(states))
    return model_inputs(states, actions)
