"""A step of offline RL, beside d3rlpy's with the same networks and batch."""

import time

import numpy as np

from keystate import Client
from keystate.core.devices import best_compute
from keystate.core.offline.agents import Setup
from keystate.core.offline.iql import Iql
from keystate.core.offline.qrdqn import QrDqn
from keystate.core.offline.transitions import Transitions
from keystate.core.policy import HISTORY
from keystate.core.segments import Segments
from tests.benchmarks.harness import print_header, print_row, ratio, typical
from tests.benchmarks.peers.environments import run_own, run_peer
from tests.support import stored_dataset

# The title, the number of steps that are timed, and the dataset's name.
ALGORITHMS = {"iql": ("IQL", 500, "data"), "qrdqn": ("QR-DQN on Pong", 150, "pong")}
WARM_UP = 10


def write_work(bench):
    """The same steps for both sides."""
    with Client(home=bench.home) as client:
        client.record_dataset("ALE/Pong-v5", name="pong", episodes=10)
        digests = {algo: client.dataset(name).digest for algo, (*_, name) in ALGORITHMS.items()}
    for algo, digest in digests.items():
        dataset = stored_dataset(bench.home, digest)
        actions = dataset.read("actions")
        np.savez(
            bench.home / f"{algo}.npz",
            states=dataset.states(),
            actions=actions.astype(np.int64) if algo == "qrdqn" else actions.clip(-1, 1),
            rewards=dataset.read("rewards"),
            lengths=dataset.episodes.lengths,
            terminated=dataset.terminated,
        )


def step_seconds(algo, steps, arms, exact):
    """For each policy, drawing its batch included. It runs in a process like a worker's."""
    data, kind = dict(np.load(f"{algo}.npz")), {"iql": Iql, "qrdqn": QrDqn}[algo]
    episodes = Segments(np.cumsum(data["lengths"]) - data["lengths"], data["lengths"])
    history, actions = (HISTORY, 6) if kind is QrDqn else (1, data["actions"].shape[1])
    columns = data["states"], data["actions"], [data["rewards"]] * arms, episodes, data["terminated"]
    compute = best_compute(allow_bfloat16=not exact)
    agent = kind(Setup(Transitions(*columns, history), actions, [0], WARM_UP + steps, compute))
    agent.learn(range(WARM_UP))
    began = time.perf_counter()
    agent.learn(range(WARM_UP, WARM_UP + steps))
    return (time.perf_counter() - began) / steps / arms


def compare(bench, rounds):
    write_work(bench)
    print_header("One step, for each policy", "keystate", "d3rlpy", "Ratio")
    cases = {"three rewards stacked": (3, False), "alone": (1, False), "stacked, in float32": (3, True)}
    for algo, (title, steps, _) in ALGORITHMS.items():
        ours, theirs = {case: [] for case in cases}, []
        for _ in range(rounds):
            for case, (arms, exact) in cases.items():
                ours[case].append(run_own(step_seconds, bench.home, algo, steps, arms, exact))
            theirs.append(run_peer("d3rlpy", bench.home, 1, algo=algo, steps=steps, warm_up=WARM_UP))
        for case, seconds in ours.items():
            cells = (f"{typical(1000 * np.array(each))} ms" for each in (seconds, theirs))
            print_row(f"{title}, {case}", *cells, ratio(theirs, seconds))
