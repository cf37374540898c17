"""The services as another program sees them: generated stubs, and no keystate client."""

import queue

import grpc
import numpy as np
import pytest

from keystate import limits
from keystate.client.scoring import Batch
from keystate.v1 import preferences_pb2, scoring_pb2
from keystate.v1.common_pb2 import Page, Tensor
from keystate.v1.orchestrator_pb2 import RunRequest, SubmitRunRequest
from keystate.v1.orchestrator_pb2_grpc import OrchestratorStub
from keystate.v1.preferences_pb2_grpc import PreferencesStub
from keystate.v1.scoring_pb2_grpc import ScoringStub
from keystate_services.runtime.guard import READS_AT_ONCE
from tests.protocol import METHODS, status_of_empty_call


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_method_needs_the_token_and_explains_an_empty_request(channel, token, method):
    for metadata in ([], [("authorization", "Bearer wrong")]):
        assert status_of_empty_call(channel, method, metadata=metadata) == grpc.StatusCode.UNAUTHENTICATED
    expected = (
        {"OK"}
        if method.name.startswith(("List", "Collect", "Server", "ModelReady"))
        else {"INVALID_ARGUMENT", "NOT_FOUND"}
    )
    assert status_of_empty_call(channel, method, **token).name in expected


def test_only_the_owner_can_read_the_token_or_the_data(home, card):
    assert card["address"].startswith("127.0.0.1:")
    for path in ("server", "server/address.json", "store"):
        assert not (home / path).stat().st_mode & 0o077


def test_scoring_takes_raw_little_endian_tensors(client, channel, token):
    states = np.arange(8, dtype="<f8").reshape(2, 4)
    request = scoring_pb2.ScoreRequest(
        model="planted", states=Tensor(dtype="float64", shape=[2, 4], data=states.tobytes())
    )
    reply = ScoringStub(channel).Score(request, **token)
    assert (reply.reward.dtype, reply.reward.shape) == ("float32", [2])
    np.testing.assert_array_equal(
        np.frombuffer(reply.reward.data, "<f4"), client.score("planted", states).reward
    )


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (Tensor(dtype="object", shape=[1, 4], data=bytes(32)), "float32 or float64"),
        (Tensor(dtype="float32", shape=[2, 4], data=bytes(16)), "cannot have 16 bytes"),
        (Tensor(dtype="float32", shape=[0, 2**32 - 1, 2**32 - 1, 2**32 - 1]), "cannot have 0 bytes"),
        (Tensor(dtype="float32", shape=[4], data=bytes(16)), "one in each row"),
        (Tensor(dtype="float32", shape=[1, 4], data=np.full(4, np.inf, "<f4").tobytes()), "inf at row 0"),
    ],
)
def test_bad_tensors(channel, token, tensor, message):
    with pytest.raises(grpc.RpcError) as raised:
        ScoringStub(channel).Score(scoring_pb2.ScoreRequest(model="planted", states=tensor), **token)
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert message in raised.value.details()


def test_a_message_that_is_garbled_missing_or_too_large(channel, token):
    call = channel.stream_unary("/keystate.v1.Scoring/Score")
    for messages, code, cause in [
        ([b"\xff\xff"], "INVALID_ARGUMENT", "a message of another type"),
        ([], "INVALID_ARGUMENT", "without a request"),
        ([bytes(limits.MESSAGE_BYTES + 1)], "RESOURCE_EXHAUSTED", "larger than max"),
    ]:
        with pytest.raises(grpc.RpcError, match=cause) as raised:
            call(iter(messages), **token)
        assert raised.value.code().name == code


def test_callers_who_never_send_their_request_do_not_stop_the_others(client, channel, token):
    call, silence = channel.stream_unary("/keystate.v1.Scoring/Score"), queue.SimpleQueue()
    stalled = [call.future(iter(silence.get, None), **token) for _ in range(READS_AT_ONCE + 1)]
    # On the same channel, so that it arrives after them.
    assert ScoringStub(channel).Score(Batch.of([0] * 4, None).request("planted", slice(0, 1)), **token).model
    assert not any(each.done() for each in stalled)
    for _ in stalled:
        silence.put(None)


def test_an_upload_that_stops_early_is_not_kept(home, channel, token):
    before = set((home / "store/blobs").iterdir())
    with pytest.raises(grpc.RpcError, match="may be cut off"):
        PreferencesStub(channel).Upload(
            iter([preferences_pb2.UploadChunk(path="a.csv", data=b"half")]), **token
        )
    assert set((home / "store/blobs").iterdir()) == before


def test_a_repeated_submission_is_one_run(channel, token):
    request = RunRequest(score_dataset={"model": "planted", "dataset": "planted"})
    first, again, other = (
        OrchestratorStub(channel).SubmitRun(SubmitRunRequest(request=request, request_id=name), **token)
        for name in ("one", "one", "two")
    )
    assert first.id == again.id != other.id


def test_pages_cover_a_list_once(client, channel, token, tmp_path):
    for number in range(3):
        client.generate_preferences("planted", name=f"page-{number}")

    def paged(method, field):
        seen, next_token = [], ""
        while not seen or next_token:
            page = method(Page(page_size=2, page_token=next_token), **token)
            assert 1 <= len(page.items) <= 2
            seen, next_token = seen + [getattr(item, field) for item in page.items], page.next_page_token
        return seen

    assert paged(PreferencesStub(channel).ListPreferences, "name") == [
        each.name for each in client.list_preferences()
    ]
    ids = paged(OrchestratorStub(channel).ListRuns, "id")
    assert ids == [run.id for run in client.runs.list()] == sorted(set(ids), reverse=True)
