"""Time and peak memory of each command on made-up data, at the usual size and at ten times that.

python -m tests.benchmarks.commands
"""

import os
import statistics
import subprocess
import time

import h5py
import numpy as np

from tests.benchmarks.harness import bench_at, print_header, print_row
from tests.support import KEYSTATE

STEPS, PAIRS, WIDTH, EPISODE = 1_000_000, 5000, 17, 1000


def write_inputs(folder, steps):
    rng = np.random.default_rng(0)
    states = rng.standard_normal((steps, WIDTH), np.float32)
    np.save(folder / "states.npy", states)
    with h5py.File(folder / "data.hdf5", "w") as file:
        file.update(observations=states, actions=np.tanh(states[:, :6]), rewards=states[:, 0])
        file.update(terminals=np.zeros(steps, bool), timeouts=np.arange(steps) % EPISODE == EPISODE - 1)


def median_seconds(action, repeats):
    def timed():
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return statistics.median(timed() for _ in range(repeats))


def measure(bench, scale):
    home, pairs = bench.home, PAIRS * scale
    write_inputs(home, STEPS * scale)
    bench.run("dataset", "import", home / "data.hdf5", "--name", "data")
    commands = {
        "prefs generate": ["prefs", "generate", "data", "--name", "prefs", "--queries", pairs],
        "train": ["train", "prefs", "--name", "model"],
        "score (dataset)": ["score", "model", "data", "--out", home / "scores.npz"],
        "score (.npy)": ["score", "model", home / "states.npy", "--out", home / "scores.npz"],
        "train --method bt": ["train", "prefs", "--name", "bt", "--method", "bt"],
        "explain": ["explain", "bt", "--out", home / "explanation"],
        "perturb --seeds 2": ["perturb", "model", "--seeds", 2, "--env", "HalfCheetah-v5"],
        "model tag": ["model", "tag", "model", "bt"],
        "model show": ["model", "show", "model"],
        **{f"{kind} list": [kind, "list"] for kind in ("dataset", "prefs", "model", "runs")},
    }
    results = {label: bench.run(*arguments) for label, arguments in commands.items()}
    run = results["train"].output["id"]
    commands = {
        **{f"runs {verb}": ["runs", verb, run] for verb in ("show", "wait", "resubmit", "cancel", "delete")},
        "model delete": ["model", "delete", "model"],
        "prefs delete": ["prefs", "delete", "prefs"],
        "dataset delete": ["dataset", "delete", "data"],
        "storage collect": ["storage", "collect"],
    }
    results |= {label: bench.run(*arguments) for label, arguments in commands.items()}
    return {label: f"{each.seconds:.1f} s, {each.peak_bytes / 1e9:.2f} GB" for label, each in results.items()}


def main():
    # So that each command starts its own server, without a wait for the last one to leave.
    os.environ["KEYSTATE_IDLE_SECONDS"] = "0.5"
    seconds = median_seconds(
        lambda: subprocess.run([KEYSTATE, "--help"], capture_output=True, check=True), 21
    )
    print(f"keystate --help: {seconds:.2f} s")
    with bench_at() as bench:
        usual = measure(bench, 1)
    with bench_at() as bench:
        large = measure(bench, 10)
    print_header("Command", *(f"{STEPS * scale:,} steps, {PAIRS * scale:,} pairs" for scale in (1, 10)))
    for label in usual:
        print_row(f"`{label}`", usual[label], large[label])


if __name__ == "__main__":
    main()
