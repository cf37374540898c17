"""The paper's Figure 6 with every control, for the default model and the published one.

python -m tests.benchmarks.figure6 FOLDER_OR_DATASET... [--out DIR]
"""

from itertools import groupby
from pathlib import Path

from keystate import Client
from keystate.wording import estimate, ranking_title
from tests.benchmarks.harness import bench_at, datasets_in, parser_for, print_header, print_row

# The published model is given the published sampling too.
SAMPLING = {"importance": "varied", "paper": "paper"}


def interval(found):
    if found is None or found.outcome == "identical":
        return "identical" if found else ""
    text = f"{found.difference:,.0f} ({found.low:,.0f} to {found.high:,.0f})"
    return text if found.outcome == "unclear" else f"**{text}**"


def print_study(task, method, study):
    compared = {found.control: found for found in study.comparisons}
    heading = [f"{task} ({estimate(study.baseline, study.baseline_stderr)})", f"`{method}`"]
    for ranking, arms in groupby(study.arms, lambda arm: arm.ranking):
        cells = (estimate(arm.mean, arm.stderr) for arm in arms)
        print_row(
            *heading, ranking_title(ranking).replace("|", r"\|"), *cells, interval(compared.get(ranking))
        )
        heading = ["", ""]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--out", type=Path, help="a folder for each study's report")
    options = parser.parse_args()
    print_header(
        "Task (nothing removed)",
        "Method",
        "Removed by",
        "10%",
        "20%",
        "30%",
        "40%",
        "Importance costs more by",
    )
    with bench_at(options.home) as bench, Client(home=bench.home) as client:
        for path in datasets_in(options.datasets):
            dataset = client.import_dataset(path, name="data").digest
            for method, sampling in SAMPLING.items():
                labels = client.generate_preferences(dataset, name="labels", sampling=sampling)
                study = client.perturb(client.train(labels.digest, name="model", method=method).digest)
                print_study(path.stem, method, study)
                if options.out:
                    client.write_report(study, options.out / f"{path.stem}-{method}", title=path.stem)


if __name__ == "__main__":
    main()
