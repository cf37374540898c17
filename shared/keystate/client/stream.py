"""Score batch after batch over one open call."""

import queue
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from keystate.client.connection import Connection
from keystate.client.link import Link
from keystate.client.scores import Scores
from keystate.client.scoring import Batch
from keystate.specs.results import ModelInfo
from keystate.v1 import scoring_pb2
from keystate.v1.scoring_pb2_grpc import ScoringStub


class ScoreStream:
    """Quicker than a call for each batch. It opens again by itself after a failure or a server's restart.

    `info` describes the model that the name meant when the stream was made.
    """

    def __init__(self, connection: Connection, model: str, info: ModelInfo) -> None:
        self.info, self._connection, self._model = info, connection, model
        self._requests: queue.SimpleQueue[scoring_pb2.ScoreRequest | None] = queue.SimpleQueue()
        self._replies: Any = None
        self._turn = threading.Lock()

    def score(self, states: ArrayLike, actions: ArrayLike | None = None) -> Scores:
        """As `Client.score`."""
        batch = Batch.of(states, actions)
        with self._turn:
            return Scores.joined(self._answers(batch), len(batch))

    def _answers(self, batch: Batch) -> Iterator[scoring_pb2.Scores]:
        model = self._model
        for chunk in batch.chunks():
            reply = self._connection.until_answered(partial(self._exchange, batch.request(model, chunk)))
            model = reply.model
            yield reply

    def _exchange(self, request: scoring_pb2.ScoreRequest, link: Link) -> Any:
        if self._replies is None:
            requests = iter(self._requests.get, None)
            self._replies = link.method(ScoringStub, "ScoreStream")(requests, metadata=link.metadata)
        try:
            self._requests.put(request)
            return next(self._replies)
        except BaseException:
            # After an interruption too, or the next request would get this one's reply.
            self.close()
            raise

    def close(self) -> None:
        self._requests.put(None)
        if self._replies is not None:
            self._replies.cancel()
        self._requests, self._replies = queue.SimpleQueue(), None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
