"""Files in other tools' formats, laid out as their own writers lay them out."""

import gzip
import io
import json
import pickle
import struct

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
from PIL import Image

from keystate.formats.datasets.rl_unplugged import checksum
from keystate.v1.tfrecord_pb2 import Record
from tests.support import write_hdf5

# More than ten, so that episode 10 must not come before episode 2.
LENGTHS = [3, 1, 5, 2, 2, 2, 2, 2, 2, 2, 4, 6]


def episodes(lengths=LENGTHS, frames=False):
    """Each has one observation more than actions, and every other one is terminated."""
    rng = np.random.default_rng(0)
    return [
        {
            "observations": rng.integers(1, 256, (length + 1, 8, 9), np.uint8)
            if frames
            else rng.normal(size=(length + 1, 3)).astype(np.float32),
            "actions": rng.integers(4, size=length),
            "rewards": rng.normal(size=length).astype(np.float32),
            "terminals": (np.arange(length) == length - 1) & (number % 2 == 0),
            "timeouts": (np.arange(length) == length - 1) & (number % 2 == 1),
        }
        for number, length in enumerate(lengths)
    ]


def flat(given):
    columns = {key: np.concatenate([each[key] for each in given]) for key in given[0]}
    return columns | {
        "observations": np.concatenate([each["observations"][:-1] for each in given]),
        "next_observations": np.concatenate([each["observations"][1:] for each in given]),
    }


def d4rl(folder, given):
    with h5py.File(folder / "data.hdf5", "w") as file:
        for name, values in flat(given).items():
            file.create_dataset(name, data=values, compression="gzip", chunks=(8, 2)[: values.ndim])
    return folder / "data.hdf5"


def npz(folder, given):
    np.savez_compressed(folder / "data.npz", **flat(given))
    return folder / "data.npz"


def d3rlpy_1(folder, given):
    columns = flat(given)
    ends = columns["terminals"] | columns.pop("timeouts")
    early = np.roll(columns["terminals"], -1) & ~ends
    columns |= {"terminals": 1.0 * (columns["terminals"] | early), "episode_terminals": 1.0 * ends}
    return write_hdf5(folder / "data.h5", **columns | {"next_observations": None, "version": "1.0"})


def d3rlpy_2(folder, given):
    arrays = {"columns": ["observations", "actions", "rewards", "terminated"], "num_episodes": len(given)}
    for number, each in enumerate(given):
        arrays[f"observations_{number}"] = each["observations"][:-1]
        arrays |= {f"{key}_{number}": each[key][:, None] for key in ("actions", "rewards")}
        arrays[f"terminated_{number}"] = each["terminals"][-1]
    return write_hdf5(folder / "data.h5", **arrays, version="2.1")


def robomimic(folder, given):
    arrays = {"mask/train": np.array([b"demo_0"])}
    for number, each in enumerate(given):
        seen, demo = each["observations"], f"data/demo_{number}"
        for group, rows in (("obs", seen[:-1]), ("next_obs", seen[1:])):
            arrays |= {f"{demo}/{group}/object": rows[:, :2], f"{demo}/{group}/robot0_eef_pos": rows[:, 2:]}
            arrays[f"{demo}/{group}/agentview_image"] = np.full((len(rows), 32, 32, 3), number, np.uint8)
        arrays |= {f"{demo}/{key}": each[key] for key in ("actions", "rewards")}
        arrays[f"{demo}/dones"] = np.full(len(seen) - 1, int(each["terminals"][-1]))
    return write_hdf5(folder / "low_dim.hdf5", **arrays)


def imitation_npz(folder, given):
    joined = {key: np.concatenate([each[key] for each in given]) for key in given[0]}
    np.savez_compressed(
        folder / "final.npz",
        obs=joined["observations"],
        acts=joined["actions"],
        rews=joined["rewards"],
        infos=np.array([{}] * len(joined["actions"])),
        terminal=[each["terminals"][-1] for each in given],
        indices=np.cumsum([len(each["actions"]) for each in given[:-1]]),
    )
    return folder / "final.npz"


def imitation_folder(folder, given):
    names = {"obs": "observations", "acts": "actions", "rews": "rewards"}
    columns = {name: [each[key].tolist() for each in given] for name, key in names.items()}
    table = pa.table(columns | {"terminal": [bool(each["terminals"][-1]) for each in given]})
    (folder := folder / "rollouts").mkdir()
    with pa.ipc.new_stream(str(folder / "data-00000-of-00001.arrow"), table.schema) as stream:
        stream.write_table(table, max_chunksize=5)
    (folder / "state.json").write_text(
        json.dumps({"_data_files": [{"filename": "data-00000-of-00001.arrow"}]})
    )
    return folder


