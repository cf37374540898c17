import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keystate.errors import InvalidInput, TooLarge
from keystate.formats import arrays, hdf5_rows
from keystate.formats.datasets import d4rl
from keystate.storage import dataset_writing
from tests.support import planted_columns, write_hdf5


def columns(steps, width=2, **changes):
    plain = {
        "observations": np.arange(steps * width, dtype=np.float32).reshape(steps, width),
        "actions": np.zeros((steps, 1)),
        "rewards": np.arange(steps, dtype=float),
        "terminals": np.zeros(steps, bool),
    }
    return plain | changes


@pytest.mark.parametrize(
    ("name", "lengths", "environment"),
    [
        ("ant_medium-v2", [1000, 1000], "Ant-v5"),
        ("door-human-v0", [200, 100], "AdroitHandDoor-v1"),
        ("door-human-v1", [300, 300], "AdroitHandDoor-v1"),
        ("halfcheetah_medium", [899, 999], "HalfCheetah-v5"),
        ("hopper_medium-v2", [470, 441], "Hopper-v5"),
        ("hopper_medium", [211, 313], "Hopper-v5"),
        ("hopper_medium_replay-v1", [40, 9], "Hopper-v5"),
        ("hopper_random-v1", [31, 19], "Hopper-v5"),
    ],
)
def test_real_files(imported, real_data, name, lengths, environment):
    path = real_data / "d4rl" / f"{name}.hdf5"
    dataset = imported(path)
    assert (dataset.episodes.lengths.tolist(), dataset.info.environment.id) == (lengths, environment)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(dataset.read("states", dtype=np.float64), file["observations"])
        np.testing.assert_array_equal(dataset.read("actions", dtype=np.float64), file["actions"])
        np.testing.assert_array_equal(dataset.read("rewards", dtype=np.float64), file["rewards"][()].ravel())


def test_either_flag_ends_an_episode_and_unflagged_rows_are_kept(imported, tmp_path):
    flags = {"terminals": [1.0, 1, 0, 1, 0, 0, 0, 0, 0, 0], "timeouts": [0.0, 0, 0, 0, 0, 1, 0, 0, 0, 0]}
    given = columns(
        10, rewards=np.ones((10, 1)), next_observations=np.arange(20).reshape(10, 2) + 100, **flags
    )
    dataset = imported(write_hdf5(tmp_path / "a.hdf5", **given))
    assert dataset.episodes.lengths.tolist() == [1, 1, 2, 2, 4]
    assert (dataset.info.terminated, dataset.info.mean_return) == (3, 2)
    assert next(dataset.shards("final_states"))[:, 0].tolist() == [100, 102, 106, 110, 118]


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.none() | st.integers(1, 6))
def test_episode_ends_match_counting_step_by_step(flags, limit):
    expected, steps = [], 0
    for row, flag in enumerate(flags):
        steps += 1
        if flag or steps == limit or row == len(flags) - 1:
            expected.append(row + 1)
            steps = 0
    assert d4rl.episode_ends(np.array(flags), limit).tolist() == expected


@pytest.mark.parametrize(
    ("name", "options"),
    [("hopper-medium.hdf5", {}), ("x.h5", {"env": "hopper-medium-v2"}), ("x.h5", {"episode_steps": 1000})],
)
def test_without_timeouts_episodes_end_at_the_step_limit(imported, tmp_path, name, options):
    path = write_hdf5(tmp_path / name, **columns(2500, width=11, terminals=np.arange(2500) == 299))
    assert imported(path, **options).episodes.lengths.tolist() == [300, 1000, 1000, 200]


@pytest.mark.parametrize("options", [{}, {"env": "Unknown-v0"}])
def test_episodes_are_not_merged_when_the_limit_is_unknown(imported, tmp_path, options):
    with pytest.raises(InvalidInput, match=r"no `timeouts`.*--episode-steps"):
        imported(write_hdf5(tmp_path / "hopper.hdf5", **columns(2500, width=3)), **options)


def test_rows_keep_their_places_across_blocks_and_shards(imported, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 7000)
    monkeypatch.setattr(dataset_writing, "SHARD_BYTES", 5000)
    given = planted_columns()
    dataset = imported(write_hdf5(tmp_path / "a.hdf5", **given))
    assert len(list(dataset.shards("states"))) == 10
    np.testing.assert_array_equal(dataset.read("states"), given["observations"])
    rows = np.random.default_rng(0).integers(4000, size=500)
    np.testing.assert_array_equal(dataset.read("actions", rows), given["actions"][rows])


