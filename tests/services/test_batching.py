import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keystate_services.scoring.batching import GIVE_UP_AFTER, MOST_REQUESTS, Batcher


def doubling(batches):
    def score(inputs):
        batches.append(len(inputs))
        if (inputs < 0).any():
            raise ValueError("negative")
        return {"double": 2 * inputs}

    return Batcher(score)


async def after(turns, work):
    for _ in range(turns):
        await asyncio.sleep(0)
    return await work


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 40)), min_size=1, max_size=40))
def test_each_caller_gets_its_own_rows_and_each_row_is_scored_once(arrivals):
    batches = []
    batcher, inputs = (
        doubling(batches),
        [10 * number + np.arange(rows) for number, (rows, _) in enumerate(arrivals)],
    )

    async def call():
        return await asyncio.gather(
            *(after(turns, batcher(each)) for each, (_, turns) in zip(inputs, arrivals, strict=True))
        )

    for given_rows, scores in zip(inputs, asyncio.run(call()), strict=True):
        np.testing.assert_array_equal(scores["double"], 2 * given_rows)
    assert sum(batches) == sum(map(len, inputs))


def test_a_lone_caller_waits_for_no_turn_and_batching_resumes_under_load():
    batches = []
    batcher = doubling(batches)

    async def call():
        for _ in range(GIVE_UP_AFTER):
            await batcher(np.ones(1))
        with pytest.raises(StopIteration):
            batcher(np.ones(1)).send(None)
        await asyncio.gather(*(batcher(np.ones(1)) for _ in range(200)))

    asyncio.run(call())
    assert batches[-5:] == [MOST_REQUESTS] * 4 + [batches[-1]]


def test_a_request_that_fails_or_is_cancelled_takes_no_other_with_it():
    batcher = doubling([])

    async def call():
        tasks = [asyncio.create_task(batcher(np.array([value]))) for value in (1, 2, -3, 4)]
        await asyncio.sleep(0)
        tasks[0].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    cancelled, second, failed, fourth = asyncio.run(call())
    assert (type(cancelled), type(failed)) == (asyncio.CancelledError, ValueError)
    assert (second["double"], fourth["double"]) == (4, 8)
