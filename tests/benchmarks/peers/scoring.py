"""Scoring, beside MLServer."""

import json
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import grpc
import numpy as np

from keystate.storage.models import model_files
from tests.benchmarks.harness import print_header, print_row, ratio, typical
from tests.benchmarks.peers.callers import latencies, request_for, scores_from, throughput
from tests.benchmarks.peers.environments import HERE, program, variables
from tests.programs import free_port
from tests.support import ROOT, artifacts_of, served, stored_dataset, wait_until

CALLERS, SECONDS = 32, 2
RUNTIMES = {"TorchScript": "TorchScript", "KeystatesScorer": "keystate's scorer"}
# Its batching waits for company, so it is off for a lone caller. Under load, the best of these counts.
BATCHING = {
    "alone": {},
    "8": {"max_batch_size": 8},
    "16": {"max_batch_size": 16},
    "32": {"max_batch_size": 32},
}


@contextmanager
def mlserver(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in zip(("architecture", "numbers"), files, strict=True):
        (folder / name).write_bytes(data)
    port = free_port()
    settings = {"host": "127.0.0.1", "grpc_port": port, "http_port": free_port(), "debug": False}
    # In its own process and without metrics, which is its quickest.
    settings |= {"parallel_workers": 0, "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps(settings))
    for runtime in RUNTIMES:
        for size, batching in BATCHING.items():
            (own := folder / f"{runtime}-{size}").mkdir(exist_ok=True)
            model = {
                "name": own.name,
                "implementation": f"with_mlserver.{runtime}",
                "parameters": {"uri": str(folder)},
            }
            (own / "model-settings.json").write_text(
                json.dumps(model | (batching and batching | {"max_batch_time": 0.002}))
            )
    environment = variables(1) | {"PYTHONPATH": f"{HERE}:{ROOT / 'shared'}"}
    with (folder / "log").open("w") as log:
        command = [program("mlserver", "mlserver"), "start", folder]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server:
            try:
                yield f"127.0.0.1:{port}"
            finally:
                server.terminate()


def check_same_scores(ours, theirs, states):
    expected = scores_from(ours, request_for("model", states))

    def answer(request):
        with suppress(grpc.RpcError):
            return scores_from(theirs, request)

    for name in (f"{runtime}-{size}" for runtime in RUNTIMES for size in BATCHING):
        found = wait_until(lambda name=name: answer(request_for(name, states)))
        assert set(found) == set(expected)
        for score, values in expected.items():
            np.testing.assert_allclose(found[score], values, atol=0.1 if score == "percentile" else 1e-4)


def measure(ours, theirs, states, rounds):
    """For each figure, each side's value in each round."""
    figures = {}

    def note(title, side, value):
        figures.setdefault(title, {}).setdefault(side, []).append(value)

    for _ in range(rounds):
        for rows in (1, 60):
            title = f"Requests a second, {rows}"
            note(title, "ours", throughput(ours, request_for("model", states[:rows]), CALLERS, SECONDS))
            for name in (f"{runtime}-{size}" for runtime in RUNTIMES for size in BATCHING):
                note(title, name, throughput(theirs, request_for(name, states[:rows]), CALLERS, SECONDS / 2))
        for rows in (1, 60, 4096):
            sides = {"ours": (ours, "model")} | {
                f"{each}-alone": (theirs, f"{each}-alone") for each in RUNTIMES
            }
            for side, (address, name) in sides.items():
                times = 1e3 * latencies(
                    address, request_for(name, states[:rows]), SECONDS * (1 + rows // 4096)
                )
                note(f"Median ms, {rows:,}", side, np.median(times))
                note(f"p99 ms, {rows:,}", side, np.percentile(times, 99))
    return figures


def compare(bench, rounds):
    model = bench.run("train", "prefs", "--name", "model", cold=False).output
    states = stored_dataset(bench.home, model["dataset"]).read("states", np.arange(4096))
    with ExitStack() as stack:
        ours = stack.enter_context(served(bench.home)).address
        files = model_files(artifacts_of(bench.home), model["digest"])
        theirs = stack.enter_context(mlserver(bench.home / "mlserver", files))
        check_same_scores(ours, theirs, states[:60])
        figures = measure(ours, theirs, states, rounds)
    columns = (each for title in RUNTIMES.values() for each in (f"MLServer with {title}", "Ratio"))
    print_header("Figure, and states in a request", "keystate", *columns)
    for title, sides in figures.items():
        cells, own, is_rate = [], sides.pop("ours"), title.startswith("Requests")
        for runtime in RUNTIMES:
            best = max((each for name, each in sides.items() if name.startswith(runtime)), key=np.median)
            cells += [typical(best), ratio(own, best) if is_rate else ratio(best, own)]
        print_row(title, typical(own), *cells)
