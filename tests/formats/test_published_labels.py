import os
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from keystate.errors import InvalidInput, KeystateError
from keystate.formats.labels.pickles import read_numbers
from keystate.formats.labels.published_files import find_published, published_arrays
from keystate.formats.labels.sheet import read_sheet
from keystate.formats.labels.sheet_writing import sheet_pieces
from keystate.simulation.catalogue import known_task
from keystate.storage.datasets import Dataset
from keystate.storage.preferences import read_preferences
from tests.formats import samples


def shown(artifacts, info):
    """For each pair that has one, the states that training takes for its winner and for its loser."""
    preferences = read_preferences(artifacts, info.digest)
    rows, segments = preferences.steps()
    states, pairs = preferences.dataset.read("states", rows), preferences.pairs
    each = [
        states[start : start + length]
        for start, length in zip(segments.starts, segments.lengths, strict=True)
    ]
    sides = np.where(pairs.preference > 0.5, [pairs.first, pairs.second], [pairs.second, pairs.first])
    return [(each[winner], each[loser]) for winner, loser in sides.T[~pairs.tied]]


def test_the_published_door_labels_equal_the_sheet_pair_by_pair(imported, labelled, real_data):
    door = imported(real_data / "minari/D4RL/door/human-v2")
    info, labels = labelled(real_data / "labels/uni-rlhf_door-human-v1", door)
    assert (info.pairs, info.labels, info.crossing_segments) == (2000, 2000, 726)
    inside = (labels.starts + labels.lengths < door.episodes.lengths[labels.episodes]).all(axis=1)
    sheet = read_sheet(real_data / "labels/door-human.csv")
    fewer, without = labelled(real_data / "labels/uni-rlhf_door-human-v1", door, drop_crossing=True)
    assert (fewer.pairs, fewer.ties, fewer.crossing) == (1339, 113, None)
    for column in ("episodes", "starts", "lengths", "preference"):
        np.testing.assert_array_equal(getattr(without, column), getattr(sheet, column))
        np.testing.assert_array_equal(getattr(labels, column)[inside], getattr(sheet, column))


def test_preference_transformers_labels_equal_ipls(imported, labelled, artifacts, real_data):
    path = real_data / "labels/ipl_hopper-medium-expert_100.npz"
    folder = real_data / "labels/preference-transformer_hopper-medium-expert-v2"
    own, own_labels = labelled(path)
    assert (own.pairs, own.ties) == (100, 28)
    assert [(own_labels.preference == value).sum() for value in (1, 0)] == [32, 40]

    # Their dataset is not at hand, so one of its size stands in, where a state is its own number.
    first_rows = published_arrays(find_published(folder))["first_rows"]
    timeouts = np.arange(2_000_000) % 1000 == 999
    dataset = imported({"observations": np.cumsum(~timeouts, dtype=np.int32) - 1, "timeouts": timeouts})
    info, labels = labelled(folder, dataset)
    assert (info.pairs, info.longest_segment, first_rows[0]) == (100, 100, 266_814)
    np.testing.assert_array_equal(labels.preference, own_labels.preference)
    rows = dataset.episodes.starts[labels.episodes[:, 0]] + labels.starts[:, 0]
    np.testing.assert_array_equal(dataset.read("states", rows).ravel(), first_rows)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 3]), min_size=6, max_size=30), st.integers(1, 8), st.data())
def test_training_takes_the_very_rows_that_d4rls_loader_gives(
    imported, labelled, artifacts, tmp_path, flags, length, data
):
    terminals, timeouts = np.array(flags) & 1, np.array(flags) >> 1
    loaded = [row for row in range(len(flags) - 1) if not timeouts[row]]
    assume(len(loaded) > length)
    first, second = data.draw(
        st.lists(st.integers(0, len(loaded) - length), min_size=2, max_size=2, unique=True)
    )
    dataset = imported({"observations": np.arange(len(flags)), "terminals": terminals, "timeouts": timeouts})
    folder = samples.uni_rlhf(Path(tempfile.mkdtemp(dir=tmp_path)), [first], [second], [1], length)
    info, labels = labelled(folder, dataset)
    expected = [loaded[second : second + length], loaded[first : first + length]]
    assert [each.ravel().tolist() for each in shown(artifacts, info)[0]] == expected

    (folder / "sheet.csv").write_bytes(b"".join(sheet_pieces(labels)))
    again, _ = labelled(folder / "sheet.csv", dataset)
    assert [each.ravel().tolist() for each in shown(artifacts, again)[0]] == expected


@pytest.mark.parametrize("way", ["", "label_human", "indices_num9_q2", "indices_2_num9_q2"])
def test_the_first_index_file_is_found_by_name_and_may_be_longer(imported, labelled, tmp_path, way):
    folder = samples.preference_transformer(
        tmp_path / "a", [0, 1, 2, 9], [4, 5, 6, 9], [0, 1, -1], "_num9_q2"
    )
    _, labels = labelled(folder / way, imported({"observations": np.arange(9)}))
    assert (labels.starts.tolist(), labels.preference.tolist()) == ([[0, 4], [1, 5], [2, 6]], [1, 0, 0.5])
    assert (labels.lengths == 2).all()


def test_atari_indices_are_the_buffers_rows_with_its_padding(imported, labelled, artifacts, tmp_path):
    played = samples.episodes([6, 6, 6, 6], frames=True)
    dataset, rows = imported(samples.dqn_replay(tmp_path, played, 30, 35)), samples.replay_rows(played)
    folder = samples.uni_rlhf(tmp_path / "a", [12, 1], [16, 21], [0, 0], 6, "atari_env_pong-medium-v0")
    info, _ = labelled(folder, dataset)
    winner, loser = shown(artifacts, info)[-1 if info.pairs == 1 else 0]
    np.testing.assert_array_equal(winner, rows["observation"][12:18])
    np.testing.assert_array_equal(loser, rows["observation"][[16, 17, 21]])
    assert info.crossing_segments == 1


