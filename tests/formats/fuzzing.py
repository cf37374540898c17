"""Feed each reader damaged files, under a cap on memory and time.

`python -m tests.formats.fuzzing [COUNT [SEED [KIND...]]]` prints how each kind of file fared. It fails at
the first outcome that is neither a result nor a clear error.
"""

import faulthandler
import gzip
import io
import json
import resource
import shutil
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import h5py
import minari
import numpy as np
import psutil
import safetensors.numpy
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from keystate.core.architecture import Architecture
from keystate.core.reward_model import RewardModel
from keystate.core.scorer import Scorer
from keystate.errors import KeystateError
from keystate.formats import hdf5_rows, model_file
from keystate.specs.jobs import digest_of
from keystate.specs.results import ModelInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.folder import FolderStore
from keystate.storage.models import add_scorer, model_files
from tests.formats import samples
from tests.formats.reading import export_dataset, import_dataset, import_labels
from tests.support import HEADER

MEMORY_BYTES, SECONDS = 2**30, 60
SHEET = f"{HEADER},annotator\n0,0,0,20,5,a,x\n0,3,0,9,5,tie,y\n0,7,0,2,2,b,x\n"
ODD_ARRAYS = [
    np.array(3), np.zeros(0), np.zeros((0, 3)), np.zeros((33, 0)), np.full(33, np.nan), np.full(33, -1),
    np.full(11, 2**62), np.ones((33, 2, 2), np.uint8), np.array([b"x"] * 33), np.ones(33, complex),
    np.zeros(33, [("a", "f4")]), np.ones(3, bool), np.ones((3, 1), np.float16), np.zeros((3, 0, 2)),
    np.ones(1),
]  # fmt: skip
ODD_VALUES = [None, -1, 10**30, 1.5, "", "x", "{}", "[1]", [], {}, [[]], True, '{"type": "Discrete"}']


def mangled_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at, size = rng.integers(len(data) + 1), rng.choice([1, 1, 2, 4, 8, 64])
        match rng.integers(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + size]
            case 2:
                data[at : at + size] = bytes([rng.choice([0, 0x7F, 0xFF, ord("9")])]) * size
            case _:
                data[at : at + size] = rng.bytes(size)
    return bytes(data)


def pick(choices, rng):
    return choices[rng.integers(len(choices))]


def mangled_member(name, data, rng):
    if not name.endswith(".npy") or rng.random() < 0.3:
        return mangled_bytes(data, rng)
    np.save(stream := io.BytesIO(), pick(ODD_ARRAYS, rng))
    return stream.getvalue()


def mangled_model(data, rng):
    _, manifest, blobs, _ = model_file.unpacked(data, "model")
    design, numbers = (
        json.loads(blobs["architecture.json"]),
        safetensors.numpy.load(blobs["numbers.safetensors"]),
    )
    part = pick([design, numbers, manifest.info], rng)
    arrays = [each for each in ODD_ARRAYS if each.dtype.kind in "fiu"]
    part[pick(sorted(part), rng)] = pick(
        arrays if part is numbers else [*ODD_VALUES, [10**9], [[1, 1, 1, 10**6]]], rng
    )
    blobs = dict(zip(blobs, (json.dumps(design).encode(), safetensors.numpy.save(numbers)), strict=True))
    manifest.blobs.update({name: digest_of(blob) for name, blob in blobs.items()})
    return model_file.packed(manifest, *blobs.values())


def mangle(path, rng):
    """Half of the time inside the packing, whose checksum would otherwise catch nearly every change."""
    data = path.read_bytes()
    if rng.random() < 0.5:
        path.write_bytes(mangled_bytes(data, rng))
    elif data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(path, "w") as new:
            target, dropped = pick(old.namelist(), rng), rng.random() < 0.2
            for name in old.namelist():
                if name != target or not dropped:
                    new.writestr(
                        name, mangled_member(name, old.read(name), rng) if name == target else old.read(name)
                    )
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(mangled_member(".npy", gzip.decompress(data), rng)))
    elif path.name.startswith("run_"):
        records = gzip.decompress(data)
        path.write_bytes(
            samples.tfrecord(mangled_bytes(records[12:][: int.from_bytes(records[:8], "little")], rng))
        )
    elif path.name == "model":
        path.write_bytes(mangled_model(data, rng))
    elif h5py.is_hdf5(path):
        with h5py.File(path, "a") as file:
            file.visit((names := []).append)
            del file[name := pick(names, rng)]
            if rng.random() < 0.8:
                file[name + "/x" * (rng.random() < 0.2)] = pick(ODD_ARRAYS, rng)
    elif path.suffix == ".json":
        fields = json.loads(data)
        path.write_text(json.dumps(fields | {pick(sorted(fields), rng): pick(ODD_VALUES, rng)}))
    else:
        path.write_bytes(mangled_bytes(data, rng))