def tfrecord(data):
    size = struct.pack("<Q", len(data))
    return size + checksum(size) + data + checksum(data)


def rl_unplugged(folder, given):
    (folder := folder / "Pong").mkdir()
    with gzip.GzipFile(folder / "run_1-00000-of-00001", "wb", mtime=0) as stream:
        for each in given:
            fields = (record := Record()).fields.by_name
            for frame in each["observations"][:-1]:
                Image.fromarray(frame).save(image := io.BytesIO(), "PNG")
                fields["observations"].strings.value.append(image.getvalue())
            fields["actions"].integers.value.extend(each["actions"])
            fields["unclipped_rewards"].floats.value.extend(each["rewards"])
            fields["clipped_rewards"].floats.value.extend(np.sign(each["rewards"]))
            fields["discounts"].floats.value.extend(1.0 - each["terminals"])
            stream.write(tfrecord(record.SerializeToString(deterministic=True)))
    return folder / "run_1-00000-of-00001"


def replay_rows(given):
    """What Dopamine adds to its buffer, in order, and which episode each row is of: -1 for padding."""
    rows = {"observation": [], "action": [], "reward": [], "terminal": [], "episode": []}
    for number, each in enumerate(given):
        steps = (each["observations"][:-1], each["actions"], each["rewards"], each["terminals"])
        for store, values in zip(rows, steps, strict=False):
            rows[store] += [np.zeros((3, *values.shape[1:]), values.dtype), values]
        rows["episode"] += [np.full(3, -1), np.full(len(each["actions"]), number)]
    return {store: np.concatenate(parts) for store, parts in rows.items()}


def save_gzipped(path, values):
    with gzip.GzipFile(path, "wb", mtime=0) as stream:
        np.save(stream, values)


def dqn_replay(folder, given, capacity=None, added=None, number=0):
    """By default, with room to spare and one more row added, so that no step is in the invalid range."""
    (folder := folder / "Pong/1/replay_logs").mkdir(parents=True, exist_ok=True)
    rows = replay_rows(given)
    count = len(rows.pop("episode"))
    capacity, added = capacity or count + 20, added or count + 1
    for store, values in rows.items():
        ring = np.zeros((capacity, *values.shape[1:]), np.uint8 if store == "terminal" else values.dtype)
        for row in range(min(added, count)):
            ring[row % capacity] = values[row]
        save_gzipped(folder / f"$store$_{store}_ckpt.{number}.gz", ring)
    save_gzipped(folder / f"add_count_ckpt.{number}.gz", np.array(added))
    save_gzipped(folder / f"invalid_range_ckpt.{number}.gz", np.arange(added - 1, added + 4) % capacity)
    return folder


VECTOR_WRITERS = (d4rl, npz, d3rlpy_1, d3rlpy_2, robomimic, imitation_npz, imitation_folder)
FRAME_WRITERS = (rl_unplugged, dqn_replay)


def pickled(folder, files, protocol=4):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_bytes(pickle.dumps(value, protocol))
    return folder


def uni_rlhf(folder, first, second, label, length, task="mujoco_env_made-up-v0"):
    rest = f"_domain_{task}_num_{len(label)}_len_{length}_0123abcd.pkl"
    parts = {"indices_1": first, "indices_2": second, "human_label": label}
    return pickled(folder, {part + rest: np.array(values) for part, values in parts.items()})


def preference_transformer(folder, first, second, label, suffix="_num9"):
    indices = {
        f"indices{suffix}": np.array(first, np.int32),
        f"indices_2{suffix}": np.array(second, np.int32),
    }
    return pickled(folder, indices | {"label_human": list(label)})


def ipl(folder, label=(0, 1, 0.5), **changes):
    rng = np.random.default_rng(0)
    arrays = {
        f"{kind}_{side}": rng.normal(size=(len(label), 4, 2)) for kind in ("obs", "action") for side in "12"
    }
    np.savez_compressed(folder / "ipl.npz", **arrays | {"label": label} | changes)
    return folder / "ipl.npz"


def workbook(path, **tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(path)
    return path


def cells_of(text):
    """With numbers as numbers."""
    return [[int(cell) if cell.isdigit() else cell for cell in line.split(",")] for line in text.splitlines()]
