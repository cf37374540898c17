"""A fitted ensemble with the statistics of its training inputs: all that scoring needs."""

from typing import Self

import numpy as np
import safetensors.numpy

from keystate.core.architecture import Architecture
from keystate.core.familiarity import Familiarity
from keystate.core.inference import Ensemble, Numbers, within
from keystate.core.inputs import Rows, Table, some_rows
from keystate.core.screens import thumbnails

PERCENTS = np.linspace(0, 100, 1001)
CALIBRATION_SCREENS = 20_000


def _settled(rewards: np.ndarray, weights: np.ndarray | None, offsets: np.ndarray) -> np.ndarray:
    return rewards - offsets if weights is None else weights


def _outlines(ensemble: Ensemble, inputs: np.ndarray) -> np.ndarray:
    """What familiarity is judged by."""
    if not ensemble.architecture.convolutions:
        return inputs
    parts = np.array_split(inputs, len(inputs) // 256 + 1)
    return np.concatenate([thumbnails(part, ensemble.architecture.mask) for part in parts])


def calibration(ensemble: Ensemble, inputs: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The offsets that give these inputs a median reward of zero, and their importance with those."""
    rewards, weights = ensemble(inputs)
    medians = np.median(rewards, axis=1, keepdims=True)
    # The median of a mean is not quite the mean of the medians.
    offsets = medians + np.median((rewards - medians).mean(axis=0))
    return offsets, np.abs(_settled(rewards, weights, offsets).mean(axis=0))


class Scorer:
    """Labels leave a constant in the reward free. Of all the rewards that they allow, the one whose median
    is zero needs the least weight: Σ|w| is lowest there, with every value at ±1 and w equal to the reward.
    So that is the weight of every form but the published one, which keeps its own.
    """

    def __init__(
        self, ensemble: Ensemble, familiarity: Familiarity, offsets: np.ndarray, quantiles: np.ndarray
    ) -> None:
        self.ensemble, self.familiarity = ensemble, familiarity
        self.offsets, self.importance_quantiles = offsets, quantiles
        # Where many training states are alike the percentile jumps. Rounding, which differs with the
        # batch's size, must not decide on which side of the jump those very states fall.
        self._thresholds = quantiles - 2e-6 * (quantiles[-1] + np.abs(offsets).max())
        self._median = 0.0 if ensemble.architecture.form == "gated" else float(offsets.mean())

    @classmethod
    def calibrated(cls, ensemble: Ensemble, training_inputs: Rows) -> Self:
        if isinstance(training_inputs, Table):
            training_inputs = some_rows(training_inputs, CALIBRATION_SCREENS)
        offsets, importance = calibration(ensemble, training_inputs)
        # Sorting is quicker than numpy's own selection of so many places.
        quantiles = np.percentile(np.sort(importance).astype(np.float64), PERCENTS)
        pixels = bool(ensemble.architecture.convolutions)
        return cls(
            ensemble, Familiarity.of(_outlines(ensemble, training_inputs), pixels=pixels), offsets, quantiles
        )

    def member_weights(self, inputs: Rows) -> np.ndarray:
        return _settled(*self.ensemble(inputs), self.offsets)

    def __call__(self, inputs: np.ndarray) -> Numbers:
        """A lone member has no `spread`."""
        members = self.ensemble.members
        rewards, own_weights = self.ensemble(inputs)
        weights = _settled(rewards, own_weights, self.offsets)
        # Not `mean` or `std`, which take several times as long on a few states.
        weight = weights.sum(axis=0) / members
        importance = np.abs(weight)
        scores = {
            "importance": importance,
            "weight": weight,
            "reward": weight + self._median if own_weights is None else rewards.sum(axis=0) / members,
            "percentile": np.interp(importance, self._thresholds, PERCENTS).astype(np.float32),
            "far": self.familiarity(_outlines(self.ensemble, inputs)),
        }
        if members > 1:
            squares = np.square(weights - weight, dtype=np.float64).sum(axis=0)
            scores["spread"] = np.sqrt(squares / (members - 1)).astype(np.float32)
        return scores

    def dump(self) -> tuple[bytes, bytes]:
        """The architecture as JSON, and the numbers as safetensors."""
        numbers = {
            **{f"model.{name}": each for name, each in self.ensemble.numbers.items()},
            **{f"familiarity.{name}": each for name, each in self.familiarity.numbers.items()},
            "offsets": self.offsets,
            "importance_quantiles": self.importance_quantiles,
        }
        # safetensors writes an array's memory as it lies.
        ordered = {name: np.asarray(each, order="C") for name, each in numbers.items()}
        return self.ensemble.architecture.dump(), safetensors.numpy.save(ordered)

    @classmethod
    def load(cls, architecture: bytes, data: bytes) -> Self:
        numbers = safetensors.numpy.load(data)
        ensemble = Ensemble(Architecture.load(architecture), within(numbers, "model"))
        familiarity = Familiarity(within(numbers, "familiarity"))
        return cls(ensemble, familiarity, numbers["offsets"], numbers["importance_quantiles"])
