"""Active queries beside random ones, with one label a pair, judged on unseen episodes.

By accuracy against the dataset's rewards or, with --planted, by average precision at finding planted states.
"""

import zlib
from dataclasses import replace
from statistics import fmean, stdev

import numpy as np

from keystate import Client
from keystate.wording import estimate
from tests.benchmarks.harness import bench_at, datasets_in, parser_for, print_header, print_row
from tests.benchmarks.planted_rewards import SHAPES, average_precision, planted_rewards
from tests.benchmarks.splits import Split

ARMS = [("paper", 200), ("paper", 400), ("varied", 400), ("active", 100), ("active", 200)]


def models(client, dataset, seed, teacher):
    for sampling, queries in ARMS:
        options = {"sampling": sampling, "queries": queries, "teacher": teacher, "seed": seed}
        client.generate_preferences(dataset, name="p", labels_per_pair=1, **options)
        yield client.train("p", name="m", seed=seed)


def accuracies(client, home, path, seed, arguments):
    dataset = client.import_dataset(path, name="data").digest
    return [model.unseen_accuracy for model in models(client, dataset, seed, arguments.teacher)]


def precisions(client, home, path, seed, arguments):
    split, rng = Split.read(client, home, path), np.random.default_rng([zlib.crc32(path.name.encode()), seed])
    split = replace(split, rewards=planted_rewards(arguments.planted, split.states, split.lengths, rng))
    return [
        average_precision(split.score_unseen(client, model).importance, split.rewards[split.cut :] != 1)
        for model in models(client, split.import_seen(client), seed, arguments.teacher)
    ]


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--teacher", default="stochastic")
    parser.add_argument("--planted", choices=SHAPES)
    arguments = parser.parse_args()
    measure = precisions if arguments.planted else accuracies
    print_header("Dataset", *(f"{queries} `{sampling}`" for sampling, queries in ARMS))
    with bench_at(arguments.home) as bench, Client(home=bench.home) as client:
        for path in datasets_in(arguments.datasets):
            found = [measure(client, bench.home, path, seed, arguments) for seed in range(arguments.seeds)]
            arms = zip(*found, strict=True)
            print_row(
                path.name, *(estimate(100 * fmean(arm), 100 * stdev(arm) / len(arm) ** 0.5) for arm in arms)
            )
