import io
import json
import sys

import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.serialization import serialize_space
from PIL import Image

from keystate.errors import InvalidInput, NotFound
from tests.formats.reading import export_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BOX = spaces.Box(-1, 1, (3,), np.float64)
NESTED = spaces.Dict(
    position=spaces.Box(-1, 1, (2, 2)),
    extra=spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3])]),
)
# More than ten, so that episode_10 must not come before episode_2.
LENGTHS = [3, 1, 5, 2, 2, 2, 2, 2, 2, 2, 4, 6]


def batched(space, values):
    if isinstance(space, spaces.Dict):
        return {key: batched(child, [value[key] for value in values]) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(batched(child, [value[index] for value in values]) for index, child in enumerate(space))
    return values if isinstance(space, spaces.Text) else np.array(values)


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Has Minari itself write a dataset, and returns its folder and each episode's observations."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))

    def write(space=BOX, infos=lambda length: {}, **options):
        space.seed(0)
        observations = [[space.sample() for _ in range(length + 1)] for length in LENGTHS]
        buffers = [
            EpisodeBuffer(
                id=number,
                observations=batched(space, seen),
                actions=np.arange(length) % 2,
                rewards=np.arange(length) + 10.0 * number,
                terminations=(np.arange(length) == length - 1) & (number < 2),
                truncations=(np.arange(length) == length - 1) & (number >= 2),
                infos=infos(length),
            )
            for number, (length, seen) in enumerate(zip(LENGTHS, observations, strict=True))
        ]
        minari.create_dataset_from_buffers(
            "made/up-v0", buffers, observation_space=space, action_space=spaces.Discrete(2), **options
        )
        return tmp_path / "minari" / "made" / "up-v0", observations

    return write


def edit_metadata(folder, **changes):
    path = folder / "data" / "metadata.json"
    metadata = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in metadata.items() if value is not None}))


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
@pytest.mark.parametrize("space", [BOX, NESTED, spaces.Discrete(4)], ids=["box", "nested", "discrete"])
def test_no_row_is_shifted_and_states_are_flattened_as_gymnasium_does(imported, written, space, data_format):
    folder, observations = written(space, data_format=data_format)
    dataset = imported(folder)
    assert (dataset.episodes.lengths.tolist(), dataset.info.terminated) == (LENGTHS, 2)
    expected = [spaces.flatten(space, value) for seen in observations for value in seen[:-1]]
    np.testing.assert_array_equal(dataset.read("states", dtype=np.float64), expected)
    finals = [spaces.flatten(space, seen[-1]) for seen in observations]
    np.testing.assert_array_equal(next(dataset.shards("final_states")), finals)
    assert dataset.read("rewards")[:6].tolist() == [0, 1, 2, 10, 20, 21]
    assert len(dataset.info.features) == (0 if space is BOX else spaces.flatdim(space))


def test_the_real_door_dataset_needs_no_environment(imported, real_data):
    info = imported(real_data / "minari/D4RL/door/human-v2").info
    assert (info.episodes, info.steps, info.longest, info.environment.id) == (
        25,
        6729,
        300,
        "AdroitHandDoor-v1",
    )


def test_an_id_and_every_path_into_the_dataset_give_the_same(imported, written):
    folder, _ = written()
    sources = ["made/up-v0", folder, folder / "data", folder / "data" / "main_data.hdf5"]
    assert len({imported(source).info.digest for source in sources}) == 1


def test_an_unknown_id(imported, written, monkeypatch):
    monkeypatch.setenv("MINARI_REMOTE", "nowhere://at-all")
    with pytest.raises(NotFound, match="no file or local Minari dataset made/down-v0"):
        imported("made/down-v0")


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("shape", [(32, 40, 3), (32, 40), (4, 84, 84)])
def test_frames_are_those_that_minari_reads(imported, written, data_format, jpeg, shape):
    folder, _ = written(spaces.Box(0, 255, shape, np.uint8), data_format=data_format, jpeg_encoding=jpeg)
    expected = np.concatenate([each.observations[:-1] for each in minari.MinariDataset(folder / "data")])
    np.testing.assert_array_equal(next(imported(folder).shards("states")), expected, strict=True)
    if not jpeg:
        edit_metadata(folder, jpeg_encoding=None)
        np.testing.assert_array_equal(next(imported(folder).shards("states")), expected, strict=True)


def test_a_frame_is_opened_only_as_a_jpeg(imported, written):
    folder, _ = written(spaces.Box(0, 255, (32, 40), np.uint8))
    Image.new("L", (40, 32)).save(other := io.BytesIO(), "TIFF")
    with h5py.File(folder / "data" / "main_data.hdf5", "a") as file:
        del file["episode_1/observations"]
        file["episode_1/observations"] = [np.frombuffer(other.getvalue(), np.uint8)] * 2
    with pytest.raises(InvalidInput, match=r"Episode 1 .* damaged"):
        imported(folder)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
