"""Every format of dataset but Minari's, and arrays from Python."""

import gzip
import pickle
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest

from keystate.errors import InvalidInput, TooLarge
from keystate.formats import arrays
from tests.formats import samples
from tests.formats.samples import LENGTHS, episodes, flat
from tests.support import write_hdf5


def assert_holds(dataset, given):
    columns = flat(given)
    assert dataset.episodes.lengths.tolist() == [len(each["actions"]) for each in given]
    assert dataset.terminated.tolist() == [each["terminals"][-1] for each in given]
    np.testing.assert_array_equal(dataset.read("states"), columns["observations"])
    np.testing.assert_array_equal(dataset.read("actions").ravel(), columns["actions"])
    np.testing.assert_array_equal(dataset.read("rewards"), columns["rewards"])
    if dataset.has("final_states"):
        np.testing.assert_array_equal(
            dataset.read("final_states"), [each["observations"][-1] for each in given]
        )


@pytest.mark.parametrize("write", [*samples.VECTOR_WRITERS, *samples.FRAME_WRITERS], ids=lambda f: f.__name__)
def test_every_format_gives_the_same_episodes(imported, tmp_path, write):
    given = episodes(frames=write in samples.FRAME_WRITERS)
    dataset = imported(path := write(tmp_path, given))
    assert_holds(dataset, given)
    assert dataset.info.env_id == ("ALE/Pong-v5" if write in samples.FRAME_WRITERS else None)
    returns = [each["rewards"].sum() for each in given]
    assert (dataset.info.lowest_return, dataset.info.highest_return) == pytest.approx(
        (min(returns), max(returns))
    )
    assert imported(path, env="A-v0").info.env_id == "A-v0"


@pytest.mark.parametrize(
    ("path", "kind", "count", "steps", "terminated"),
    [
        ("rl_unplugged", "RL Unplugged", 2, 1693, 2),
        ("d3rlpy_cartpole.h5", "d3rlpy", 1582, 99_866, 1448),
        ("imitation_cartpole.npz", "imitation", 57, 26_964, 57),
    ],
)
def test_real_files(imported, real_data, path, kind, count, steps, terminated):
    dataset = imported(real_data / "other" / path)
    info = dataset.info
    assert (info.format, info.episodes, info.steps, info.terminated) == (kind, count, steps, terminated)
    if dataset.has_images:
        assert (dataset.episodes.lengths.tolist(), info.env_id) == ([1093, 600], "ALE/Asterix-v5")
        assert dataset.returns(dataset.episodes).tolist() == [66, 29]
    else:
        # CartPole begins within 0.05 of rest, which a shifted row would not.
        assert np.abs(dataset.read("states", dataset.episodes.starts)).max() <= 0.05


FROM_PYTHON = {
    "columns": flat,
    "lists": lambda given: {key: values.tolist() for key, values in flat(given).items()},
    "fortran order": lambda given: {key: np.asfortranarray(values) for key, values in flat(given).items()},
    "episodes": lambda given: given,
    "a generator": iter,
    "objects": lambda given: [
        SimpleNamespace(obs=each["observations"], acts=each["actions"], rews=each["rewards"],
                        infos=np.array([{}]), terminal=each["terminals"][-1])
        for each in given
    ],
}  # fmt: skip


@pytest.mark.parametrize("form", FROM_PYTHON)
def test_arrays_from_python(imported, form):
    assert_holds(imported(FROM_PYTHON[form](episodes())), episodes())


def test_arrays_in_fortran_order_and_big_endian(imported, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 200)
    columns = flat(episodes())
    np.savez(
        tmp_path / "a.npz", **columns | {"observations": np.asfortranarray(columns["observations"], ">f8")}
    )
    assert_holds(imported(tmp_path / "a.npz"), episodes())


def test_other_names_for_the_columns_never_merge_episodes(imported):
    columns = flat(episodes())
    ends, states = columns["terminals"] | columns["timeouts"], columns["observations"]
    for flags in (
        {"dones": ends},
        {"Terminated": columns["terminals"], "TRUNCATED": columns["timeouts"]},
        {"terminals": columns["terminals"], "done": ends},
        {"episode_starts": np.roll(ends, 1)},
        {"episode_id": np.repeat(np.arange(len(LENGTHS)), LENGTHS)},
    ):
        assert imported({"obs": states, **flags}).episodes.lengths.tolist() == LENGTHS
    assert imported({"obs": states, "finished": ends}).info.notes == ("Not read: finished.",)


