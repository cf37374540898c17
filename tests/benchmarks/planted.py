"""Average precision at finding planted states in unseen episodes, by shape and teacher.

python -m tests.benchmarks.planted FOLDER_OR_DATASET... [--shapes ...] [--teachers ...] [--draws N]
"""

import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np

from keystate import Client
from tests.benchmarks.harness import bench_at, datasets_in, parser_for, print_header, print_row
from tests.benchmarks.planted_rewards import SHAPES, average_precision, planted_rewards
from tests.benchmarks.splits import Split


def measure(client, name, split, shape, teacher, draw, methods):
    """Each method's average precision on one draw of the regions."""
    rng = np.random.default_rng([zlib.crc32(f"{name} {shape}".encode()), draw])
    split = replace(split, rewards=planted_rewards(shape, split.states, split.lengths, rng))
    labels = client.generate_preferences(
        split.import_seen(client), name="planted", teacher=teacher, seed=draw
    )
    found = [
        average_precision(
            split.score_unseen(client, client.train(labels.digest, name="planted", method=method)).importance,
            split.rewards[split.cut :] != 1,
        )
        for method in methods
    ]
    print(name, shape, teacher, draw, *(f"{each:.3f}" for each in found), file=sys.stderr, flush=True)
    return found


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--teachers", nargs="+", default=["stochastic"])
    parser.add_argument("--methods", nargs="+", default=["importance", "bt", "paper"])
    parser.add_argument("--draws", type=int, default=1)
    options = parser.parse_args()
    print_header("Shape", "Teacher", *(f"`{method}`" for method in options.methods))
    # Several at once, since a fit's last job uses only one worker.
    with bench_at(options.home) as bench, Client(home=bench.home) as client, ThreadPoolExecutor(3) as pool:
        splits = {path.stem: Split.read(client, bench.home, path) for path in datasets_in(options.datasets)}
        rows = {
            (shape, teacher): [
                pool.submit(measure, client, name, split, shape, teacher, draw, options.methods)
                for (name, split), draw in product(splits.items(), range(options.draws))
            ]
            for shape, teacher in product(options.shapes, options.teachers)
        }
        for labels, futures in rows.items():
            by_method = np.array([future.result() for future in futures]).T
            print_row(*labels, *(f"{each.mean():.3f} ({each.min():.3f})" for each in by_method))


if __name__ == "__main__":
    main()
