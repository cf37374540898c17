"""What is exported reads back as it was."""

import tempfile
from pathlib import Path

import minari
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from keystate.core.segments import Segments
from keystate.formats.exports import blocks
from keystate.formats.labels.sheet import read_sheet
from keystate.formats.labels.sheet_writing import sheet_pieces
from keystate.labels import Labels
from tests.formats.reading import export_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
with_fixtures = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
STATES = [
    ((3,), "f4"),
    ((1,), "f8"),
    ((2, 3), "i2"),
    ((32, 33), "u1"),
    ((32, 32, 3), "u1"),
    ((4, 84, 84), "u1"),
]


@st.composite
def datasets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    (shape, dtype), finals = draw(st.sampled_from(STATES)), draw(st.booleans())
    action_shape, action_type = draw(st.sampled_from([((), "i8"), ((), "u1"), ((), "f4"), ((2,), "f8")]))
    return [
        {
            "observations": rng.uniform(0, 256, (length + finals, *shape)).astype(dtype),
            "actions": rng.uniform(0, 5, (length, *action_shape)).astype(action_type),
            "rewards": rng.normal(size=length),
            "terminals": [draw(st.booleans())],
            "infos": {"body": {"pose": rng.normal(size=(length, 2))}, "lives": np.arange(length + 1)},
        }
        for length in draw(st.lists(st.integers(1, 5), min_size=1, max_size=12))
    ]


@pytest.mark.parametrize("kind", ["minari", "d4rl"])
@with_fixtures
@given(datasets())
def test_datasets(imported, artifacts, tmp_path, monkeypatch, kind, episodes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)
    before = imported(episodes, env="Hopper-v5")
    path = export_dataset(artifacts, before, kind, Path(tempfile.mkdtemp(dir=tmp_path)))
    after = imported(path)
    assert (after.episodes.lengths.tolist(), after.info.env_id) == (
        before.episodes.lengths.tolist(),
        "Hopper-v5",
    )
    assert after.terminated.tolist() == before.terminated.tolist()
    columns = ["states", "actions", "rewards", "infos/body/pose", "infos/lives"]
    if kind == "minari" or not before.has_images:
        assert after.has("final_states") == before.has("final_states")
        columns += ["final_states"] * before.has("final_states")
    for name in columns:
        found, expected = (each.read(name, dtype=each.dtype(name)) for each in (after, before))
        np.testing.assert_array_equal(found, expected, strict=True)
    if kind == "minari":
        for opened, episode in zip(minari.MinariDataset(path / "data"), episodes, strict=True):
            seen = episode["observations"]
            assert len(opened.observations) == len(opened.actions) + 1
            np.testing.assert_array_equal(opened.observations[: len(seen)], seen, strict=True)
            np.testing.assert_array_equal(opened.infos["lives"], episode["infos"]["lives"])


NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0") | st.sampled_from("'=+-@\", ;"))


@with_fixtures
@given(st.lists(NAMES.map(str.strip), min_size=1, max_size=4, unique=True), st.integers(1, 9), st.data())
def test_labels(tmp_path, names, count, data):
    def numbers(shape, low, high):
        return data.draw(arrays.arrays(np.int64, shape, elements=st.integers(low, high)))

    before = Labels(
        *(numbers((count, 2), 0, 10**8) for _ in range(2)),
        lengths=numbers((count, 2), 1, 10_000),
        preference=numbers(count, 0, 2) / 2,
        annotators=numbers(count, 0, len(names) - 1),
        annotator_names=tuple(names),
        places=np.arange(count),
        crossing=data.draw(st.sampled_from([None, "all", "d4rl"])),
    )
    (tmp_path / "a.csv").write_bytes(b"".join(sheet_pieces(before)))
    after = read_sheet(tmp_path / "a.csv")
    for column in ("episodes", "starts", "lengths", "preference", "crossing"):
        np.testing.assert_array_equal(getattr(after, column), getattr(before, column))
    assert [after.annotator_names[each] for each in after.annotators] == [
        names[each] for each in before.annotators
    ]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_a_name_is_never_a_formula(name):
    ones = np.ones((1, 2), int)
    labels = Labels(ones, ones, ones, np.ones(1), np.zeros(1, int), (name,), np.zeros(1))
    assert b"".join(sheet_pieces(labels)).decode().endswith(f",a,'{name}\r\n")


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=6), min_size=1, max_size=6))
def test_runs_of_kept_steps_never_join_two_episodes(episodes):
    lengths, kept = np.array([len(each) for each in episodes]), np.concatenate(episodes)
    runs = Segments(np.cumsum(lengths) - lengths, lengths).runs_of(kept)
    expected = [len(run) for each in episodes for run in "".join(" x"[step] for step in each).split()]
    assert (runs.lengths.tolist(), runs.rows().tolist()) == (expected, np.flatnonzero(kept).tolist())
