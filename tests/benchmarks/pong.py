"""Whether importance falls on a game's points: train on one dataset, and look at another's episodes.

python -m tests.benchmarks.pong TRAINING UNSEEN [--seeds N] [--train OPTION...] [--prefs OPTION...]
"""

import shlex

import numpy as np

from keystate import Client
from tests.benchmarks.harness import bench_at, parser_for, print_header, print_row
from tests.support import stored_dataset

BEFORE, AFTER, TOP_SHARE = 10, 2, 0.02


def near_points(dataset):
    """Which steps lie from `BEFORE` steps before a point to `AFTER` steps after it, in its own episode."""
    near, points = np.zeros(dataset.info.steps, bool), np.flatnonzero(dataset.read("rewards"))
    episodes, steps = dataset.locate(points)
    for point, step, length in zip(points, steps, dataset.episodes.lengths[episodes], strict=True):
        near[point - min(BEFORE, step) : point + min(AFTER + 1, length - step)] = True
    return near


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--prefs", type=shlex.split, default=[], help="options of `prefs generate`")
    parser.add_argument("--train", type=shlex.split, default=[], help="options of `train`")
    options = parser.parse_args()
    training, unseen = options.datasets
    with bench_at(options.home) as bench:
        bench.run("dataset", "import", training, "--name", "pong")
        digest = bench.run("dataset", "import", unseen, "--name", "unseen").output["digest"]
        near = near_points(stored_dataset(bench.home, digest))
        print_header("Seed", "Top 2% near a point", "Chance", "Seconds to train", "Peak memory")
        for seed in range(options.seeds):
            bench.run("prefs", "generate", "pong", "--name", "pong", "--seed", seed, *options.prefs)
            trained = bench.run("train", "pong", "--name", "pong", "--seed", seed, *options.train)
            with Client(home=bench.home) as client:
                importance = client.score_dataset("pong", "unseen").importance
            top = np.argsort(-importance)[: round(TOP_SHARE * len(near))]
            shares = (f"{each.mean():.0%}" for each in (near[top], near))
            print_row(seed, *shares, f"{trained.seconds:.0f}", f"{trained.peak_bytes / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
