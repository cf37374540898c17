"""The Open Inference Protocol. The manual's test calls it with tritonclient and grpcurl too."""

import grpc
import numpy as np
import pytest

from keystate.v1 import inference_pb2 as pb
from keystate.v1.inference_pb2_grpc import GRPCInferenceServiceStub

STATES = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)
INPUT = {"name": "states", "datatype": "FP32", "shape": STATES.shape}
RAW = {"model_name": "planted", "inputs": [INPUT], "raw_input_contents": [STATES.tobytes()]}


@pytest.fixture
def stub(channel):
    return GRPCInferenceServiceStub(channel)


def described(tensors):
    return [(each.name, each.datatype, list(each.shape)) for each in tensors]


def test_a_reply_has_the_outputs_that_the_metadata_lists(client, stub, token):
    digest, expected = client.model("planted").digest, client.score("planted", STATES)
    metadata = stub.ModelMetadata(pb.ModelMetadataRequest(name="planted"), **token)
    assert (metadata.versions, described(metadata.inputs)) == ([digest], [("states", "FP32", [-1, 4])])
    reply = stub.ModelInfer(pb.ModelInferRequest(**RAW, id="7", model_version=digest), **token)
    assert (reply.model_name, reply.model_version, reply.id) == ("planted", digest, "7")
    assert described(reply.outputs) == [(name, kind, [5]) for name, kind, _ in described(metadata.outputs)]
    assert len(reply.outputs) == 6
    assert reply.raw_output_contents == [getattr(expected, each.name).tobytes() for each in reply.outputs]


@pytest.mark.parametrize("datatype", ["FP32", "FP64"])
def test_values_in_contents_are_answered_in_contents(client, stub, token, datatype):
    given = INPUT | {
        "name": "input-0",
        "datatype": datatype,
        "contents": {f"{datatype.lower()}_contents": STATES.flat},
    }
    request = pb.ModelInferRequest(
        model_name="planted", inputs=[given], outputs=[{"name": "far"}, {"name": "reward"}]
    )
    (far, reward), expected = stub.ModelInfer(request, **token).outputs, client.score("planted", STATES)
    assert far.contents.bool_contents == expected.far.tolist()
    assert reward.contents.fp32_contents == expected.reward.tolist()


def test_a_model_of_states_and_actions_has_two_inputs(client, stub, token):
    client.train("planted", name="acting", method="bt", actions=True, members=1, decay=0, steps=5)
    metadata = stub.ModelMetadata(pb.ModelMetadataRequest(name="acting"), **token)
    assert described(metadata.inputs) == [("states", "FP32", [-1, 4]), ("actions", "FP32", [-1, 2])]
    assert "spread" not in [each.name for each in metadata.outputs]
    request = pb.ModelInferRequest(
        model_name="acting",
        inputs=[INPUT | {"name": "actions", "shape": [5, 2]}, INPUT],
        raw_input_contents=[STATES[:, 2:].tobytes(), STATES.tobytes()],
    )
    expected = client.score("acting", STATES, STATES[:, 2:]).importance
    assert stub.ModelInfer(request, **token).raw_output_contents[0] == expected.tobytes()


def test_only_a_model_that_exists_is_ready(stub, token):
    asked = [{"name": "planted"}, {"name": "missing"}, {"name": "planted", "version": "1"}]
    assert [stub.ModelReady(pb.ModelReadyRequest(**each), **token).ready for each in asked] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        ({"model_name": "plantd"}, "NOT_FOUND", "Did you mean 'planted'"),
        ({"model_version": "1"}, "NOT_FOUND", "Leave the version empty"),
        ({"inputs": [INPUT | {"datatype": "INT32"}]}, "INVALID_ARGUMENT", "Send FP32"),
        ({"inputs": [INPUT | {"shape": [4, 5]}]}, "INVALID_ARGUMENT", "takes states of width 4"),
        ({"inputs": [INPUT | {"shape": [6, 4]}]}, "INVALID_ARGUMENT", "cannot have 80 bytes"),
        ({"inputs": [INPUT | {"shape": [2**62, 2**62]}]}, "INVALID_ARGUMENT", "cannot have 80 bytes"),
        (
            {"inputs": [INPUT | {"shape": []}], "raw_input_contents": [bytes(4)]},
            "INVALID_ARGUMENT",
            "each row",
        ),
        ({"inputs": [INPUT, INPUT]}, "INVALID_ARGUMENT", "2 inputs and 1 raw"),
        ({"inputs": [], "raw_input_contents": []}, "INVALID_ARGUMENT", "inputs are ['states']"),
        ({"raw_input_contents": []}, "INVALID_ARGUMENT", "cannot have 0 bytes"),
        ({"raw_input_contents": [(STATES * np.nan).tobytes()]}, "INVALID_ARGUMENT", "nan at row 0"),
        ({"outputs": [{"name": "value"}]}, "INVALID_ARGUMENT", "Its outputs are importance"),
    ],
)
def test_a_bad_request_is_told_its_cause(stub, token, change, code, message):
    with pytest.raises(grpc.RpcError) as raised:
        stub.ModelInfer(pb.ModelInferRequest(**RAW | change), **token)
    assert raised.value.code().name == code
    assert message in raised.value.details()
