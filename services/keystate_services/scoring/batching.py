"""Score requests together when they arrive together."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from keystate.core.inference import Numbers

# gRPC takes about this many turns to accept a call and read its request.
QUIET_TURNS = 6
MOST_REQUESTS = 16
GIVE_UP_AFTER, TRY_EVERY = 8, 32


@dataclass(eq=False, slots=True)
class _Request:
    inputs: np.ndarray
    scores: Numbers | None = None


class Batcher:
    """A request lingers while others keep joining it, and the first to stop scores them all.

    Lingering is counted in turns of the event loop, which take microseconds unless there is other work. Once
    it has stopped paying, only an occasional request tries it, so a lone caller is answered at once.
    """

    def __init__(self, score: Callable[[np.ndarray], Numbers]) -> None:
        self._score = score
        self._waiting: list[_Request] = []
        self._alone_in_a_row = 0

    async def _linger(self, own: _Request) -> None:
        quiet = 0
        while quiet < QUIET_TURNS and own.scores is None and (count := len(self._waiting)) < MOST_REQUESTS:
            await asyncio.sleep(0)
            quiet = 0 if len(self._waiting) > count else quiet + 1

    async def __call__(self, inputs: np.ndarray) -> Numbers:
        self._waiting.append(own := _Request(inputs))
        if (
            len(self._waiting) > 1
            or self._alone_in_a_row < GIVE_UP_AFTER
            or not self._alone_in_a_row % TRY_EVERY
        ):
            await self._linger(own)
        if own.scores is not None:
            return own.scores
        others, self._waiting = [each for each in self._waiting if each is not own], []
        self._alone_in_a_row = 0 if others else self._alone_in_a_row + 1
        if not others:
            return self._score(inputs)
        try:
            scores = self._score(np.concatenate([inputs, *(each.inputs for each in others)]))
        except Exception:
            # Each tries for itself, so that only the one at fault fails.
            return self._score(inputs)
        end = len(inputs)
        for each in others:
            start, end = end, end + len(each.inputs)
            each.scores = {name: values[start:end] for name, values in scores.items()}
        return {name: values[: len(inputs)] for name, values in scores.items()}