def test_rewards_and_actions_are_optional_and_frames_are_kept_exactly(imported, tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(3, 4, 84, 84), dtype=np.uint8)
    dataset = imported(write_hdf5(tmp_path / "a.hdf5", observations=frames, terminals=[0, 0, 1]))
    assert (dataset.info.has_actions, dataset.info.mean_return) == (False, None)
    np.testing.assert_array_equal(next(dataset.shards("states")), frames, strict=True)


def spoiled(value):
    states = np.zeros((10, 2))
    states[7, 1] = value
    return {"observations": states, "terminals": np.arange(10) == 4}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": np.zeros((8, 1))}, "10 observations and 8 actions"),
        (spoiled(np.nan), "episode 1 hold nan at step 2, column 1"),
        (spoiled(-np.inf), "episode 1 hold -inf at step 2, column 1"),
        (spoiled(1e30), r"episode 1 hold 1e\+30 at step 2, column 1"),
        ({"rewards": np.full(10, np.nan)}, "rewards of episode 0 hold nan at step 0"),
        ({"rewards": np.zeros((10, 2))}, "single number"),
        ({"rewards": 3.0}, "one array"),
        ({"terminals": np.full(10, 0.5)}, "0.5 at row 0"),
        ({"terminals": np.zeros((10, 2))}, "single flag"),
        ({"observations": np.array([b"x"] * 10)}, "not real numbers"),
        ({"observations": None}, "no `observations`"),
        ({"next_observations": np.zeros((10, 3))}, r"another shape than \(2,\)"),
        (columns(0), "no steps"),
    ],
)
def test_bad_files_are_refused_with_the_cause(imported, artifacts, tmp_path, changes, message):
    with pytest.raises(InvalidInput, match=message):
        imported(write_hdf5(tmp_path / "a.hdf5", **columns(10, **changes)))
    assert len(artifacts.store.listing("manifests")) == len(artifacts.store.listing("blobs")) == 1, (
        "the upload"
    )
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_a_cut_off_file_is_named(imported, tmp_path, kept):
    path = write_hdf5(tmp_path / "cut.hdf5", **planted_columns())
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InvalidInput, match=r"cut\.hdf5 is .*damaged") as raised:
        imported(path)
    assert str(tmp_path) not in str(raised.value)


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_a_file_cannot_read_the_servers_other_files(imported, tmp_path, way):
    other = str(write_hdf5(tmp_path / "private.hdf5", secret=np.ones((10, 2))))
    path = write_hdf5(tmp_path / "a.hdf5", **columns(10, observations=None))
    with h5py.File(path, "a") as file:
        if way == "link":
            file["observations"] = h5py.ExternalLink(other, "secret")
        elif way == "storage":
            file.create_dataset("observations", (10, 2), np.uint8, external=[(other, 0, 20)])
        else:
            layout = h5py.VirtualLayout((10, 2), float)
            layout[:] = h5py.VirtualSource(other, "secret", (10, 2))
            file.create_virtual_dataset("observations", layout)
    with pytest.raises(InvalidInput, match="stored in another file"):
        imported(path)


@pytest.mark.parametrize("shape", [(10**10, 1), (1, 10**10)])
def test_a_small_file_that_claims_a_huge_size_is_refused(imported, tmp_path, shape):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.create_dataset("observations", shape, np.float32, chunks=True)
    with pytest.raises(TooLarge):
        imported(tmp_path / "a.hdf5")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=3),
    st.sampled_from(["<f4", ">f8", "u1"]),
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=4),
    st.booleans(),
)
def test_gzipped_chunks_give_the_rows_that_hdf5_does(tmp_path, monkeypatch, sides, dtype, reads, written):
    monkeypatch.setattr(hdf5_rows, "LEAST_BYTES", 0)
    shape, chunks = zip(*((max(each), min(each)) for each in sides), strict=True)
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        array = file.create_dataset("a", shape, dtype, chunks=chunks, compression="gzip", fillvalue=7)
        if written:
            array[...] = np.random.default_rng(0).uniform(0, 255, shape)
        expected = array[()]
    with arrays.open_arrays(tmp_path / "a.hdf5") as tree:
        assert isinstance(tree["a"].fetch, hdf5_rows.DeflatedRows) == written
        for start, stop in [*map(sorted, np.minimum(reads, shape[0]).tolist()), (0, shape[0])]:
            np.testing.assert_array_equal(tree["a"].read(start, stop), expected[start:stop], strict=True)
