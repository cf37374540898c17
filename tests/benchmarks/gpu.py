"""The default fit and one seed's cloning, on a GPU with and without recorded steps.

python -m tests.benchmarks.gpu
"""

import time
from unittest.mock import patch

import numpy as np
import torch

from keystate.core import recipes, stepping
from keystate.core.cloning import clone
from keystate.core.devices import best_compute
from keystate.core.fitting import Member, fit
from keystate.core.pairs import Pairs, sample_pairs
from keystate.core.segments import Segments
from tests.benchmarks.harness import print_header, print_row

STATES = np.random.default_rng(0).normal(size=(480_000, 17)).astype(np.float32)
SEGMENTS = Segments.of_length(np.arange(0, len(STATES), 60), 60)


def ensemble(compute):
    first, second = sample_pairs(len(SEGMENTS), 5000, np.random.default_rng(0))
    fit(
        STATES,
        SEGMENTS,
        Pairs.merged(first, second, np.ones(5000)).relabelled(SEGMENTS.totals(STATES[:, 0])),
        architecture=recipes.architecture("importance", "fast", 17),
        schedule=recipes.schedule("fast", 5000),
        members=[Member(seed, decay=0.6) for seed in range(4)],
        compute=compute,
    )


def policies(compute):
    subsets = [np.arange(len(STATES))] * 13
    clone(STATES, STATES[:, :6].copy(), subsets, outputs=6, steps=4000, seed=0, compute=compute)


def seconds(work, compute, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work(compute)
        times.append(time.perf_counter() - began)
    return f"{np.median(times):.2f} s"


if __name__ == "__main__":
    torch.set_num_threads(1)
    gpu = best_compute()
    assert gpu.device.type == "cuda", "there is no GPU"
    print_header("Work", "GPU, step by step", "GPU, recorded")
    for title, work in (("Four members on 5,000 pairs", ensemble), ("13 policies", policies)):
        with patch.object(stepping, "MOST_GRAPHS", 0):
            plain = seconds(work, gpu, 3)
        print_row(title, plain, seconds(work, gpu, 3))
