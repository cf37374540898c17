"""The median time to score through each interface, with the default model and a running server.

python -m tests.benchmarks.interfaces
"""

import asyncio
import time
from functools import partial

import grpc
import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from keystate import AsyncClient, Client
from keystate.wrappers import LearnedReward
from tests.benchmarks.harness import bench_at, print_header, print_row, typical
from tests.benchmarks.peers.callers import METHOD, rate_of, request_for, timed_calls
from tests.support import served

SIZES, SECONDS = (1, 60, 4096, 100_000), 2


async def in_asyncio(address, batches):
    async with AsyncClient(address) as client:
        medians = []
        for states in batches:
            marks = [time.perf_counter()]
            while marks[-1] - marks[0] < SECONDS:
                await client.score("model", states)
                marks.append(time.perf_counter())
            medians.append(typical(1e3 * np.diff(marks)))
        return medians, await rate_of(partial(client.score, "model", batches[0]), 32, SECONDS)


def steps(env):
    env.reset(seed=0)
    return typical(1e3 * timed_calls(partial(env.step, np.zeros(3)), SECONDS))


def main():
    threadpool_limits(1)
    batches = [np.random.default_rng(0).normal(size=(rows, 11)).astype(np.float32) for rows in SIZES]
    with bench_at() as bench, served(bench.home, token="") as server, Client(server.address) as client:
        client.record_demo(name="data", episodes=10)
        client.generate_preferences("data", name="prefs", queries=500)
        client.train("prefs", name="model", steps=100)
        model = client.load_model("model")
        print_header("Milliseconds through", *(f"{rows:,}" for rows in SIZES))
        with client.stream("model") as stream, grpc.insecure_channel(server.address) as channel:
            infer = channel.unary_unary(METHOD)
            ways = {
                "`Model.score`": model.score,
                "`Client.stream`": stream.score,
                "`Client.score`": partial(client.score, "model"),
                "`ModelInfer`, from a bare stub": lambda states: infer(request_for("model", states)),
            }
            for title, score in ways.items():
                print_row(
                    title, *(typical(1e3 * timed_calls(partial(score, each), SECONDS)) for each in batches)
                )
        medians, rate = asyncio.run(in_asyncio(server.address, batches))
        print_row("`AsyncClient.score`", *medians)
        print(f"32 tasks of one AsyncClient: {rate:,.0f} calls a second")
        hopper = partial(gym.make, "Hopper-v5")
        print(f"A Hopper step: {steps(hopper())} ms, and {steps(LearnedReward(hopper(), model))} ms wrapped")


if __name__ == "__main__":
    main()
