import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from keystate.errors import InvalidInput
from tests.formats import samples


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(8, 60), st.data())
def test_the_ring_gives_what_was_added_last_in_order(imported, tmp_path, lengths, capacity, data):
    played = samples.episodes(lengths, frames=True)
    for each in played:
        each["terminals"][-1] = True
    rows = samples.replay_rows(played)
    added = data.draw(st.integers(1, len(rows["episode"])))
    invalid = np.arange(added - 1, added + 4) % capacity
    steps = [
        row for row in range(max(0, added - capacity), added)
        if row % capacity not in invalid and rows["episode"][row] >= 0
    ]  # fmt: skip
    assume(steps)
    dataset = imported(samples.dqn_replay(Path(tempfile.mkdtemp(dir=tmp_path)), played, capacity, added))
    np.testing.assert_array_equal(dataset.read("states"), rows["observation"][steps])
    np.testing.assert_array_equal(dataset.read("rewards"), rows["reward"][steps])
    assert dataset.read("infos/source_row").tolist() == [row % capacity for row in steps]
    assert dataset.episodes.lengths.tolist() == [len(list(run)) for _, run in groupby(rows["episode"][steps])]


def test_a_black_screen_within_an_episode_is_a_step(imported, tmp_path):
    (played,) = samples.episodes([12], frames=True)
    for key in ("observations", "actions", "rewards"):
        played[key][[0, 3, 4, 6, 7, 8, 9]] = 0
    assert imported(samples.dqn_replay(tmp_path, [played])).episodes.lengths.tolist() == [12]


def test_a_folder_gives_its_checkpoints_in_order_and_a_file_only_its_own(imported, tmp_path):
    for number in (10, 2, 7):
        folder = samples.dqn_replay(tmp_path, samples.episodes([number], frames=True), number=number)
    (folder / "notes.txt").write_text("mine")
    for source in (folder, folder.parent, tmp_path / "Pong", folder / "../replay_logs"):
        assert imported(source).episodes.lengths.tolist() == [2, 7, 10]
    assert imported(folder / "$store$_action_ckpt.7.gz").episodes.lengths.tolist() == [7]
    (folder / "$store$_reward_ckpt.2.gz").unlink()
    with pytest.raises(InvalidInput, match=r"ckpt\.2\.gz has no reward file"):
        imported(folder)


def test_d4rl_ataris_copy_has_other_names_and_no_count(imported, tmp_path):
    rows = samples.replay_rows(samples.episodes([4, 5, 6], frames=True))
    (folder := tmp_path / "BeamRider/1/10").mkdir(parents=True)
    for store in ("observation", "action", "reward", "terminal"):
        samples.save_gzipped(folder / f"{store}.gz", rows[store])
    dataset = imported(folder)
    assert (dataset.episodes.lengths.tolist(), dataset.info.env_id) == ([4, 5, 6], "ALE/BeamRider-v5")


def test_a_cut_off_file_is_named(imported, tmp_path):
    path = samples.dqn_replay(tmp_path, samples.episodes([90], frames=True)) / "$store$_observation_ckpt.0.gz"
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InvalidInput, match=r"observation_ckpt\.0\.gz is cut off"):
        imported(path)
