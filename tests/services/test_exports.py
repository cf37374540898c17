import csv
import json
import signal
import subprocess

import h5py
import minari
import numpy as np
import pytest

from keystate import Client, Model
from keystate.errors import InvalidInput, KeystateError, NotFound, NotPossible
from keystate.specs.results import SCORE_NAMES
from tests.formats import samples
from tests.support import KEYSTATE, environment, run_keystate, stored_dataset, wait_until


def columns_of(path):
    with h5py.File(path) as file:
        found = {name: file[name][()] for name in file if isinstance(file[name], h5py.Dataset)}
        return found | {name: column[()] for name, column in file.get("infos", {}).items()}


def test_a_relabelled_dataset_opens_in_minari_with_its_environment(
    client, home, hopper, tmp_path, monkeypatch
):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    result = run_keystate(
        home, "dataset", "export", "hopper", "--model", "hopper", "--out", tmp_path / "lab/hop-v1"
    )
    assert "Minari export: 10 episodes" in result.stdout, result.stderr
    opened, stored = minari.load_dataset("lab/hop-v1"), stored_dataset(home, hopper.dataset)
    assert (opened.id, opened.total_steps) == ("lab/hop-v1", stored.info.steps)
    assert list(minari.list_local_datasets()) == ["lab/hop-v1"]
    assert opened.recover_environment().observation_space.shape == (11,)

    def joined(part):
        return np.concatenate([part(episode) for episode in opened])

    scores = client.score_dataset("hopper", "hopper")
    np.testing.assert_array_equal(
        joined(lambda e: e.observations[:-1]), next(stored.shards("states")), strict=True
    )
    np.testing.assert_array_equal(joined(lambda e: e.infos["importance"]), scores.importance)
    np.testing.assert_array_equal(
        joined(lambda e: e.infos["original_reward"]), next(stored.shards("rewards"))
    )
    shift = joined(lambda e: e.rewards) - scores.reward
    assert np.ptp(shift) < 1e-5
    assert all(episode.rewards.sum() > 0 for episode in opened), "or an agent would be paid to fall"


def test_filters_keep_the_right_steps_and_their_true_successors(client, planted, add, tmp_path):
    states = planted["observations"]
    add("followed", next_observations=np.roll(states, -1, axis=0))
    importance = client.score_dataset("planted", "followed").importance
    found = {}
    for option in ("keep_top", "drop_top"):
        path = tmp_path / f"{option}.hdf5"
        info = client.export_dataset("followed", path, model="planted", rewards="original", **{option: 0.1})
        columns = columns_of(path)
        rows = found[option] = 100 * columns["source_episode"] + columns["source_step"]
        np.testing.assert_array_equal(columns["observations"], states[rows])
        np.testing.assert_array_equal(columns["next_observations"], states[(rows + 1) % 4000])
        np.testing.assert_array_equal(columns["rewards"], planted["rewards"][rows])
        ends = (np.diff(rows, append=-1) != 1) | (rows % 100 == 99)
        np.testing.assert_array_equal(columns["timeouts"], ends)
        assert (info.episodes, info.steps) == (ends.sum(), len(rows))
    assert (len(found["keep_top"]), len(np.union1d(*found.values()))) == (400, 4000)
    assert importance[found["keep_top"]].min() >= importance[found["drop_top"]].max()

    client.export_dataset("followed", tmp_path / "best.h5", best_episodes=0.25)
    returns = planted["rewards"].reshape(40, -1).sum(axis=1)
    assert (
        sorted(columns_of(tmp_path / "best.h5")["rewards"].reshape(10, -1).sum(axis=1))
        == sorted(returns)[30:]
    )


def test_an_export_replaces_nothing_and_says_what_it_cannot_do(client, planted, add, tmp_path):
    add("unrewarded", rewards=None)
    mine = (tmp_path / "data.hdf5").read_bytes()
    for export in (client.export_dataset, client.export_preferences, client.export_model):
        with pytest.raises(InvalidInput, match="exists already"):
            export("planted", tmp_path / "data.hdf5")
    for name, out, options, message in [
        ("planted", tmp_path, {}, "exists already"),
        ("planted", "a.npz", {}, "not exported as .npz"),
        ("planted", "a", {"keep_top": 0.1}, "needs a model"),
        ("planted", "a", {"model": "planted", "keep_top": 0.1, "drop_top": 0.1}, "not both"),
        ("unrewarded", "a", {}, "Minari needs actions and rewards"),
        ("unrewarded", "a.h5", {"best_episodes": 0.5}, "no rewards to rank"),
    ]:
        with pytest.raises(KeystateError, match=message):
            client.export_dataset(name, tmp_path / out, **options)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [mine]
    assert client.export_dataset("unrewarded", tmp_path / "a", model="planted").steps == 4000


