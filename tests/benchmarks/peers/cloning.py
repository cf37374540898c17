"""Behavioural cloning, beside d3rlpy."""

import json

import mujoco
import numpy as np

from keystate.core.player import Player
from keystate.core.policy import Policies
from keystate.simulation.rollouts import episode_returns, episode_seeds
from keystate.specs.options import CloneOptions
from keystate.specs.results import PoliciesInfo
from keystate.storage.artifacts import key_for
from keystate_services.runtime.environments import simulator_for
from tests.benchmarks.harness import print_header, print_row, ratio, typical
from tests.benchmarks.peers.environments import run_peer
from tests.support import artifacts_of, stored_dataset

DEFAULT_STEPS = CloneOptions().bc_steps
LADDER = (250, 500, 1000, 2000, DEFAULT_STEPS)
# The best of a grid, which docs/performance.md gives.
LEARNING_RATE = 0.003
# Of the return that keystate's default reaches.
ENOUGH = 0.95


def cloning_jobs(artifacts):
    store = artifacts.store
    results = (json.loads(store.read(f"results/{key}"))["result"] for key in store.listing("results"))
    return [
        result
        for result in results
        if json.loads(store.read(key_for("manifests", result["artifact"])))["kind"] == PoliciesInfo.kind
    ]


def ours(bench, seed, steps):
    """The seconds of a study's whole cloning job for each of its policies, and its baseline policy."""
    artifacts = artifacts_of(bench.home)
    bench.run("perturb", "model", "--seeds", seed + 1, "--bc-steps", steps, "--episodes", 1, cold=False)
    job = max(cloning_jobs(artifacts), key=lambda result: result["finished"])
    policies = Policies.load(artifacts.blob(job["artifact"], PoliciesInfo, f"seed-{seed}.safetensors"))
    seconds = (job["finished"] - job["started"]) / policies.count
    return seconds, lambda states: policies.act(states.repeat(policies.count, axis=0))[:1]


def theirs(bench, seed, steps, learning_rate=LEARNING_RATE):
    seconds = run_peer("d3rlpy", bench.home, 1, seed=seed, steps=steps, learning_rate=learning_rate)
    saved = dict(np.load(bench.home / "policy.npz"))

    def policy(states):
        values = (states - saved["mean"]) / saved["scale"]
        for layer in range(3):
            values = values @ saved[f"arr_{2 * layer}"].T + saved[f"arr_{2 * layer + 1}"]
            values = np.maximum(values, 0) if layer < 2 else np.tanh(values)
        return values

    np.testing.assert_allclose(policy(saved["states"]), saved["actions"], atol=1e-3)
    return seconds, policy


def write_work(bench):
    """The same data for both sides, and a function that tests a policy of either on the same episodes."""
    dataset = stored_dataset(bench.home, bench.run("train", "prefs", "--name", "model").output["dataset"])
    # Some of Gymnasium's models would print a notice each time that they are loaded.
    mujoco.set_mju_user_warning(lambda message: None)
    simulator = simulator_for(dataset, None, "")
    with simulator.make() as env:
        # As the environment took them. d3rlpy's policies end in a tanh.
        actions = dataset.read("actions").clip(env.action_space.low, env.action_space.high)
    ends = np.isin(np.arange(dataset.info.steps) + 1, np.cumsum(dataset.episodes.lengths))
    np.savez(bench.home / "cloning.npz", states=dataset.read("states"), actions=actions, ends=ends)
    starts = episode_seeds(10, np.random.default_rng(0))
    return lambda policy: episode_returns(simulator, Player(policy), 1, starts).mean()


def compare(bench, rounds):
    test = write_work(bench)
    # By side, steps and round: the seconds, and the return.
    measured = np.empty((2, len(LADDER), rounds, 2))
    for seed, rung, side in np.ndindex(rounds, len(LADDER), 2):
        seconds, policy = (ours, theirs)[side](bench, seed, LADDER[rung])
        measured[side, rung, seed] = seconds, test(policy)
    seconds, returns = measured[..., 0], measured[..., 1].mean(axis=-1)

    def row(title, *rungs):
        cells = [
            f"{typical(seconds[side, rung])} s, return {returns[side, rung]:,.0f}"
            for side, rung in enumerate(rungs)
        ]
        print_row(title, *cells, ratio(seconds[1, rungs[1]], seconds[0, rungs[0]]))

    print_header("Cloning, for each policy", "keystate", "d3rlpy", "Ratio")
    for rung, steps in enumerate(LADDER):
        row(f"{steps:,} steps", rung, rung)
    # A side that never gets there is counted at its longest.
    fewest = [next(iter(np.flatnonzero(each >= ENOUGH * returns[0, -1])), -1) for each in returns]
    row(f"The fewest steps to {ENOUGH:.0%} of the default's return", *fewest)
