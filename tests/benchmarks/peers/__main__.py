"""keystate beside the best peer for each job: the same work and threads, in alternating rounds.

python -m tests.benchmarks.peers [DATASET...] [--only JOB...] [--rounds N]

With no dataset, it records 300 Hopper episodes with the demo's policy.
"""

import argparse
import os
from pathlib import Path

from keystate import Client
from keystate.settings import usable_cores
from tests.benchmarks.harness import bench_at, datasets_in
from tests.benchmarks.peers import cloning, files, fitting, offline, scoring
from tests.benchmarks.peers.environments import program

JOBS = {
    "fitting": (fitting, "imitation"),
    "cloning": (cloning, "d3rlpy"),
    "offline": (offline, "d3rlpy"),
    "files": (files, "d3rlpy"),
    "scoring": (scoring, "mlserver"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="*")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    paths = list(datasets_in(options.datasets))
    if options.datasets and not paths:
        parser.error("no dataset was found there: give a D4RL file, a Minari dataset, or a folder of them")
    # One thread in each job, on the processor.
    os.environ.update(KEYSTATE_WORKERS=str(usable_cores()), CUDA_VISIBLE_DEVICES="")
    os.environ.pop("KEYSTATE_TOKEN", None)
    for job in options.only:
        program(JOBS[job][1])
    for path in paths or [None]:
        with bench_at() as bench:
            with Client(home=bench.home) as client:
                if path:
                    client.import_dataset(path, name="data")
                else:
                    client.record_demo(name="data", episodes=300)
                client.generate_preferences("data", name="prefs")
            for job in options.only:
                print(f"\n{path.stem if path else 'Hopper, recorded with the policy of the demo'}: {job}\n")
                JOBS[job][0].compare(bench, options.rounds)


if __name__ == "__main__":
    main()