def test_robomimic_indices_count_demos_alphabetically(imported, labelled, tmp_path):
    dataset = imported(samples.robomimic(tmp_path, samples.episodes([4] * 12)))
    folder = samples.preference_transformer(tmp_path / "Can_mh", [6, 2], [13, 6], [0, 0], "_num2_q2")
    info, labels = labelled(folder, dataset)
    assert (labels.episodes.tolist(), labels.starts.tolist()) == ([[10, 2]], [[0, 1]])
    assert "Left out 1 label" in info.notes[1]
    with pytest.raises(InvalidInput, match="alphabetical order"):
        labelled(folder, imported({"observations": np.arange(99)}))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"first": [0, 95]}, {}, "Label 1 has a segment of 10 steps from row 95, and the dataset has 100"),
        ({"first": [0, -1]}, {}, "from row -1"),
        ({"first": [0, 1.5]}, {}, "from row 1.5"),
        ({"label": [0, 2]}, {}, "holds 2 at place 1"),
        ({"label": [0]}, {}, "1 labels, and 2 and 2 indices"),
        ({"label": [[1, 0], [0, 1]]}, {}, "one number for each pair"),
        (
            {"task": "mujoco_env_walker2d-medium-v2"},
            {},
            "for walker2d-medium-v2, and the dataset is of Hopper",
        ),
        ({"task": "smarts_env_left_c"}, {}, "How the labels of left_c count rows is not known"),
        ({}, {"length": 5}, "Leave out --length"),
        ({}, {"first_wins": 1}, "Leave out --first-wins"),
    ],
)
def test_labels_that_do_not_fit(imported, labelled, tmp_path, changes, options, message):
    given = {"first": [0, 1], "second": [50, 60], "label": [0, 1], "length": 10} | changes
    dataset = imported({"observations": np.arange(100)}, env="Hopper-v4")
    with pytest.raises(KeystateError, match=message):
        labelled(samples.uni_rlhf(tmp_path / "a", **given), dataset, **options)


def test_ipl_labels_bring_their_own_dataset(imported, labelled, artifacts, tmp_path):
    path = samples.ipl(tmp_path)
    info, _ = labelled(path)
    with np.load(path) as arrays:
        expected = [(arrays["obs_1"][0], arrays["obs_2"][0]), (arrays["obs_2"][1], arrays["obs_1"][1])]
    np.testing.assert_array_equal(shown(artifacts, info), np.float32(expected))
    assert imported(path).info.digest == info.dataset
    with pytest.raises(InvalidInput, match="Leave out --dataset"):
        labelled(path, Dataset(artifacts, info.dataset))
    repeated, _ = labelled(samples.ipl(tmp_path, obs_1=np.ones((3, 4, 2)), action_1=np.ones((3, 4, 2))))
    assert repeated.segments == 4
    with pytest.raises(InvalidInput, match="3 pairs and 2 labels"):
        labelled(
            samples.ipl(
                tmp_path,
                **{key: np.ones((3, 4, 2)) for key in ("obs_1", "obs_2", "action_1", "action_2")},
                label=[0, 1],
            )
        )


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(
    "value",
    [[3, -1], (3.0, -1), np.array([3, -1], ">i4"), np.array([[3.0], [-1]]), [np.int64(3), np.float32(-1)]],
    ids=repr,
)
def test_lists_and_arrays_are_read_in_every_protocol(tmp_path, protocol, value):
    assert read_numbers(samples.pickled(tmp_path, {"a": value}, protocol) / "a").tolist() == [3, -1]


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_no_pickle_runs_code_or_builds_objects(tmp_path):
    mark = tmp_path / "ran"
    doubling = [0]
    for _ in range(60):
        doubling = [doubling, doubling]
    values = [
        Calls(os.system, f"touch {mark}"),
        Calls(eval, f"open({str(mark)!r}, 'w')"),
        Calls(np.save, str(mark), [1]),
        np.array([Calls(os.mkdir, str(mark))]),
        np.array([1, 2], object),
        np.zeros(2, [("a", "O")]),
        Calls(np.ndarray, (10**12,)),
        {"a": 1},
        doubling,
    ]
    raw = [b"\x80\x04K\x01r\xff\xff\xff\x7f.", b"\x80\x04\x8e" + b"\xff" * 7 + b"\x0f.", b"cthis\ns\n.", b""]
    for data in [*(pickle.dumps(value, protocol) for value in values for protocol in (0, 2, 4)), *raw]:
        (tmp_path / "labels").write_bytes(data)
        with pytest.raises(InvalidInput):
            read_numbers(tmp_path / "labels")
    assert [path.name for path in tmp_path.iterdir()] == ["labels"]


@pytest.mark.parametrize(
    "names",
    [
        ("hopper-medium-expert-v2", "Hopper-v4", "Hopper-v5"),
        ("pong-medium-v0", "PongNoFrameskip-v4", "ALE/Pong-v5"),
        ("door-human-v1", "AdroitHandDoor-v1"),
    ],
)
def test_a_task_is_known_by_any_of_its_names_and_others_are_not_judged(names):
    (task,) = set(map(known_task, names))
    assert task
    assert [known_task(each) for each in ("", "labels", "MyHopper-v0", "antmaze-large-play-v2")] == [None] * 4
