"""Run keystate's commands as a user does, in a home of their own, and measure them."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import KEYSTATE, processes_of, wait_until


@dataclass
class Measured:
    output: dict
    seconds: float
    peak_bytes: int
    peak_own_bytes: int


class Bench:
    def __init__(self, home):
        self.home = home

    def run(self, *arguments, cold=True):
        """`peak_bytes` sums the resident memory of the command, the server and the workers.
        `peak_own_bytes` leaves out the pages of mapped files."""
        if cold:
            wait_until(lambda: not processes_of(self.home))
        command = [KEYSTATE, *map(str, arguments), "--json"]
        environment = {**os.environ, "KEYSTATE_HOME": str(self.home), "KEYSTATE_ADDRESS": ""}
        peak, own, ended = 0, 0, threading.Event()

        def watch_memory(process):
            nonlocal peak, own
            while not ended.wait(0.1):
                with suppress(psutil.Error):
                    used = [each.memory_info() for each in [process, *processes_of(self.home)]]
                    peak = max(peak, sum(each.rss for each in used))
                    own = max(own, sum(each.rss - each.shared for each in used))

        started = time.perf_counter()
        with psutil.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            threading.Thread(target=watch_memory, args=[process]).start()
            output, errors = process.communicate()
        seconds = time.perf_counter() - started
        ended.set()
        if process.returncode:
            sys.exit(errors.decode())
        return Measured(json.loads(output), seconds, peak, own)


@contextmanager
def bench_at(home=None):
    """A home that is given stays, so the benchmark can go on from where it was stopped."""
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(Path(home or folder).resolve())
        wait_until(lambda: not processes_of(Path(folder).resolve()))


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--home", type=Path, help="keeps finished work, for a later run to reuse")
    return parser


def datasets_in(paths):
    """Each path that is a dataset, and the datasets in each that is a folder of them."""
    for path in paths:
        minari = sorted(found.parent.parent for found in path.glob("**/data/metadata.json"))
        yield from [path] if path.is_file() else [*minari, *sorted(path.glob("*.hdf5"))]


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


def typical(values):
    """The median, to three figures."""
    median = statistics.median(values)
    return f"{median:,.0f}" if median >= 100 else f"{median:#.3g}"


def ratio(above, below):
    """The median of the rounds' ratios, with the lowest and the highest."""
    ratios = [top / bottom for top, bottom in zip(above, below, strict=True)]
    return f"{statistics.median(ratios):.1f}× ({min(ratios):.1f} to {max(ratios):.1f})"
