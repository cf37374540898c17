"""The ways to score from Python."""

import asyncio
import inspect
import pickle
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keystate import AsyncClient, Client, Scores
from keystate.client.aio import AsyncRuns, AsyncSurveys
from keystate.client.runs import Runs
from keystate.client.surveys import Surveys
from keystate.errors import InvalidInput, NotFound
from keystate.specs.results import SCORE_NAMES
from tests.support import planted_columns, processes_of, wait_until, write_hdf5

# Enough for six chunks.
STATES = np.random.default_rng(0).normal(size=(250_000, 4))


def awaited(home, call):
    async def main():
        async with AsyncClient(home=home) as client:
            return await call(client)

    return asyncio.run(main())


@pytest.fixture(params=["call", "stream", "asyncio", "loaded", "pickled"])
def score(request, client, home, planted):
    with client.stream("planted") as stream:
        yield {
            "call": lambda *given: client.score("planted", *given),
            "stream": stream.score,
            "asyncio": lambda *given: awaited(home, lambda each: each.score("planted", *given)),
            "loaded": client.load_model("planted").score,
            "pickled": pickle.loads(pickle.dumps(client.load_model("planted"))).score,
        }[request.param]


def test_every_way_gives_the_datasets_scores(client, planted, score):
    expected, states = client.score_dataset("planted", "planted"), planted["observations"]
    for given_states, rows in [
        (states[7].tolist(), [7]),
        (states[:0], []),
        (np.asfortranarray(states[:60], np.float64), range(60)),
        (np.tile(states, (60, 1)), np.tile(np.arange(4000), 60)),
    ]:
        found = score(given_states)
        assert (found.model, found.far.dtype, found.reward.dtype) == (expected.model, bool, np.float32)
        for name in SCORE_NAMES:
            tolerance = 0.01 if name == "percentile" else 1e-5
            np.testing.assert_allclose(
                getattr(found, name), getattr(expected, name)[list(rows)], atol=tolerance
            )


def test_every_way_explains_bad_states_and_goes_on(score):
    broken = STATES.copy()
    broken[200_001, 2] = np.nan
    for arguments, message in [
        ([broken], "nan at row 200001, column 2"),
        ([STATES[:5, :3]], "takes states of width 4"),
        ([[["a"] * 4]], "not real numbers"),
        ([[[1, 2], [3]]], "differ in length"),
        ([STATES[:5], STATES[:5]], "Leave out the actions"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            score(*arguments)
    assert len(score(STATES[:3])) == 3


def test_a_large_input_goes_to_one_model_though_its_name_moves(client, home, two_models):
    first, second = (model.info.digest for model in two_models)
    client.tag_model(first, "moving")
    with Client(home=home, on_progress=lambda *_: client.tag_model(second, "moving")) as mover:
        scores = mover.score("moving", STATES)
    assert (scores.model, client.model("moving").digest) == (first, second)
    np.testing.assert_allclose(scores.reward, two_models[0].score(STATES).reward, atol=1e-5)


def test_a_stream_and_an_asyncio_client_outlive_their_server(own_home, tmp_path):
    async def main(client, stream):
        async with AsyncClient(home=own_home) as other:
            found = []
            for stop in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
                found += [stream.score(STATES[:3]).reward, (await other.score("m", STATES[:3])).reward]
                (server,) = processes_of(own_home, "server")
                server.send_signal(stop)
                wait_until(lambda: not processes_of(own_home))
            return found

    with Client(home=own_home) as client:
        client.import_dataset(write_hdf5(tmp_path / "data.hdf5", **planted_columns()), name="d")
        client.generate_preferences("d", name="p", queries=20, length=10)
        client.train("p", name="m", method="bt", members=1, decay=0, steps=5)
        with pytest.warns(UserWarning, match="learned nothing"):
            expected = client.load_model("m").score(STATES[:3]).reward
        with client.stream("m") as stream:
            np.testing.assert_array_equal(asyncio.run(main(client, stream)), [expected] * 6)


@pytest.mark.parametrize(
    ("blocking", "mirror"), [(Client, AsyncClient), (Runs, AsyncRuns), (Surveys, AsyncSurveys)]
)
def test_the_asyncio_client_has_the_blocking_ones_methods(blocking, mirror):
    # Its `score` calls overlap, so it needs no stream.
    for name in {name for name in vars(blocking) if not name.startswith("_")} - {"stream"}:
        ours, theirs = (inspect.signature(getattr(each, name)) for each in (mirror, blocking))
        assert ours.parameters == theirs.parameters


def test_the_asyncio_client_lists_raises_and_stops_a_cancelled_run(client, home, planted):
    async def main(other):
        assert [each async for each in other.list_models()] == list(client.list_models())
        with pytest.raises(NotFound):
            await other.model("missing")
        before = {run.id for run in client.runs.list()}
        training = asyncio.create_task(other.train("planted", name="never", method="bt", steps=10_000_000))
        while not (started := {run.id async for run in other.runs.list()} - before):
            await asyncio.sleep(0.01)
        assert len(await other.score("planted", STATES[:2])) == 2
        training.cancel()
        return [run.state async for run in other.runs.watch(started.pop(), timeout=120)]

    assert awaited(home, main)[-1] == "cancelled"


def with_importance(values):
    return Scores("model", *[np.array(values, np.float32)] * 5)


def test_sampling_weights_by_hand():
    scores = with_importance([0, 1, 3])
    assert scores.sampling_weights() == pytest.approx([1 / 30, 0.225 + 1 / 30, 0.675 + 1 / 30])
    assert scores.sampling_weights(power=2, uniform=0) == pytest.approx([0, 0.1, 0.9])
    assert scores.sampling_weights(power=0) == pytest.approx([1 / 3] * 3)
    assert with_importance([0, 0]).sampling_weights() == pytest.approx([0.5, 0.5])
    assert not len(with_importance([]).sampling_weights())
    for bad in ({"power": -1}, {"power": np.nan}, {"uniform": 1.5}):
        with pytest.raises(InvalidInput, match="uniform from 0 to 1"):
            scores.sampling_weights(**bad)


@given(st.lists(st.floats(0, 2**100, width=32), min_size=1), st.floats(0, 1000), st.floats(0, 1))
def test_sampling_weights_are_probabilities_in_the_order_of_importance(importance, power, uniform):
    weights = with_importance(importance).sampling_weights(power=power, uniform=uniform)
    assert weights.sum() == pytest.approx(1, abs=1e-9)
    assert weights.min() >= uniform / len(weights)
    assert (np.diff(weights[np.argsort(importance)]) >= 0).all()
