"""Checks that more than one service makes before it accepts a request."""

from keystate.core.screens import is_image
from keystate.errors import NotPossible
from keystate.model_inputs import check_action_shape, check_features, check_state_shape
from keystate.specs.results import DatasetInfo, ModelInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.names import Names


def _check_model_fits(model: ModelInfo, dataset: DatasetInfo) -> None:
    check_state_shape(model, dataset.state_shape)
    if model.actions:
        check_action_shape(model, dataset.action_shape if dataset.has_actions else None)
    check_features(model, dataset.features, "dataset")


def model_and_dataset(artifacts: Artifacts, model: str, dataset: str | None) -> tuple[ModelInfo, DatasetInfo]:
    """A model, and a dataset that it can score: by default, the one that it was trained on."""
    trained = Names(artifacts, ModelInfo).get(model)
    if not dataset and not artifacts.has(trained.dataset):
        raise NotPossible("The model was imported, and its dataset is not here. Give one as --dataset.")
    data = Names(artifacts, DatasetInfo).get(dataset or trained.dataset)
    _check_model_fits(trained, data)
    return trained, data


def has_frames(dataset: DatasetInfo) -> bool:
    """Whether its states are images and not vectors. Models take no third kind."""
    if len(dataset.state_shape) > 1 and not is_image(dataset.state_shape):
        raise NotPossible(
            f"The dataset's states have the shape {dataset.state_shape}, and are neither vectors nor grey or "
            "RGB images. Import one frame for each step, or flatten the states."
        )
    return len(dataset.state_shape) > 1


def check_has_actions(dataset: DatasetInfo) -> None:
    if not dataset.has_actions:
        raise NotPossible(
            "The dataset has no actions to learn a policy from. Give one that has as --dataset."
        )
