"""`keystate serve` under strain: a name that keeps moving, a flood, and jobs on every core.

python -m tests.benchmarks.load [--minutes 10] [--only soak flood jobs]
"""

import argparse
import asyncio
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import grpc
import numpy as np

from keystate import Client
from keystate.client.scoring import Batch
from keystate.specs.requests import Train
from keystate.v1.inference_pb2 import ModelInferResponse
from keystate.v1.scoring_pb2_grpc import ScoringStub
from keystate.wire import from_tensor
from tests.benchmarks.harness import bench_at
from tests.benchmarks.peers.callers import METHOD, latencies, request_for
from tests.support import served

CALLERS, SIZES = 32, (1, 60, 1, 60, 1, 60, 1, 4096)
FLOODERS, FLOOD_SECONDS = 1000, 20


def soak(client, server, states, minutes):
    """Plain gRPC callers, which repeat nothing. Each reply is checked against the model that it names."""
    models = [client.load_model(name) for name in ("model", "other")]
    expected = {model.info.digest: model.score(states).reward for model in models}
    client.tag_model("model", "prod")
    counts, memory, began = Counter(), [], time.monotonic()

    def going():
        return time.monotonic() < began + 60 * minutes

    def move():
        for digest in cycle(expected):
            client.tag_model(digest, "prod")
            counts["moves"] += 1
            memory.append(server.memory_info().rss / 1e6)
            if not going():
                return

    async def caller(channel, number):
        rows = slice(number, number + SIZES[number % len(SIZES)])
        own, standard = (
            Batch.of(states[rows], None).request("prod", slice(0, None)),
            request_for("prod", states[rows]),
        )
        stub, infer = ScoringStub(channel), channel.unary_unary(METHOD, None, ModelInferResponse.FromString)
        stream = stub.ScoreStream() if number % 3 == 2 else None
        while going():
            if number % 3 == 0:
                reply = await infer(standard)
                digest, reward = reply.model_version, np.frombuffer(reply.raw_output_contents[2], "<f4")
            else:
                if stream:
                    await stream.write(own)
                reply = await (stream.read() if stream else stub.Score(own))
                digest, reward = reply.model, from_tensor(reply.reward)
            counts[digest[:15]] += 1
            counts["mixed"] += bool(np.abs(reward - expected[digest][rows]).max() > 1e-4)

    async def load():
        async with grpc.aio.insecure_channel(server.address) as channel:
            ends = await asyncio.gather(*(caller(channel, n) for n in range(CALLERS)), return_exceptions=True)
        counts["failed"] = sum(each is not None for each in ends)

    with ThreadPoolExecutor() as pool:
        moving = pool.submit(move)
        asyncio.run(load())
        moving.result()
    print(dict(counts))
    print("The server's MB, in each tenth:", *(f"{max(each):.0f}" for each in np.array_split(memory, 10)))


def flood(client, server, states, minutes):
    for megabytes in (1, 15):
        request = request_for(
            "model", np.resize(states, (megabytes * 2**20 // states[0].nbytes, states.shape[1]))
        )
        counts, memory = asyncio.run(_flood(server, request, FLOODERS // megabytes))
        print(f"{FLOODERS // megabytes} callers of {megabytes} MiB: {dict(counts)}")
        print("The server's MB, in each fifth:", *(f"{max(each):.0f}" for each in np.array_split(memory, 5)))


async def _flood(server, request, callers):
    counts, memory, until = Counter(), [], time.monotonic() + FLOOD_SECONDS

    async def caller(call):
        while time.monotonic() < until:
            counts[(await call(request).code()).name] += 1
            memory.append(server.memory_info().rss / 1e6)

    async with grpc.aio.insecure_channel(
        server.address, [("grpc.max_receive_message_length", -1)]
    ) as channel:
        await asyncio.gather(*(caller(channel.unary_unary(METHOD)) for _ in range(callers)))
    return counts, memory


def jobs(client, server, states, minutes):
    def show(title):
        times = 1e3 * latencies(server.address, request_for("model", states[:60]), 10)
        print(
            f"{title}: median {np.median(times):.2f} ms, p99 {np.percentile(times, 99):.2f} ms for 60 states"
        )

    show("Idle")
    run = client.runs.submit(Train(preferences="prefs", name="long", method="paper", steps=10_000_000))
    time.sleep(5)
    show("With a job on every core")
    client.runs.cancel(run.id)


def main():
    parts = {part.__name__: part for part in (soak, flood, jobs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    with bench_at() as bench, served(bench.home, token="") as server, Client(server.address) as client:
        client.record_demo(name="data", episodes=10)
        client.generate_preferences("data", name="prefs", queries=500)
        for seed, name in enumerate(("model", "other")):
            client.train("prefs", name=name, seed=seed, steps=100)
        states = np.random.default_rng(0).normal(size=(4096 + CALLERS, 11)).astype(np.float32)
        for name in options.only:
            parts[name](client, server, states, options.minutes)


if __name__ == "__main__":
    main()
