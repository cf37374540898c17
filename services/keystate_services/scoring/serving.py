"""The models that are being served, behind both protocols. All but loading happens on the event loop."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from threadpoolctl import threadpool_limits

from keystate import limits
from keystate.core.inference import Numbers
from keystate.core.scorer import Scorer
from keystate.core.screens import PIXELS
from keystate.errors import InvalidInput, KeystateError
from keystate.model_inputs import checked_inputs
from keystate.settings import usable_cores
from keystate.specs.results import ModelInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.holds import hold
from keystate.storage.models import model_files
from keystate.storage.names import STALE_SECONDS, Names
from keystate_services.runtime.room import Room
from keystate_services.scoring.batching import Batcher

MODELS_IN_MEMORY, MODEL_BYTES = 64, 512 * 2**20
WAITING_BYTES = 128 * 2**20
# Rows times a model's bytes: about half a millisecond. More would hold up the loop, and goes to a thread.
SMALL_WORK = 50_000_000
HOLD_EVERY_SECONDS, HOLDS_REMEMBERED = 3600, 4096
LOADS_AT_ONCE = 16


class _Loaded(NamedTuple):
    scorer: Scorer
    batcher: Batcher
    size: int


class Served(NamedTuple):
    info: ModelInfo
    loaded: _Loaded


def _share_of_cache(model: _Loaded) -> int:
    """A scorer holds its numbers twice. One that is too large for the cache takes all of it."""
    return min(max(2 * model.size, MODEL_BYTES // MODELS_IN_MEMORY), MODEL_BYTES)


class ServedModels:
    def __init__(self, artifacts: Artifacts) -> None:
        # Calls run side by side already, and a team of threads for each would fight the workers for cores.
        threadpool_limits(1, "blas")
        self._artifacts, self._names = artifacts, Names(artifacts, ModelInfo)
        self._computing, self._loading = ThreadPoolExecutor(usable_cores()), ThreadPoolExecutor(LOADS_AT_ONCE)
        self._waiting = Room(WAITING_BYTES, f"{WAITING_BYTES >> 20} MiB of states to score")
        self.cache: LRUCache[str, _Loaded] = LRUCache(MODEL_BYTES, _share_of_cache)
        self._loaded = cached(self.cache, key=str, condition=threading.Condition())(self._load)
        self._hold = lru_cache(HOLDS_REMEMBERED)(lambda digest, period: hold(artifacts.store, [digest]))
        self._period, self._lookups = 0.0, dict[str, asyncio.Future[Served]]()

    def _load(self, digest: str) -> _Loaded:
        architecture, numbers = model_files(self._artifacts, digest)
        scorer = Scorer.load(architecture, numbers)
        return _Loaded(scorer, Batcher(scorer), len(numbers))

    def _look_up(self, reference: str) -> Served:
        model = self._names.get(reference)
        if model.name is None:
            # No name may keep this model from being collected while a caller relies on it.
            self._hold(model.digest, time.monotonic() // HOLD_EVERY_SECONDS)
        return Served(model, self._loaded(model.digest))

    async def find(self, reference: str) -> Served:
        """The model with this name or digest. A request asks once, so its reply is one model's."""
        if (period := time.monotonic() // STALE_SECONDS) != self._period:
            self._period, self._lookups = period, {}
        lookups = self._lookups
        if lookup := lookups.get(reference):
            # It may have failed for want of a name that has been made since.
            with suppress(KeystateError):
                return lookup.result() if lookup.done() else await asyncio.shield(lookup)
        lookups[reference] = asyncio.get_running_loop().run_in_executor(
            self._loading, self._look_up, reference
        )
        return await asyncio.shield(lookups[reference])

    async def score(self, model: Served, states: np.ndarray, actions: np.ndarray | None) -> Numbers:
        rows = len(states) if states.ndim else 0
        # A convolution uses its few numbers many times over.
        if rows * model.loaded.size <= SMALL_WORK and (states.ndim < 3 or states.size <= PIXELS):
            return await model.loaded.batcher(checked_inputs(model.info, states, actions))
        if rows > limits.STATES_IN_A_CALL:
            raise InvalidInput(
                f"One call scores at most {limits.STATES_IN_A_CALL:,} states. Send them in parts."
            )
        size = states.nbytes + (0 if actions is None else actions.nbytes)
        self._waiting.take(size)
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._computing, lambda: model.loaded.scorer(checked_inputs(model.info, states, actions))
            )
        finally:
            self._waiting.give_back(size)
