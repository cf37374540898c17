"""Accuracy on unseen episodes from active queries, beside twice as many random ones. One label a pair."""

from statistics import fmean, stdev

from keystate import Client
from keystate.wording import estimate
from tests.benchmarks.harness import bench_at, datasets_in, parser_for, print_header, print_row

ARMS = {
    "400 random": ("paper", 400),
    "400 varied": ("varied", 400),
    "100 active": ("active", 100),
    "200 active": ("active", 200),
}


def accuracy(client, sampling, queries, seed):
    client.generate_preferences(
        "data", name="p", sampling=sampling, queries=queries, labels_per_pair=1, seed=seed
    )
    return client.train("p", name="m", seed=seed).unseen_accuracy


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print_header("Dataset", *ARMS)
    with bench_at(arguments.home) as bench, Client(home=bench.home) as client:
        for path in datasets_in(arguments.datasets):
            client.import_dataset(path, name="data")
            found = [
                [accuracy(client, *arm, seed) for seed in range(arguments.seeds)] for arm in ARMS.values()
            ]
            print_row(
                path.name,
                *(estimate(100 * fmean(each), 100 * stdev(each) / len(each) ** 0.5) for each in found),
            )
