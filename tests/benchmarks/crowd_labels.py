"""Five-fold cross-validation over the pairs of a label sheet.

python -m tests.benchmarks.crowd_labels DATASET SHEET.csv
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from keystate import Client
from tests.benchmarks.harness import bench_at, print_header, print_row
from tests.support import stored_dataset

FOLDS = 5


def accuracy(rewards, first_rows, labels):
    """On untied pairs, from one reward for each step."""

    def total(label, side):
        start = first_rows[int(label[f"episode_{side}"])] + int(label[f"start_{side}"])
        return rewards[start : start + int(label["length"])].sum()

    untied = [label for label in labels if label["preferred"] != "tie"]
    return np.mean(
        [(total(label, "a") > total(label, "b")) == (label["preferred"] == "a") for label in untied]
    )


def cross_validate(client, home, dataset, sheet, **options):
    """Each fold's accuracy."""
    with sheet.open(newline="") as stream:
        labels = np.array(list(csv.DictReader(stream)))
    folds = np.random.default_rng(0).permutation(len(labels)) % FOLDS
    stored = stored_dataset(home, dataset.digest)
    for fold in range(FOLDS):
        with (home / "fold.csv").open("w", newline="") as stream:
            writer = csv.DictWriter(stream, list(labels[0]))
            writer.writeheader()
            writer.writerows(labels[folds != fold])
        client.import_preferences(home / "fold.csv", name="fold", dataset=dataset.digest)
        client.train("fold", name="fold", **options)
        rewards = client.score_dataset("fold", dataset.digest).reward
        yield accuracy(rewards, stored.episodes.starts, labels[folds == fold])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--methods", nargs="+", default=["importance", "paper", "bt"])
    options = parser.parse_args()
    print_header("Method", "Mean accuracy", "Folds")
    with bench_at() as bench, Client(home=bench.home) as client:
        dataset = client.import_dataset(options.dataset, name="data")
        for method in options.methods:
            folds = list(cross_validate(client, bench.home, dataset, options.sheet, method=method))
            print_row(f"`{method}`", f"{np.mean(folds):.3f}", ", ".join(f"{fold:.3f}" for fold in folds))


if __name__ == "__main__":
    main()
