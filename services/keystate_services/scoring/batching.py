"""Score requests together when they arrive together."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from keystate.core.inference import Numbers


@dataclass(eq=False, slots=True)
class _Request:
    inputs: np.ndarray
    scores: Numbers | None = None


class Batcher:
    """Each request lets the event loop take one turn. The first to come back scores all that have joined it.

    So a lone request waits for no timer, and batches grow with the load.
    """

    def __init__(self, score: Callable[[np.ndarray], Numbers]) -> None:
        self._score = score
        self._waiting: list[_Request] = []

    async def __call__(self, inputs: np.ndarray) -> Numbers:
        self._waiting.append(own := _Request(inputs))
        await asyncio.sleep(0)
        if own.scores is not None:
            return own.scores
        others, self._waiting = [each for each in self._waiting if each is not own], []
        if not others:
            return self._score(inputs)
        # Should this fail, each of the others tries for itself.
        scores = self._score(np.concatenate([inputs, *(each.inputs for each in others)]))
        end = len(inputs)
        for each in others:
            start, end = end, end + len(each.inputs)
            each.scores = {name: values[start:end] for name, values in scores.items()}
        return {name: values[: len(inputs)] for name, values in scores.items()}