def minari_folder(folder, data_format):
    space = spaces.Dict(seen=spaces.Box(0, 255, (32, 32), np.uint8), at=spaces.Tuple([spaces.Discrete(4)]))
    storage = MinariStorage.new(folder, space, spaces.Discrete(4), data_format=data_format)
    storage.update_episodes(
        EpisodeBuffer(
            observations={"seen": np.zeros((4, 32, 32), np.uint8), "at": (np.arange(4),)},
            actions=np.arange(3), rewards=np.ones(3), terminations=np.zeros(3, bool),
            truncations=np.ones(3, bool), infos={"pose": np.ones((4, 2))},
        )
        for _ in range(2)
    )  # fmt: skip
    storage.update_metadata({"minari_version": minari.__version__, "env_spec": '{"id": "A-v0"}'})
    return folder


def model(folder, artifacts):
    ensemble = RewardModel(Architecture("gated", 2, (4,), (), "relu"), [0, 1]).frozen()
    scorer = Scorer.calibrated(ensemble, np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32))
    numbers = dict.fromkeys(("seed", "lambda1", "lambda2", "decay", "held_out_pairs", "unseen_episodes"), 0)
    info = ModelInfo(
        preferences="", dataset="", method="importance", recipe="fast", state_shape=(2,), actions=False,
        members=2, learned_nothing=False, **numbers,
    )  # fmt: skip
    with artifacts.draft() as draft:
        add_scorer(draft, scorer)
        digest = draft.commit(info)
    data = model_file.packed(artifacts.manifest(digest, ModelInfo), *model_files(artifacts, digest))
    (folder / "model").write_bytes(data)
    return folder / "model"


def sheet(folder):
    (folder / "a.csv").write_text(SHEET)
    return folder / "a.csv"


def readers(artifacts):
    """For each kind, how to write a sound file into a folder, and how to read it."""
    steps = import_dataset(artifacts, {"observations": np.arange(200)})

    def read(path, **options):
        found = import_dataset(artifacts, path, **options)
        # What was let in must not break what comes after.
        for kind in ("d4rl", "minari")[: 1 + (found.has("actions") and found.has("rewards"))]:
            with artifacts.store.scratch() as folder:
                export_dataset(artifacts, found, kind, folder)

    def dataset(write, **given):
        return lambda folder: write(folder, samples.episodes(**given)), read

    def from_minari(data_format, *parts):
        return partial(minari_folder, data_format=data_format), partial(read, observations=parts)

    def labels(write, on=steps):
        return write, lambda path: import_labels(artifacts, path, on)

    return {
        **{write.__name__: dataset(write) for write in samples.VECTOR_WRITERS},
        **{write.__name__: dataset(write, frames=True) for write in samples.FRAME_WRITERS},
        **{f"minari_{kind}": from_minari(kind) for kind in ("hdf5", "arrow", "parquet")},
        "minari_jpeg": from_minari("hdf5", "seen"),
        "csv": labels(sheet),
        "xlsx": labels(lambda folder: samples.workbook(folder / "a.xlsx", labels=samples.cells_of(SHEET))),
        "ipl": labels(samples.ipl, on=None),
        "uni_rlhf": labels(lambda folder: samples.uni_rlhf(folder, [0, 5, 9], [20, 30, 40], [0, 1, -1], 5)),
        "transformer": labels(
            lambda folder: samples.preference_transformer(folder, [0, 5], [20, 30], [0, 1])
        ),
        "model": (lambda folder: model(folder, artifacts), model_file.read_model_file),
    }


def fuzz(write, read, folder, count, seed):
    (clean := folder / "clean").mkdir(parents=True)
    # The cap comes after a first reading, since libraries reserve much address space as they load.
    resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)
    read(source := write(clean))
    cap = psutil.Process().memory_info().data + MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
    outcomes, files = (
        Counter(),
        sorted(path.relative_to(clean) for path in clean.rglob("*") if path.is_file()),
    )
    for number in range(count):
        rng, case = np.random.default_rng([seed, number]), folder / "case"
        shutil.rmtree(case, ignore_errors=True)
        mangle(shutil.copytree(clean, case) / pick(files, rng), rng)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        try:
            read(case / source.relative_to(clean))
            outcomes["read"] += 1
        except KeystateError:
            outcomes["refused"] += 1
        except BaseException as error:
            error.add_note(f"Case {number} of {folder.name}, with the seed {seed}")
            raise
    return outcomes


def main(count=40, seed=0, *kinds):
    faulthandler.enable()
    # So that small files take the way of large ones.
    hdf5_rows.LEAST_BYTES = 0
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        found = readers(Artifacts(FolderStore(folder / "store", folder / "scratch")))
        for kind in kinds or found:
            print(json.dumps({kind: fuzz(*found[kind], folder / kind, int(count), int(seed))}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
