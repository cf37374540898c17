"""A dataset with one model's scores, and its top moments as reports describe them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from keystate.atari import boxes_of
from keystate.core.screens import PIXELS, thumbnails
from keystate.specs.results import ModelInfo, ScoresInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.scores import top_states

if TYPE_CHECKING:
    from keystate_services.reporting.poses import Robot

SAMPLE_ROWS, SAMPLE_VALUES = 20_000, 2**24
CANDIDATES, UNUSUAL_FEATURES = 1000, 3
# A state looks like another if it is at most this share as far from it as a random state is.
ALIKE = 0.5


class ScoredData:
    def __init__(self, artifacts: Artifacts, digest: str) -> None:
        self._artifacts, self.info = artifacts, artifacts.info(digest, ScoresInfo)
        self.model = artifacts.info(self.info.model, ModelInfo)
        self.dataset = Dataset(artifacts, self.info.dataset)
        self.scores = artifacts.arrays(digest, ScoresInfo)

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.dataset.inputs(rows, actions=self.model.actions)

    def _looks(self, rows: np.ndarray) -> np.ndarray:
        """What moments are compared by."""
        inputs = self.inputs(rows)
        return thumbnails(inputs, boxes_of(self.model.mask)) if self.dataset.has_images else inputs

    @cached_property
    def usual(self) -> np.ndarray:
        """The inputs of a random sample of steps, or their thumbnails if they are images."""
        width = PIXELS if self.dataset.has_images else self.model.state_shape[0]
        count = min(self.info.steps, SAMPLE_ROWS, SAMPLE_VALUES // width)
        return self._looks(np.random.default_rng(0).choice(self.info.steps, count, replace=False))

    def input_names(self, robot: "Robot | None") -> list[str]:
        """Pixels have none."""
        if self.dataset.has_images:
            return []
        known = self.dataset.info.features or (robot.names if robot else ())
        states = [*known, *(f"state[{index}]" for index in range(len(known), self.model.state_shape[0]))]
        actions = math.prod(self.model.action_shape) if self.model.actions else 0
        return states + [f"action[{index}]" for index in range(actions)]

    def distinct_moments(self, count: int, names: Sequence[str]) -> list[dict[str, Any]]:
        """The top moments, each with its most unusual features. Lower ones that look the same are only
        counted, or a state that opens every episode would fill the list."""
        moments = top_states(self._artifacts, self.info.digest, CANDIDATES)
        rows = np.array([self.dataset.episodes.starts[each.episode] + each.step for each in moments])
        inputs = self._looks(rows).astype(np.float64)
        # With the top states, so that a feature which only rare states have still has a scale.
        pooled = np.concatenate([self.usual, inputs[:count]])
        varies = np.ptp(pooled, axis=0) > 0
        scale = np.sqrt(pooled.var(axis=0).sum() / max(1, varies.sum())) if not names else pooled.std(axis=0)
        deviations = (inputs - pooled.mean(axis=0)) / np.where(varies, scale, np.inf)
        near = ALIKE**2 * (np.square(deviations).sum(axis=1) + varies.sum())
        left, described = np.ones(len(moments), bool), list[dict[str, Any]]()
        while left.any() and len(described) < count:
            index = left.argmax()
            alike = left & (np.square(deviations - deviations[index]).sum(axis=1) <= near[index])
            left &= ~alike
            unusual = [
                {
                    "name": names[column],
                    "column": int(column),
                    "value": inputs[index, column],
                    "deviations": deviations[index, column],
                }
                for column in np.argsort(-np.abs(deviations[index]), kind="stable")[:UNUSUAL_FEATURES]
                if names
            ]
            moment = moments[index]
            described.append(
                moment.model_dump()
                | {"row": int(rows[index]), "alike": int(alike.sum()) - 1, "unusual": unusual}
                | {"steps_left": int(self.dataset.episodes.lengths[moment.episode]) - moment.step - 1}
            )
        return described
