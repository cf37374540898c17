"""Scoring under load, as any gRPC client sees it."""

import asyncio
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import grpc
import numpy as np
import pytest

from keystate import Client
from keystate.client.scoring import Batch
from keystate.errors import NotFound, Overloaded
from keystate.v1.scoring_pb2_grpc import ScoringStub
from keystate.wire import from_tensor
from keystate_services.runtime.guard import CALLS_AT_ONCE
from keystate_services.scoring import serving
from tests.support import artifacts_of

STATES = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)


def request(model, states):
    return Batch.of(states, None).request(model, slice(0, None))


def test_a_stream_answers_in_order_and_ends_at_a_bad_request(client, channel, token):
    batches = [STATES[:1], STATES[:0], STATES, STATES[1:61]]
    requests = [*(request("planted", each) for each in batches), request("planted", STATES[:, :3])]
    replies = ScoringStub(channel).ScoreStream(iter(requests), **token)
    for states, reply in zip(batches, replies, strict=False):
        assert reply.model == client.model("planted").digest
        np.testing.assert_allclose(
            from_tensor(reply.reward), client.score("planted", states).reward, atol=1e-6
        )
    with pytest.raises(grpc.RpcError, match="takes states of width 4"):
        next(replies)


def test_a_name_moves_under_load_with_no_failed_mixed_or_stale_reply(client, two_models):
    expected = {model.info.digest: model.score(STATES) for model in two_models}
    # The number of moves begun, and the model that the name has while none is under way.
    now, done = [0, client.tag_model(two_models[0].info.digest, "prod").digest], threading.Event()

    def call(number):
        rows, seen = slice(number, number + (1, 60, 590)[number % 3]), set()
        with client.stream("prod") as stream:
            while not done.is_set():
                before = list(now)
                scores = stream.score(STATES[rows]) if number % 2 else client.score("prod", STATES[rows])
                assert before != now or before[1] in (None, scores.model)
                for name in ("reward", "spread"):
                    wanted = getattr(expected[scores.model], name)[rows]
                    np.testing.assert_allclose(getattr(scores, name), wanted, atol=1e-5)
                seen.add(scores.model)
        return seen

    with ThreadPoolExecutor(6) as pool:
        callers = [pool.submit(call, number) for number in range(6)]
        try:
            for number, digest in enumerate(islice(cycle(reversed(expected)), 6)):
                now[:] = number + 1, None
                now[1] = client.tag_model(digest, "prod").digest
                assert client.score("prod", STATES[0]).model == digest
        finally:
            done.set()
    assert [caller.result() for caller in callers] == [set(expected)] * 6


def test_a_name_is_served_from_when_it_is_made_until_it_is_deleted(client, planted):
    for _ in range(3):
        with pytest.raises(NotFound):
            client.score("brief-name", STATES[0])
        digest = client.tag_model("planted", "brief-name").digest
        assert client.score("brief-name", STATES[0]).model == digest
        client.delete_model("brief-name")


def test_too_many_scoring_calls_are_refused_while_other_calls_go_on(client, card, token, monkeypatch):
    async def flood():
        async with grpc.aio.insecure_channel(card["address"]) as channel:
            streams = [ScoringStub(channel).ScoreStream(**token) for _ in range(CALLS_AT_ONCE)]
            for stream in streams:
                await stream.write(request("planted", STATES[0]))
                await stream.read()
            with pytest.raises(grpc.RpcError) as raised:
                await ScoringStub(channel).Score(request("planted", STATES[0]), **token)
            assert raised.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert client.dataset("planted").episodes == 40
            monkeypatch.setenv("KEYSTATE_PATIENCE_SECONDS", "0")
            with (
                Client(card["address"], token=card["token"]) as hasty,
                pytest.raises(Overloaded, match="again soon"),
            ):
                hasty.score("planted", STATES[0])
            # A patient client is answered once there is room.
            waits = queue.SimpleQueue()
            monkeypatch.delenv("KEYSTATE_PATIENCE_SECONDS")
            with Client(
                card["address"], token=card["token"], on_progress=lambda *wait: waits.put(wait)
            ) as patient:
                scoring = asyncio.create_task(asyncio.to_thread(patient.score, "planted", STATES[0]))
                await asyncio.to_thread(waits.get, timeout=60)
                for stream in streams:
                    stream.cancel()
                assert len(await scoring) == 1

    asyncio.run(flood())


def test_too_many_waiting_states_are_refused_and_the_room_comes_back(home, planted, monkeypatch):
    states = STATES.repeat(50, axis=0)
    monkeypatch.setattr(serving, "WAITING_BYTES", 3 * states.nbytes)
    models = serving.ServedModels(artifacts_of(home))

    async def flood():
        model = await models.find("planted")
        calls = (models.score(model, each, None) for each in [*[states] * 5, STATES[:1]])
        return [type(each) for each in await asyncio.gather(*calls, return_exceptions=True)]

    for _ in range(2):
        assert asyncio.run(flood()) == [dict, dict, dict, Overloaded, Overloaded, dict]


@pytest.mark.parametrize("limit", [{"MODELS_IN_MEMORY": 1}, {"MODEL_BYTES": 1000}], ids=["count", "bytes"])
def test_the_cache_lets_go_of_models_and_loads_them_again(home, two_models, monkeypatch, limit):
    monkeypatch.setattr(serving, *limit.popitem())
    models = serving.ServedModels(artifacts_of(home))

    async def score(model):
        return await models.score(await models.find(model.info.digest), STATES, None)

    for model in 2 * two_models:
        np.testing.assert_array_equal(asyncio.run(score(model))["reward"], model.score(STATES).reward)
        assert list(models.cache) == [model.info.digest]
        time.sleep(serving.STALE_SECONDS)
