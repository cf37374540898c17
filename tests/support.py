"""Helpers that tests and benchmarks share."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import psutil

from keystate.storage.artifacts import Artifacts
from keystate.storage.datasets import Dataset
from keystate.storage.folder import FolderStore

ROOT = Path(__file__).parent.parent
KEYSTATE = str(Path(sys.executable).with_name("keystate"))
HEADER = "episode_a,start_a,episode_b,start_b,length,preferred"


def wait_until(condition, seconds=120):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def processes_of(home, program=""):
    """The server and the workers of a home, or only those of one `program`."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if str(home) in (words := process.info["cmdline"] or [])
        and any(word.startswith(f"keystate_services.{program}") for word in words)
    ]


def environment(home, **settings):
    named = {f"KEYSTATE_{name.upper()}": str(value) for name, value in {"home": home, **settings}.items()}
    return {**os.environ, **named}


def run_keystate(home, *arguments, cwd=None, **settings):
    command = [KEYSTATE, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(home, **settings), cwd=cwd, capture_output=True, text=True, timeout=600
    )


@contextmanager
def served(home, **settings):
    """The process of `keystate serve`, with its `address`."""
    command = [KEYSTATE, "serve", "--address", "127.0.0.1:0", "--json"]
    with psutil.Popen(command, env=environment(home, **settings), stdout=subprocess.PIPE) as server:
        try:
            server.address = json.loads(server.stdout.readline())["address"]
            yield server
        finally:
            server.terminate()


def artifacts_of(home):
    return Artifacts(FolderStore(home / "store", home))


def stored_dataset(home, digest):
    return Dataset(artifacts_of(home), digest)


def write_hdf5(path, **columns):
    with h5py.File(path, "w") as file:
        file.update({name: column for name, column in columns.items() if column is not None})
    return path


def planted_columns(episodes=40, length=100, seed=0):
    """D4RL columns whose reward is 1 where the first feature exceeds 1.5, and 0 elsewhere."""
    rng = np.random.default_rng(seed)
    steps = episodes * length
    states = rng.normal(size=(steps, 4)).astype(np.float32)
    return {
        "observations": states,
        "actions": rng.uniform(-1, 1, (steps, 2)).astype(np.float32),
        "rewards": (states[:, 0] > 1.5).astype(np.float32),
        "terminals": np.zeros(steps, bool),
        "timeouts": np.arange(steps) % length == length - 1,
    }