def test_labels_come_in_by_the_command_line_and_go_out_as_the_same_sheet(client, home, planted, tmp_path):
    def keystate(*arguments):
        result = run_keystate(home, "prefs", *arguments, "--json", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    folder = samples.preference_transformer(tmp_path / "published", [0, 95, 300], [200, 5, 400], [0, 1, -1])
    published = keystate("import", folder, "--dataset", "planted", "--name", "published", "--length", 10)
    assert (published["pairs"], published["ties"], published["crossing_segments"]) == (3, 1, 1)
    keystate("export", "published", "--out", "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "episode_a,start_a,episode_b,start_b,length,preferred,crossing",
        "0,0,2,2,10,a,d4rl",
        "0,95,0,5,10,b,d4rl",
        "3,3,4,4,10,tie,d4rl",
    ]
    cells = samples.cells_of((tmp_path / "a.csv").read_text().replace(",a,", ",1,").replace(",b,", ",0,"))
    samples.workbook(tmp_path / "a.xlsx", labels=cells)
    keystate("import", "a.xlsx", "--dataset", "planted", "--name", "again", "--first-wins", 1)
    keystate("export", "again", "--out", "b.csv")
    assert (tmp_path / "b.csv").read_text() == (tmp_path / "a.csv").read_text()
    assert client.train("again", name="again", steps=5, decay=0.1, lambda1=0, lambda2=0).learned_nothing


def test_ipl_labels_train_with_no_dataset(client, tmp_path):
    states = np.random.default_rng(0).normal(size=(2, 600, 4, 2))
    label = 1.0 * (states[1, ..., 0].sum(axis=1) > states[0, ..., 0].sum(axis=1))
    client.import_preferences(samples.ipl(tmp_path, label, obs_1=states[0], obs_2=states[1]), name="ipl")
    assert client.train("ipl", name="ipl", method="bt", steps=60, decay=0.1).held_out_accuracy > 0.9
    assert np.diff(client.score("ipl", [[-1, 0], [1, 0]]).reward) > 0


def test_scores_as_csv_are_the_same_numbers(client, home, planted, tmp_path):
    assert run_keystate(home, "score", "planted", "planted", "--out", tmp_path / "a.CSV").returncode == 0
    scores = client.score_dataset("planted", "planted")
    rows = list(csv.DictReader((tmp_path / "a.CSV").read_text().splitlines()))
    assert [(int(row["episode"]), int(row["step"])) for row in rows] == [
        divmod(row, 100) for row in range(4000)
    ]
    for name in SCORE_NAMES:
        np.testing.assert_array_equal(np.float32([row[name] for row in rows]), getattr(scores, name))
    client.score("planted", planted["observations"][:2]).save(tmp_path / "b.csv")
    assert [line.split(",")[0] for line in (tmp_path / "b.csv").read_text().splitlines()] == ["row", "0", "1"]


def test_a_model_moves_to_another_keystate_without_its_data(client, home, hopper, own_home, tmp_path):
    path, states = tmp_path / "hopper.safetensors", stored_dataset(home, hopper.dataset).read("states")
    assert run_keystate(home, "model", "export", "hopper", "--out", path).returncode == 0
    client.export_dataset("hopper", tmp_path / "data.hdf5")
    expected = vars(client.score("hopper", states[:50]))
    np.testing.assert_equal(vars(Model.load(path).score(states[:50])), expected)
    with Client(home=own_home) as other:
        assert run_keystate(own_home, "model", "import", path, "--name", "theirs").returncode == 0
        assert other.model("theirs") == hopper.model_copy(update={"name": "theirs"})
        np.testing.assert_equal(vars(other.score("theirs", states[:50])), expected)
        with pytest.raises(NotPossible, match="its dataset is not here"):
            other.explain("theirs")
        other.import_dataset(tmp_path / "data.hdf5", name="mine")
        page = other.write_report(other.explain("theirs", dataset="mine", moments=1), tmp_path / "report")
        assert "Perhaps seen in training" in page.read_text()
        other.collect(keep_minutes=1)

        data = bytearray(path.read_bytes())
        data[-5] ^= 1
        path.write_bytes(data)
        for source, message in (
            (path, "fails its checksum"),
            (tmp_path / "data.hdf5", "not a keystate model"),
        ):
            with pytest.raises(InvalidInput, match=message):
                other.import_model(source, name="bad")


def test_an_interrupted_import_leaves_nothing_that_looks_whole(own_home, tmp_path):
    steps = np.zeros(300_000, np.float32)
    np.savez(tmp_path / "a.npz", observations=steps, terminals=steps + 1)
    scratch = own_home / "server/keystate-scratch"
    with Client(home=own_home) as client:
        command = [KEYSTATE, "dataset", "import", tmp_path / "a.npz", "--name", "cut"]
        with subprocess.Popen(command, env=environment(own_home), stderr=subprocess.PIPE) as process:
            run = wait_until(
                lambda: next(
                    (each for each in client.runs.list() if each.progress or any(scratch.glob("*/*/0"))), None
                )
            )
            process.send_signal(signal.SIGINT)
        assert client.runs.get(run.id).state == "cancelled"
        with pytest.raises(NotFound):
            client.dataset("cut")
        wait_until(lambda: not any(scratch.glob("*/*/*")))
    kinds = [json.loads(path.read_text())["kind"] for path in (own_home / "store/manifests").iterdir()]
    assert kinds == ["upload"]
