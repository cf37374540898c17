"""A model in the caller's own process."""

from typing import Protocol

from numpy.typing import ArrayLike

from keystate.client.scores import Scores
from keystate.client.scoring import Batch
from keystate.core.scorer import Scorer
from keystate.model_inputs import checked_inputs
from keystate.specs.results import ModelInfo


class ScoresStates(Protocol):
    """A `Model`, or a `ScoreStream`."""

    info: ModelInfo

    def score(self, states: ArrayLike, actions: ArrayLike | None = None) -> Scores: ...


class Model:
    """What `Client.load_model` returns. It needs no server and no torch, and it can be pickled."""

    def __init__(self, info: ModelInfo, scorer: Scorer) -> None:
        self.info, self._scorer = info, scorer

    def score(self, states: ArrayLike, actions: ArrayLike | None = None) -> Scores:
        """As `Client.score`."""
        batch = Batch.of(states, actions)
        return Scores(
            self.info.digest, **self._scorer(checked_inputs(self.info, batch.states, batch.actions))
        )
