"""Accuracy on unseen episodes and time to fit, with 5,000 pairs.

python -m tests.benchmarks.fitting FOLDER_OR_DATASET...
"""

import argparse
from pathlib import Path

from tests.benchmarks.harness import bench_at, datasets_in, print_header, print_row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="+", default=["importance", "paper", "bt", "trex"])
    options = parser.parse_args()
    print_header("Dataset", "Method", "Accuracy on unseen episodes", "`fit_seconds`", "Whole command")
    for path in datasets_in(options.datasets):
        with bench_at() as bench:
            bench.run("dataset", "import", path, "--name", "data")
            bench.run("prefs", "generate", "data", "--name", "prefs", cold=False)
            for method in options.methods:
                trained = bench.run("train", "prefs", "--name", "model", "--method", method)
                accuracy, seconds = trained.output["unseen_accuracy"], trained.output["fit_seconds"]
                shown = "no unseen episodes" if accuracy is None else f"{accuracy:.3f}"
                print_row(path.stem, f"`{method}`", shown, f"{seconds:.1f}", f"{trained.seconds:.1f} s")


if __name__ == "__main__":
    main()
