"""Checks that more than one service makes before it accepts a request."""

from keystate.errors import InvalidInput
from keystate.specs.results import DatasetInfo, ModelInfo


def check_state_shape(model: ModelInfo, shape: tuple[int, ...]) -> None:
    if shape != model.state_shape:
        found = f"width {shape[0]}" if len(shape) == 1 else f"shape {shape}"
        raise InvalidInput(
            f"The model takes states of width {model.state_shape[0]}, but these have {found}. "
            "Give states like those it was trained on, one in each row."
        )


def check_model_fits(model: ModelInfo, dataset: DatasetInfo) -> None:
    check_state_shape(model, dataset.state_shape)
    for trained, given in zip(model.features, dataset.features, strict=False):
        if trained != given:
            raise InvalidInput(
                f"The dataset has {given} where the model was trained on {trained}. "
                "Give states with the same parts in the same order."
            )
