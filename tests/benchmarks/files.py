"""Time and memory of imports and exports, at a full size and at a tenth of it or ten times it.

python -m tests.benchmarks.files [d4rl] [labels] [replay]

`replay` needs 25 GB of disk.
"""

import os
import shutil
import sys

import h5py
import numpy as np
from isal import igzip

from tests.benchmarks.harness import bench_at, print_header, print_row
from tests.formats import samples
from tests.support import HEADER, stored_dataset

EPISODE, PADDING = 1000, 3


def write_d4rl(path, steps, width, actions, joints):
    """With the columns of a v2 file, chunked and compressed as D4RL's own scripts have them."""
    rng = np.random.default_rng(0)
    states = rng.standard_normal((steps + 1, width), np.float32)
    states[:, 27:] = 0
    columns = {
        "observations": states[:-1],
        "next_observations": states[1:],
        "actions": np.tanh(states[:-1, :actions]),
        "rewards": states[:-1, 0],
        "terminals": np.zeros(steps, bool),
        "timeouts": np.arange(steps) % EPISODE == EPISODE - 1,
        "infos/action_log_probs": states[:-1, 1],
        **{f"infos/{name}": states[:-1, :joints].astype(np.float64) for name in ("qpos", "qvel")},
    }
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file.create_dataset(name, data=values, compression="gzip")
    return path


def write_replay(folder, rows, played):
    """A full ring with its cursor in the middle, of recorded games that are each made a little different."""
    folder.mkdir(parents=True)
    frames, stores = played.read("states", dtype=np.uint8), {"action": [], "reward": [], "terminal": []}
    columns = {"action": played.read("actions", dtype=np.int32), "reward": played.read("rewards")}
    with igzip.open(folder / "$store$_observation_ckpt.0.gz", "wb") as stream:
        header = {"descr": "|u1", "fortran_order": False, "shape": (rows, 84, 84)}
        np.lib.format.write_array_header_1_0(stream, header)
        left, number = rows, 0
        while left:
            steps = played.episodes[np.array([number % len(played.episodes)])].rows()
            episode = {name: values[steps] for name, values in {"observation": frames, **columns}.items()}
            episode["observation"][:, 0, :2] = divmod(number, 256)
            episode["terminal"] = np.uint8(steps == steps[-1])
            for name, values in episode.items():
                padded = np.concatenate([np.zeros((PADDING, *values.shape[1:]), values.dtype), values])[:left]
                stream.write(padded.tobytes()) if name == "observation" else stores[name].append(padded)
            left, number = left - len(padded), number + 1
    for name, parts in stores.items():
        samples.save_gzipped(folder / f"$store$_{name}_ckpt.0.gz", np.concatenate(parts))
    samples.save_gzipped(folder / "add_count_ckpt.0.gz", np.array(rows * 3 // 2))
    samples.save_gzipped(folder / "invalid_range_ckpt.0.gz", rows // 2 + np.arange(-1, 4))
    return folder


def d4rl(bench, steps):
    home = bench.home
    for task, sizes in {"hopper": (11, 3, 6), "ant": (111, 8, 15), "halfcheetah": (17, 6, 9)}.items():
        if task != "ant" or steps <= 1_000_000:
            path = write_d4rl(home / f"{task}_medium-v2.hdf5", steps, *sizes)
            yield f"Import D4RL {task}", bench.run("dataset", "import", path, "--name", "data")
            path.unlink()
    bench.run("prefs", "generate", "data", "--name", "prefs")
    bench.run("train", "prefs", "--name", "model", "--method", "bt")
    export = ["dataset", "export", "data", "--model", "model", "--out"]
    yield "Relabel it as D4RL, with the scoring", bench.run(*export, home / "out.hdf5")
    yield "Relabel it as Minari", bench.run(*export, home / "out-v0")
    yield "Import that", bench.run("dataset", "import", home / "out-v0", "--name", "again")
    yield "Keep its top 10% as D4RL", bench.run(*export, home / "top.hdf5", "--keep-top", 0.1)
    yield "Its scores as CSV", bench.run("score", "model", "data", "--out", home / "scores.csv")
    yield "Export the model", bench.run("model", "export", "model", "--out", home / "model")
    yield "Import the model", bench.run("model", "import", home / "model", "--name", "again")


def labels(bench, count):
    home, rng = bench.home, np.random.default_rng(0)
    np.savez(
        home / "data.npz", observations=np.zeros(10**6), timeouts=np.arange(10**6) % EPISODE == EPISODE - 1
    )
    bench.run("dataset", "import", home / "data.npz", "--name", "data")
    rows = [f"{a},{b},{c},{d},50,{'ab'[b % 2]}" for a, b, c, d in rng.integers(900, size=(count, 4))]
    (home / "labels.csv").write_text(text := "\n".join([HEADER, *rows]))
    sources = {
        "CSV": home / "labels.csv",
        "xlsx": samples.workbook(home / "labels.xlsx", labels=samples.cells_of(text)),
        "Uni-RLHF": samples.uni_rlhf(
            home / "uni", *rng.integers(998_000, size=(2, count)), np.arange(count) % 2, 200
        ),
    }
    for kind, path in sources.items():
        yield f"Import {kind}", bench.run("prefs", "import", path, "--dataset", "data", "--name", "prefs")
    yield "Export as a sheet", bench.run("prefs", "export", "prefs", "--out", home / "out.csv")


def replay(bench, rows):
    home = bench.home
    played = bench.run("dataset", "record", "ALE/Pong-v5", "--name", "played", "--episodes", 10).output
    folder = write_replay(home / "Pong/1/replay_logs", rows, stored_dataset(home, played["digest"]))
    yield "Import DQN Replay", bench.run("dataset", "import", folder, "--name", "data")
    shutil.rmtree(folder)
    yield "Label 5,000 pairs", bench.run("prefs", "generate", "data", "--name", "prefs")
    yield "Train, 50 steps", bench.run("train", "prefs", "--name", "model", "--steps", 50)
    yield "Score", bench.run("score", "model", "data", "--out", home / "scores.npz")
    yield (
        "Relabel as Minari",
        bench.run("dataset", "export", "data", "--model", "model", "--out", home / "out-v0"),
    )


JOBS = {
    "d4rl": (d4rl, "steps", (1_000_000, 10_000_000)),
    "labels": (labels, "labels", (5000, 50_000)),
    "replay": (replay, "frames", (100_000, 1_000_000)),
}


def main():
    # So that each command starts its own server, without a wait for the last one to leave.
    os.environ["KEYSTATE_IDLE_SECONDS"] = "0.5"
    for job, unit, sizes in map(JOBS.get, sys.argv[1:] or JOBS):
        found = []
        for size in sizes:
            with bench_at() as bench:
                cells = job(bench, size)
                found.append(
                    {
                        what: f"{each.seconds:.1f} s, {each.peak_own_bytes / 1e9:.2f} GB"
                        for what, each in cells
                    }
                )
        print_header("", *(f"{size:,} {unit}" for size in sizes))
        for what in found[0]:
            print_row(what, *(each.get(what, "") for each in found))
        print()


if __name__ == "__main__":
    main()
