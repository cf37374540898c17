"""How much of their top 10% of unseen states fits share: with other seeds, and with fresh labels too.

python -m tests.benchmarks.stability FOLDER_OR_DATASET... [--repeats N]
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np

from keystate import Client
from keystate.core.ranking import top_overlap
from tests.benchmarks.harness import bench_at, datasets_in, parser_for, print_header, print_row
from tests.benchmarks.splits import Split


def overlaps(importances):
    shared = [top_overlap(*pair) for pair in combinations(importances, 2)]
    return f"{np.mean(shared):.3f} ({min(shared):.3f})"


def measure(client, split, method, repeats):
    dataset = split.import_seen(client)

    def importance(label_seed, seed):
        labels = client.generate_preferences(dataset, name="labels", seed=label_seed)
        model = client.train(labels.digest, name="model", method=method, seed=seed)
        return split.score_unseen(client, model).importance

    seeds = range(repeats)
    with ThreadPoolExecutor(3) as pool:
        same, fresh = pool.map(importance, [0] * repeats, seeds), pool.map(importance, seeds, seeds)
        return overlaps(same), overlaps(fresh)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--methods", nargs="+", default=["importance"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_header("Dataset", "Method", "Other seeds", "Fresh labels")
    with bench_at(options.home) as bench, Client(home=bench.home) as client:
        for path in datasets_in(options.datasets):
            split = Split.read(client, bench.home, path)
            for method in options.methods:
                print_row(path.stem, f"`{method}`", *measure(client, split, method, options.repeats))


if __name__ == "__main__":
    main()
