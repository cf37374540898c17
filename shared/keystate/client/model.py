"""A model in the caller's own process."""

import warnings
from pathlib import Path
from typing import Protocol, Self

from numpy.typing import ArrayLike

from keystate.client.files import existing_file
from keystate.client.scores import Scores
from keystate.client.scoring import Batch
from keystate.core.scorer import Scorer
from keystate.formats.model_file import read_model_file
from keystate.model_inputs import checked_inputs
from keystate.specs.results import ModelInfo
from keystate.wording import learned_nothing


class ScoresStates(Protocol):
    """A `Model`, or a `ScoreStream`."""

    info: ModelInfo

    def score(self, states: ArrayLike, actions: ArrayLike | None = None) -> Scores: ...


class Model:
    """What `Client.load_model` returns. It needs no server and no torch, and it can be pickled."""

    def __init__(self, info: ModelInfo, scorer: Scorer) -> None:
        self.info, self._scorer = info, scorer

    @classmethod
    def checked(cls, info: ModelInfo, scorer: Scorer) -> Self:
        if info.learned_nothing:
            warnings.warn(learned_nothing(info), stacklevel=3)
        return cls(info, scorer)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a file that `keystate model export` wrote."""
        found = read_model_file(existing_file(path, "an exported model"))
        return cls.checked(found.info, found.scorer)

    def score(self, states: ArrayLike, actions: ArrayLike | None = None) -> Scores:
        """As `Client.score`."""
        batch = Batch.of(states, actions)
        return Scores(
            self.info.digest, **self._scorer(checked_inputs(self.info, batch.states, batch.actions))
        )
