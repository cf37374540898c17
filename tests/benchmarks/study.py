"""The whole perturbation study, with its time and memory; then again, and with one more seed.

python -m tests.benchmarks.study FOLDER_OR_DATASET...
"""

import argparse
from pathlib import Path

from keystate.cli.describe import describe
from keystate.specs.results import StudyInfo
from tests.benchmarks.harness import bench_at, datasets_in


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    for path in datasets_in(parser.parse_args().datasets):
        with bench_at() as bench:
            dataset = bench.run("dataset", "import", path, "--name", "data").output
            bench.run("prefs", "generate", "data", "--name", "prefs", cold=False)
            bench.run("train", "prefs", "--name", "model", cold=False)
            print(f"{path.stem}: the dataset's mean return is {dataset['mean_return']:,.0f}")
            for repeat, seeds in enumerate((5, 5, 6)):
                study = bench.run("perturb", "model", "--seeds", seeds)
                if not repeat:
                    print(
                        describe(StudyInfo(**{name: study.output[name] for name in StudyInfo.model_fields}))
                    )
                print(
                    f"{seeds} seeds: {study.seconds:.1f} s, {study.peak_bytes / 1e9:.2f} GB, "
                    f"{study.output['jobs_computed']} of {study.output['jobs']} jobs computed",
                    flush=True,
                )


if __name__ == "__main__":
    main()
