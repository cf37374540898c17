"""What orchestration costs for each job, and how a study spreads over workers, on a cluster on loopback.

python -m tests.benchmarks.cluster [--jobs 1000] [--repeats 2]
"""

import argparse
import os
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from keystate.specs.requests import GeneratePreferences, Perturb
from tests.benchmarks.harness import print_header, print_row
from tests.cluster.parts import Cluster, metric
from tests.support import planted_columns, write_hdf5


@contextmanager
def cluster_with(workers):
    """Each worker has one core, and is held to it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Cluster(Path(folder), workers=0, threads=1)) as cluster,
    ):
        for core in sorted(os.sched_getaffinity(0))[:workers]:
            cluster.start_worker(launcher=["taskset", "--cpu-list", core])
        with cluster.wait_ready().client() as client:
            yield cluster, client


def timed(cluster, work):
    """What `work` returns, its wall time, and the time that its jobs spent computing."""
    computed = partial(metric, cluster.services["orchestrator"], "keystate_job_seconds_total")
    before, began = computed(), time.perf_counter()
    return work(), time.perf_counter() - began, computed() - before


def many_runs(client, jobs):
    runs = [
        client.runs.submit(GeneratePreferences(dataset="data", name=f"p{seed}", queries=5, seed=seed))
        for seed in range(jobs)
    ]
    return sum(client.runs.wait(run.id).jobs_computed for run in runs)


def one_run(client, jobs):
    task = Perturb(
        model="model", seeds=jobs // 2, bc_steps=1, episodes=1, rankings=("random",), fractions=(0.1,)
    )
    return client.runs.complete(task).jobs_computed


def orchestration(jobs):
    """With one worker, all the time in which no job computes is orchestration."""
    print_header("Queued as", "Jobs", "Wall time", "Computing", "Orchestration for each")
    for title, work in (("One study", one_run), ("A run each", many_runs)):
        with cluster_with(1) as (cluster, client):
            columns = planted_columns(episodes=4) | {
                "actions": np.arange(400) % 2,
                "rewards": np.sin(np.arange(400)),
            }
            client.import_dataset(
                write_hdf5(cluster.folder / "a.hdf5", **columns), name="data", env="CartPole-v1"
            )
            client.generate_preferences("data", name="prefs", queries=50)
            client.train("prefs", name="model", method="bt", members=1, decay=0, steps=1)
            count, wall, computing = timed(cluster, partial(work, client, jobs))
        print_row(
            title, count, f"{wall:.1f} s", f"{computing:.1f} s", f"{1000 * (wall - computing) / count:.1f} ms"
        )


def study_seconds(workers):
    with cluster_with(workers) as (cluster, client):
        client.record_demo(name="data", episodes=30)
        client.generate_preferences("data", name="prefs", queries=1000)
        client.train("prefs", name="model", lambda1=0, lambda2=0, decay=0.6)
        study, wall, computing = timed(cluster, lambda: client.perturb("model", seeds=6))
        return wall, computing, study.digest


def spreading(repeats):
    """The last two columns tell idle workers from a machine that ran the same jobs more slowly."""
    print_header("One worker", "Two workers", "Ratio", "Same result", "Two workers busy", "Their jobs' time")
    for _ in range(repeats):
        (one, alone, first), (two, together, second) = study_seconds(1), study_seconds(2)
        shares = f"{together / (2 * two):.0%}", f"{together / alone:.2f}×"
        print_row(f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}", first == second, *shares)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    if options.jobs:
        orchestration(options.jobs)
    spreading(options.repeats)
