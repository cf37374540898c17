"""Checks that more than one service makes before it accepts a request."""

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
    data = Names(artifacts, DatasetInfo).get(dataset or trained.dataset)
    _check_model_fits(trained, data)
    return trained, data