def test_text_and_cameras_are_left_out_unless_chosen(imported, written, data_format):
    camera = spaces.Box(0, 255, (32, 32, 3), np.uint8)
    space = spaces.Dict(mission=spaces.Text(9), parts=spaces.Tuple([camera, BOX]))
    folder, observations = written(space, data_format=data_format)
    dataset = imported(folder)
    np.testing.assert_array_equal(dataset.read("states", dtype=np.float64)[0], observations[0][0]["parts"][1])
    assert "Left out of the states: mission, parts.0" in dataset.info.notes[0]
    assert imported(folder, observations=["parts.0"]).info.state_shape == (32, 32, 3)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
@pytest.mark.parametrize("space", [BOX, NESTED, spaces.Discrete(4)], ids=["box", "nested", "discrete"])
def test_an_export_has_the_spaces_values_and_credit_of_its_source(
    imported, written, artifacts, tmp_path, space, data_format
):
    def infos(length):
        return {"success": np.arange(length + 1) > 1, "body": {"pose": np.ones((length + 1, 2))}}

    folder, _ = written(space, infos, data_format=data_format, author="A lab")
    exported = export_dataset(artifacts, imported(folder), "minari", tmp_path / "out")
    # Minari cannot read these infos back from its own arrow files, so HDF5 is what to compare with.
    minari.delete_dataset("made/up-v0")
    written(space, infos)
    before, after = (minari.MinariDataset(each / "data") for each in (folder, exported))
    assert (after.observation_space, after.action_space) == (space, spaces.Discrete(2))
    assert after.storage.metadata["author"] == {"A lab"}
    for found, expected in zip(after, before, strict=True):
        np.testing.assert_equal(vars(found), vars(expected))


def test_missing_spaces_never_load_the_files_entry_point(imported, written, tmp_path, monkeypatch):
    folder, observations = written()
    (tmp_path / "chosen_by_file.py").write_text("class Env: ...")
    monkeypatch.syspath_prepend(tmp_path)
    spec = {"id": "chosen_by_file:Thing-v0", "entry_point": "chosen_by_file:Env", "additional_wrappers": []}
    edit_metadata(folder, observation_space=None, action_space=None, env_spec=json.dumps(spec))
    np.testing.assert_array_equal(imported(folder).read("states", dtype=np.float64)[0], observations[0][0])
    assert "chosen_by_file" not in sys.modules


def test_an_episode_with_as_many_observations_as_actions_is_refused_by_number(imported, written):
    folder, _ = written()
    with h5py.File(folder / "data" / "main_data.hdf5", "a") as file:
        shortened = file["episode_2/observations"][:-1]
        del file["episode_2/observations"]
        file["episode_2/observations"] = shortened
    with pytest.raises(InvalidInput, match="Episode 2 has 5 observations and 5 actions"):
        imported(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"total_episodes": 13}, "Episode 12 .* cut off"),
        ({"total_steps": 1000}, "says 1,000"),
        ({"total_episodes": 0}, "no episodes"),
        ({"total_episodes": None}, "metadata.json is cut off or damaged"),
        ({"data_format": "pickle"}, "no storage format 'pickle'"),
        ({"observation_space": "{"}, "metadata.json is cut off or damaged"),
    ],
)
def test_metadata_that_does_not_match(imported, written, changes, message):
    folder, _ = written()
    edit_metadata(folder, **changes)
    with pytest.raises(InvalidInput, match=message):
        imported(folder)


def test_cut_off_and_missing_files(imported, written):
    folder, _ = written()
    path = folder / "data" / "main_data.hdf5"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InvalidInput, match=r"main_data\.hdf5 is cut off"):
        imported(folder)
    path.unlink()
    with pytest.raises(InvalidInput, match=r"main_data\.hdf5 is missing"):
        imported(folder)
    with pytest.raises(InvalidInput, match="not a Minari dataset"):
        imported(folder.parent)


@pytest.mark.parametrize("nest", [lambda box: box, lambda box: spaces.Tuple([box])], ids=["box", "nested"])
def test_an_export_keeps_values_that_are_wider_than_their_space(imported, written, artifacts, tmp_path, nest):
    folder, _ = written(nest(BOX))
    edit_metadata(folder, observation_space=serialize_space(nest(spaces.Box(-1, 1, (3,), np.float32))))
    exported = export_dataset(artifacts, imported(folder), "minari", tmp_path / "out")
    np.testing.assert_equal(
        *(minari.MinariDataset(each / "data")[2].observations for each in (folder, exported))
    )
