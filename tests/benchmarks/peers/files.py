"""Reading and writing Minari datasets, beside Minari. And whether d3rlpy trains on each kind of export."""

import hashlib
import time
import warnings

import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

from keystate import Client
from tests.benchmarks.harness import print_header, print_row, ratio, typical
from tests.benchmarks.peers.environments import run_peer
from tests.support import stored_dataset

FIELDS = ("observations", "actions", "rewards", "terminations", "truncations")


def timed(action, *arguments, **options):
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


def write_with_minari(folder, source, episodes, data_format):
    folder.mkdir()
    spaces = source.observation_space, source.action_space
    storage = minari.dataset.minari_storage.MinariStorage.new(folder, *spaces, data_format=data_format)
    storage.update_episodes(EpisodeBuffer(**{key: getattr(each, key) for key in FIELDS}) for each in episodes)
    # Its name differs in each round, and so no import is a repeat of an earlier one.
    storage.update_metadata({"dataset_id": f"{folder.name}-v0", "minari_version": minari.__version__})


def check_exports(bench, client):
    client.train("prefs", name="files", method="bt")
    stored = stored_dataset(bench.home, client.dataset("data").digest)
    states = hashlib.sha256(np.concatenate(list(stored.shards("states"))).tobytes()).hexdigest()
    print_header("Export", "Loaded with", "States in d3rlpy", "IQL's actor loss, every 100 steps")
    for export in ("relabelled.hdf5", "relabelled-v0"):
        client.export_dataset("data", bench.home / export, model="files")
    for export, way in (
        ("relabelled.hdf5", "h5py"),
        ("relabelled-v0", "minari"),
        ("relabelled-v0", "get_minari"),
    ):
        found = run_peer("d3rlpy", bench.home, 1, export=export, way=way)
        losses = ", ".join(f"{loss:.3f}" for loss in found["losses"])
        print_row(export, way, "unchanged" if found["states"] == states else "CHANGED", losses)


def compare(bench, rounds):
    warnings.simplefilter("ignore")
    with Client(home=bench.home) as client:
        check_exports(bench, client)
        client.export_dataset("data", bench.home / "plain-v0")
        source = minari.MinariDataset(bench.home / "plain-v0/data")
        episodes, times = list(source), {}
        for number in range(rounds):
            for kind in ("hdf5", "arrow", "parquet"):
                folder = bench.home / f"{kind}{number}"
                writing = timed(write_with_minari, folder, source, episodes, kind)
                ours = timed(client.import_dataset, folder, name="again")
                times.setdefault(f"Read {kind}", []).append((ours, timed(list, minari.MinariDataset(folder))))
                if kind == "hdf5":
                    ours = timed(client.export_dataset, "data", bench.home / f"out{number}-v0")
                    times.setdefault("Write hdf5", []).append((ours, writing))
    print()
    print_header(f"{source.total_steps:,} steps", "keystate", "Minari", "Ratio")
    for job, pairs in times.items():
        ours, theirs = zip(*pairs, strict=True)
        print_row(job, f"{typical(ours)} s", f"{typical(theirs)} s", ratio(theirs, ours))
