"""Checks that more than one service makes before it accepts a request."""

import math

from keystate.errors import InvalidInput
from keystate.specs.results import DatasetInfo, ModelInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.names import Names


def check_state_shape(model: ModelInfo, shape: tuple[int, ...]) -> None:
    if shape != model.state_shape:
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


def _check_model_fits(model: ModelInfo, dataset: DatasetInfo) -> None:
    check_state_shape(model, dataset.state_shape)
    if model.actions:
        check_action_shape(model, dataset.action_shape if dataset.has_actions else None)
    for trained, given in zip(model.features, dataset.features, strict=False):
        if trained != given:
            raise InvalidInput(
                f"The dataset has {given} where the model was trained on {trained}. "
                "Give states with the same parts in the same order."
            )


def model_and_dataset(artifacts: Artifacts, model: str, dataset: str | None) -> tuple[ModelInfo, DatasetInfo]:
    """A model, and a dataset that it can score: by default, the one that it was trained on."""
    trained = Names(artifacts, ModelInfo).get(model)
    data = Names(artifacts, DatasetInfo).get(dataset or trained.dataset)
    _check_model_fits(trained, data)
    return trained, data