def test_what_qlearning_dataset_returns_is_split_where_it_dropped_a_row(imported, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 4000)
    columns = flat(episodes([400, 1000, 30, 1000, 1000]))
    dropped = columns.pop("timeouts")
    dataset = imported({key: values[~dropped] for key, values in columns.items()}, env="hopper-medium-v2")
    assert dataset.episodes.lengths.tolist() == [400, 999, 30, 999, 1000]
    assert not dataset.timed_out.any(), "labels count these rows as they are"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((5, 2)), "a dict of arrays"),
        ([], "no `observations`"),
        ([3], "Episode 0 has no observations"),
        ({"observations": [[1, 2], [3]]}, "differ in length"),
        ({"observations": [{"a": 1}]}, "not an array of numbers"),
        ({"observations": np.zeros((3, 10, 2))}, "a row for each episode"),
        ({"observations": np.zeros((3, 10, 2)), "rewards": np.zeros((3, 10))}, "single number"),
        ({"observations": np.zeros((11, 2)), "actions": np.zeros(10)}, "11 observations and 10 actions"),
        ([{"observations": np.zeros((10, 2)), "actions": np.zeros(8)}], "10 observations and 8 actions"),
        ([{"obs": np.zeros((3, 2))}, {"obs": np.zeros((3, 5))}], "another shape"),
        (
            [{"obs": np.zeros((3, 2)), "acts": np.zeros(3)}, {"obs": np.zeros((3, 2))}],
            "Episode 1 has the shapes",
        ),
        ({"observations": {"a": np.zeros((3, 2)), "b": np.zeros((4, 2))}}, "3 observations and 4"),
    ],
)
def test_bad_arrays(imported, source, message):
    with pytest.raises(InvalidInput, match=message):
        imported(source)


def test_cameras_are_left_out_unless_one_is_chosen(imported, tmp_path):
    path = samples.robomimic(tmp_path, episodes())
    info = imported(path).info
    assert info.features == ("object[0]", "object[1]", "robot0_eef_pos[0]")
    assert "Left out of the states: agentview_image" in info.notes[0]
    assert imported(path, observations=["object"]).info.state_shape == (2,)
    camera = imported(path, observations=["agentview_image"])
    assert camera.read("states")[:, 0, 0, 0].tolist() == np.repeat(np.arange(12), LENGTHS).tolist()
    with pytest.raises(InvalidInput, match="one camera's frame, or a vector"):
        imported(path, observations=["agentview_image", "object"])
    with pytest.raises(InvalidInput, match=r"no part 'hand'\. They have agentview_image, object"):
        imported(path, observations=["hand"])


def test_infos_are_kept_if_every_episode_has_them(imported):
    given = [each | {"infos": {"pose": {"x": np.arange(len(each["observations"]))}}} for each in episodes()]
    given[0]["infos"]["rare"] = given[0]["rewards"]
    dataset = imported(given)
    assert (dataset.info.infos, dataset.has("infos/rare")) == (("pose/x",), False)
    assert dataset.read("final_infos/pose/x").tolist() == LENGTHS
    assert dataset.info.notes[0].endswith("rare.")


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_pickle_in_a_dataset_is_loaded(imported, tmp_path):
    payload = np.array([Planted(tmp_path / "ran")] * 3)
    np.savez(tmp_path / "infos.npz", observations=np.zeros((3, 2)), infos=payload)
    assert imported(tmp_path / "infos.npz").info.steps == 3
    np.savez(tmp_path / "actions.npz", observations=np.zeros((3, 2)), actions=payload)
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(payload))
    for name in ("actions.npz", "a.pkl"):
        with pytest.raises(InvalidInput, match="pickle"):
            imported(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_changed_byte_is_noticed_where_there_is_a_checksum(imported, tmp_path):
    np.savez(stored := tmp_path / "a.npz", observations=np.zeros((10_000, 2)), timeouts=np.zeros(10_000))
    records = samples.rl_unplugged(tmp_path, episodes(frames=True))
    records.write_bytes(gzip.decompress(records.read_bytes()))
    for path in (stored, records):
        assert imported(path).info.steps > 0
        data = bytearray(path.read_bytes())
        data[len(data) // 3] ^= 1
        path.write_bytes(data)
        with pytest.raises(InvalidInput, match="damaged"):
            imported(path)


def test_files_that_would_unpack_beyond_reason_or_nest_too_deep_are_refused(imported, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("observations.npy", "w") as stream:
        np.lib.format.write_array_header_1_0(
            stream, {"descr": "<f4", "fortran_order": False, "shape": (10**7, 99)}
        )
    with pytest.raises(TooLarge, match="would unpack to 3,960,000,000"):
        imported(tmp_path / "a.npz")
    with pytest.raises(TooLarge, match="nested 24 deep"):
        imported(write_hdf5(tmp_path / "a.hdf5", **{"observations/" + "a/" * 2000 + "b": np.zeros(3)}))
