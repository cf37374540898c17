"""Fitting a reward, beside imitation."""

import numpy as np

from keystate.core.pairs import sample_pairs
from keystate.storage.models import read_scorer
from keystate.storage.preferences import read_preferences
from tests.benchmarks.harness import print_header, print_row, ratio, typical
from tests.benchmarks.peers.environments import run_peer
from tests.support import artifacts_of, processes_of, wait_until

# The best of a grid, which docs/performance.md gives.
SETTINGS = {"learning_rate": 0.003, "batch": 32, "width": 64}
FLOOR, MOST_SECONDS = 0.985, 60
OURS = {"The default": [], "One network and no search": ["--members", 1, "--decay", 0.6, "--steps", 400]}


def write_work(bench):
    """The same pairs and labels, and one test for both sides."""
    (preferences,) = bench.run("prefs", "list", cold=False).output["preferences"]
    labelled, rng = (
        read_preferences(artifacts_of(bench.home), preferences["digest"]),
        np.random.default_rng(1),
    )
    dataset, pairs = labelled.dataset, labelled.pairs

    def states(segments):
        return dataset.read("states", segments.rows()).reshape(len(segments), labelled.length, -1)

    unseen = labelled.unseen_episodes().sample(750, labelled.length, rng)
    tested = np.stack(sample_pairs(len(unseen), 20_000, rng))
    worse, better = np.take_along_axis(tested, dataset.returns(unseen)[tested].argsort(axis=0), axis=0)
    work = {"unseen": states(unseen), "better": better, "worse": worse}
    shown = states(labelled.segments)[np.column_stack([pairs.first, pairs.second])]
    np.savez(bench.home / "fitting.npz", pairs=shown, preference=pairs.preference.astype(np.float32), **work)
    return work


def accuracy_of(bench, model, work):
    states = work["unseen"]
    rewards = read_scorer(artifacts_of(bench.home), model)(states.reshape(-1, states.shape[-1]))["reward"]
    returns = rewards.reshape(states.shape[:2]).sum(axis=1)
    return float((returns[work["better"]] > returns[work["worse"]]).mean())


def first_at(curve, accuracy):
    """The seconds until imitation first touches an accuracy, and whether it did. It need not stay there."""
    return next(((seconds, True) for seconds, reached in curve if reached >= accuracy), (curve[-1][0], False))


def compare(bench, rounds):
    work, fits, curves = write_work(bench), {title: [] for title in OURS}, []
    for seed in range(rounds):
        for title, options in OURS.items():
            model = bench.run(
                "train", "prefs", "--name", "bt", "--method", "bt", "--seed", seed, *options
            ).output
            fits[title].append((model["fit_seconds"], accuracy_of(bench, model["digest"], work)))
        wanted = max(FLOOR, *(each[-1][1] for each in fits.values()))
        wait_until(lambda: not processes_of(bench.home))
        curves.append(
            run_peer(
                "imitation", bench.home, 1, seed=seed, wanted=wanted, most_seconds=MOST_SECONDS, **SETTINGS
            )
        )
    print_header(
        "`--method bt`",
        "Accuracy",
        "`fit_seconds`",
        "imitation to that accuracy",
        "Ratio",
        f"imitation to {FLOOR}",
        "Ratio",
    )
    for title, measured in fits.items():
        seconds, accuracies = zip(*measured, strict=True)
        cells = []
        for wanted in (accuracies, [FLOOR] * rounds):
            theirs, reached = zip(*map(first_at, curves, wanted), strict=True)
            stopped = f", stopped short in {reached.count(False)} of {rounds}" * (not all(reached))
            cells += [f"{typical(theirs)} s{stopped}", ratio(theirs, seconds)]
        print_row(title, f"{min(accuracies):.3f} to {max(accuracies):.3f}", typical(seconds), *cells)
