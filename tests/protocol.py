"""Every call of the protocol, made with no keystate client."""

import grpc

from keystate.v1 import (
    evaluation_pb2,
    inference_pb2,
    orchestrator_pb2,
    preferences_pb2,
    scoring_pb2,
    training_pb2,
)

METHODS = [
    method
    for module in (
        evaluation_pb2,
        inference_pb2,
        orchestrator_pb2,
        preferences_pb2,
        scoring_pb2,
        training_pb2,
    )
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


def status_of_empty_call(channel, method, **options):
    call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")(
        iter([b""]), **options
    )
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK
