"""Load for any server of the Open Inference Protocol. Both servers get the same bytes from it."""

import asyncio
import time

import grpc
import numpy as np

from keystate.v1.inference_pb2 import ModelInferRequest, ModelInferResponse

METHOD = "/inference.GRPCInferenceService/ModelInfer"


def request_for(model, states):
    inputs = [{"name": "states", "datatype": "FP32", "shape": states.shape}]
    request = ModelInferRequest(model_name=model, inputs=inputs, raw_input_contents=[states.tobytes()])
    return request.SerializeToString()


def scores_from(address, request):
    with grpc.insecure_channel(address) as channel:
        reply = ModelInferResponse.FromString(channel.unary_unary(METHOD)(request))
    return {
        output.name: np.frombuffer(data, {"FP32": "<f4", "BOOL": bool}[output.datatype])
        for output, data in zip(reply.outputs, reply.raw_output_contents, strict=True)
    }


def timed_calls(call, seconds):
    """The seconds of each call, one after another, after a few that warm up."""
    for _ in range(20):
        call()
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < seconds:
        call()
        marks.append(time.perf_counter())
    return np.diff(marks)


def latencies(address, request, seconds):
    with grpc.insecure_channel(address) as channel:
        call = channel.unary_unary(METHOD)
        return timed_calls(lambda: call(request), seconds)


async def rate_of(call, callers, seconds):
    """Calls a second, from callers that each wait for a reply before they call again."""

    async def caller(until):
        count = 0
        while time.perf_counter() < until:
            await call()
            count += 1
        return count

    await asyncio.gather(*(caller(time.perf_counter() + 0.2) for _ in range(callers)))
    began = time.perf_counter()
    counts = await asyncio.gather(*(caller(began + seconds) for _ in range(callers)))
    return sum(counts) / (time.perf_counter() - began)


def throughput(address, request, callers, seconds):
    async def load():
        async with grpc.aio.insecure_channel(address) as channel:
            call = channel.unary_unary(METHOD)
            return await rate_of(lambda: call(request), callers, seconds)

    return asyncio.run(load())
