"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from numpy.typing import ArrayLike

from keystate.client.client import Client
from keystate.client.connection import GIVEN_UP
from keystate.client.runs import Runs
from keystate.client.scores import Scores
from keystate.client.scoring import CHUNKS_AT_ONCE, Batch
from keystate.client.surveys import Surveys
from keystate.v1.scoring_pb2_grpc import ScoringStub

P = ParamSpec("P")
T = TypeVar("T")
Blocking = TypeVar("Blocking")

# Not the loop's own few threads, which waits for long runs would use up.
_THREADS = ThreadPoolExecutor(256, "keystate")


async def _in_thread(action: Callable[[], T], given_up: Future[None]) -> T:
    context = copy_context()
    context.run(GIVEN_UP.set, given_up)
    try:
        return await asyncio.wrap_future(_THREADS.submit(context.run, action))
    except asyncio.CancelledError:
        given_up.cancel()
        raise


class _Mirror(Generic[Blocking]):
    _blocking: Blocking


def _awaitable(
    method: Callable[Concatenate[Blocking, P], T],
) -> Callable[Concatenate[_Mirror[Blocking], P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: _Mirror[Blocking], /, *arguments: P.args, **options: P.kwargs) -> T:
        return await _in_thread(lambda: method(self._blocking, *arguments, **options), Future())

    return call


def _iterable(
    method: Callable[Concatenate[Blocking, P], Iterator[T]],
) -> Callable[Concatenate[_Mirror[Blocking], P], AsyncIterator[T]]:
    @wraps(method)
    async def call(self: _Mirror[Blocking], /, *arguments: P.args, **options: P.kwargs) -> AsyncIterator[T]:
        items, given_up = method(self._blocking, *arguments, **options), Future[None]()
        try:
            while (item := await _in_thread(lambda: next(items, None), given_up)) is not None:
                yield item
        finally:
            given_up.cancel()

    return call


class AsyncRuns(_Mirror[Runs]):
    def __init__(self, runs: Runs) -> None:
        self._blocking = runs

    submit = _awaitable(Runs.submit)
    resubmit = _awaitable(Runs.resubmit)
    get = _awaitable(Runs.get)
    cancel = _awaitable(Runs.cancel)
    delete = _awaitable(Runs.delete)
    wait = _awaitable(Runs.wait)
    see_through = _awaitable(Runs.see_through)
    complete = _awaitable(Runs.complete)
    list = _iterable(Runs.list)
    watch = _iterable(Runs.watch)


class AsyncSurveys(_Mirror[Surveys]):
    def __init__(self, surveys: Surveys) -> None:
        self._blocking = surveys

    open = _awaitable(Surveys.open)
    ask = _awaitable(Surveys.ask)
    answer = _awaitable(Surveys.answer)
    undo = _awaitable(Surveys.undo)
    offer = _awaitable(Surveys.offer)
    report = _awaitable(Surveys.report)
    answers = _iterable(Surveys.answers)


def _taking_the_arguments_of(
    model: Callable[P, object],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda constructor: constructor


class AsyncClient(_Mirror[Client]):
    """`Client`, with its arguments and its methods, for one event loop.

    `score` runs on the loop, and the rest in threads, from which `on_progress` is called. Cancelling a
    call that waits for its own run stops the run.
    """

    @_taking_the_arguments_of(Client)
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._blocking = Client(*arguments, **options)
        self._connection = self._blocking._connection.for_asyncio()
        self.runs = AsyncRuns(self._blocking.runs)
        self.surveys = AsyncSurveys(self._blocking.surveys)

    async def close(self) -> None:
        await self._connection.close_async()
        self._blocking.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def score(self, model: str, states: ArrayLike, actions: ArrayLike | None = None) -> Scores:
        """As `Client.score`."""
        batch = Batch.of(states, actions)
        first, *rest = batch.chunks()

        def call(model: str, chunk: slice) -> Coroutine[Any, Any, Any]:
            return self._connection.call_async(ScoringStub, "Score", batch.request(model, chunk))

        async def call_pinned(chunk: slice) -> Any:
            return await call(replies[0].model, chunk)

        replies = [await call(model, first)]
        for start in range(0, len(rest), CHUNKS_AT_ONCE):
            replies += await asyncio.gather(*map(call_pinned, rest[start : start + CHUNKS_AT_ONCE]))
        return Scores.joined(replies, len(batch))

    import_dataset = _awaitable(Client.import_dataset)
    export_dataset = _awaitable(Client.export_dataset)
    export_preferences = _awaitable(Client.export_preferences)
    export_model = _awaitable(Client.export_model)
    import_model = _awaitable(Client.import_model)
    record_demo = _awaitable(Client.record_demo)
    generate_preferences = _awaitable(Client.generate_preferences)
    import_preferences = _awaitable(Client.import_preferences)
    select_queries = _awaitable(Client.select_queries)
    clip = _awaitable(Client.clip)
    train = _awaitable(Client.train)
    perturb = _awaitable(Client.perturb)
    evaluate = _awaitable(Client.evaluate)
    reproduce = _awaitable(Client.reproduce)
    write_policies = _awaitable(Client.write_policies)
    record_dataset = _awaitable(Client.record_dataset)
    upload_ranking = _awaitable(Client.upload_ranking)
    explain = _awaitable(Client.explain)
    score_dataset = _awaitable(Client.score_dataset)
    top_states = _awaitable(Client.top_states)
    load_model = _awaitable(Client.load_model)
    tag_model = _awaitable(Client.tag_model)
    write_report = _awaitable(Client.write_report)
    dataset = _awaitable(Client.dataset)
    preferences = _awaitable(Client.preferences)
    model = _awaitable(Client.model)
    delete_dataset = _awaitable(Client.delete_dataset)
    delete_preferences = _awaitable(Client.delete_preferences)
    delete_model = _awaitable(Client.delete_model)
    collect = _awaitable(Client.collect)
    result = _awaitable(Client.result)
    list_datasets = _iterable(Client.list_datasets)
    list_preferences = _iterable(Client.list_preferences)
    list_models = _iterable(Client.list_models)
