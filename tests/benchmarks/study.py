"""The whole perturbation study, with its time and memory; then again, and with one more seed.

python -m tests.benchmarks.study FOLDER_OR_DATASET...
"""

import argparse
from pathlib import Path

from tests.benchmarks.harness import bench_at, datasets_in


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    for path in datasets_in(parser.parse_args().datasets):
        with bench_at() as bench:
            bench.run("dataset", "import", path, "--name", "data")
            bench.run("prefs", "generate", "data", "--name", "prefs", cold=False)
            bench.run("train", "prefs", "--name", "model", cold=False)
            print(path.stem)
            for seeds in (5, 5, 6):
                study = bench.run("perturb", "model", "--seeds", seeds)
                print(
                    f"{seeds} seeds: {study.seconds:.1f} s, {study.peak_bytes / 1e9:.2f} GB, "
                    f"{study.output['jobs_computed']} of {study.output['jobs']} jobs computed",
                    flush=True,
                )


if __name__ == "__main__":
    main()
