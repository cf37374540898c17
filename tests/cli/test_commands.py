import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

from tests.support import HEADER, KEYSTATE, environment, planted_columns, run_keystate, write_hdf5

SMALL_STUDY = ["--seeds", "2", "--bc-steps", "10", "--episodes", "1"]


@pytest.fixture
def keystate(client, home, tmp_path):
    def run(*arguments):
        result = run_keystate(home, *arguments, "--json", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


def test_from_a_file_to_scores(keystate, client, tmp_path):
    columns = planted_columns(seed=5)
    write_hdf5(tmp_path / "data.hdf5", **columns)
    np.save(tmp_path / "states.npy", np.asfortranarray(columns["observations"].astype(">f8")))
    (tmp_path / "labels.csv").write_text(f"{HEADER}\n0,0,1,0,5,a\n0,0,2,0,5,tie\n")
    imported = keystate("dataset", "import", "data.hdf5", "--name", "cli")
    assert (imported["episodes"], imported["steps"]) == (40, 4000)
    sheet = keystate("prefs", "import", "labels.csv", "--name", "cli-sheet", "--dataset", "cli")
    assert (sheet["pairs"], sheet["ties"]) == (2, 1)
    assert (
        keystate("prefs", "generate", "cli", "--name", "cli", "--queries", 200, "--seed", 1)["pairs"] == 200
    )
    trained = keystate("train", "cli", "--name", "cli", "--method", "bt", "--steps", 50, "--seed", 2)
    assert (trained["method"], trained["seed"], trained["held_out_pairs"]) == ("bt", 2, 40)
    assert trained["fit_seconds"] > 0
    expected = client.score_dataset("cli", "cli")
    for source in ("cli", "states.npy"):
        assert keystate("score", "cli", source, "--out", "out/scores.npz")["steps"] == 4000
        with np.load(tmp_path / "out/scores.npz") as scores:
            assert list(scores) == ["importance", "weight", "reward", "percentile", "far", "spread"]
            for name, values in scores.items():
                np.testing.assert_allclose(values * 1.0, getattr(expected, name) * 1.0, atol=1e-3)
    for command, key in [("dataset", "datasets"), ("prefs", "preferences"), ("model", "models")]:
        assert keystate(command, "show", "cli") in keystate(command, "list")[key]


def test_a_detached_study_and_its_report(keystate, hopper, tmp_path):
    run = keystate("perturb", "hopper", *SMALL_STUDY, "--detach")
    assert run["state"] == "running"
    waited = keystate("runs", "wait", run["id"], "--out", "report")
    assert waited["report"] == str(tmp_path / "report/index.html")
    assert len(waited["arms"]) == 16
    assert set(waited["arms"][0]) == {"ranking", "fraction", "mean", "stderr", "returns"}
    again = keystate("perturb", "hopper", *SMALL_STUDY)
    assert (again["jobs_computed"], again["baseline"], again["arms"]) == (
        0,
        waited["baseline"],
        waited["arms"],
    )
    assert keystate("runs", "resubmit", run["id"])["digest"] == waited["digest"]
    assert [each["id"] for each in keystate("runs", "list", "--limit", 3)["runs"]][1:] == [
        again["id"],
        run["id"],
    ]


def test_own_rankings_come_from_npy_files_and_from_scores(keystate, hopper, tmp_path):
    steps = keystate("score", "hopper", "hopper", "--out", "importance.npz")["steps"]
    np.save(tmp_path / "time step.npy", np.arange(steps)[:, None])
    own = ["--own", "importance.npz", "time step.npy"]
    study = keystate("perturb", "hopper", *SMALL_STUDY, "--rankings", "importance", *own, "--out", "report")
    outcomes = {each["ranking"]: each["outcome"] for each in study["comparisons"]}
    assert outcomes["own-importance"] == "identical" != outcomes["time-step"]
    assert "time-step" in (tmp_path / "report/index.html").read_text()


def test_explain_writes_a_page_its_figures_and_its_data(keystate, planted, tmp_path):
    explained = keystate("explain", "planted", "--out", "why", "--moments", 2)
    assert explained["report"] == str(tmp_path / "why/index.html")
    written = {path.name for path in (tmp_path / "why").iterdir()}
    assert written == {"index.html", "explanation.json", "weights.svg", "heatmap.svg", "features-good.svg"}
    assert len(explained["moments"]) == 2


def test_a_list_of_values_follows_one_flag(keystate, hopper):
    run = keystate(
        "perturb", "hopper", "--fractions", 0.5, 0.25, "--rankings", "random", "reward", "--detach"
    )
    assert keystate("runs", "cancel", run["id"])["state"] == "cancelled"
    asked = run["request"]["perturb"]
    assert (asked["fractions"], asked["rankings"]) == ([0.25, 0.5], ["reward", "random"])


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("dataset import missing.hdf5 --name x", "NOT_FOUND", "no file missing.hdf5"),
        ("dataset import cut.npy --name x", "INVALID_ARGUMENT", "format that keystate does not read"),
        ("dataset import cut.npy --name x --env os:x", "INVALID_ARGUMENT", "env cannot be 'os:x'"),
        ("dataset import cut.npy", "INVALID_ARGUMENT", "--name"),
        ("prefs generate planted --name x --queries 0", "INVALID_ARGUMENT", "queries cannot be '0'"),
        ("prefs generate planted --name x --queries many", "INVALID_ARGUMENT", "many"),
        ("train planted --name x --method svm", "INVALID_ARGUMENT", "svm"),
        ("train nothing --name x", "NOT_FOUND", "Unknown preferences name 'nothing'"),
        ("score planted cut.npy --out x.npz", "INVALID_ARGUMENT", "cut off"),
        ("score planted pickled.npy --out x.npz", "INVALID_ARGUMENT", "not a .npy array of numbers"),
        ("score planted wide.npy --out x.npz", "INVALID_ARGUMENT", "width 4, but these have width 9"),
        ("score planted wide.npy --out wide.npy", "INVALID_ARGUMENT", "would replace"),
        ("score planted planted --out .", "INVALID_ARGUMENT", "a folder"),
        ("score planted planted --out cut.npy/x.npz", "INVALID_ARGUMENT", "Cannot write"),
        ("perturb planted --out cut.npy", "INVALID_ARGUMENT", "a file"),
        ("perturb planted --detach --out report", "INVALID_ARGUMENT", "runs wait"),
        ("perturb planted --own cut.npy", "INVALID_ARGUMENT", "cut off"),
        ("perturb planted --own wide.npy", "INVALID_ARGUMENT", "shape (50, 9), and the dataset 4,000 steps"),
        ("score planted planted --actions wide.npy --out x.npz", "INVALID_ARGUMENT", "its own actions"),
        ("explain planted --out cut.npy", "INVALID_ARGUMENT", "a file"),
        ("explain planted --out x --env Hopper-v5", "FAILED_PRECONDITION", "width 11"),
        ("runs show nothing", "NOT_FOUND", "Unknown run"),
        ("runs show \udcff", "INVALID_ARGUMENT", "text"),
        ("nonsense", "INVALID_ARGUMENT", "nonsense"),
    ],
)
def test_a_failure_is_one_line_with_a_status_and_writes_nothing(
    home, planted, tmp_path, arguments, code, message
):
    np.save(tmp_path / "wide.npy", np.zeros((50, 9)))
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "wide.npy").read_bytes()[:-8])
    result = run_keystate(home, *arguments.split(), "--json", cwd=tmp_path)
    error = json.loads(result.stdout)["error"]
    assert result.returncode in (1, 2)
    assert error["code"] == code
    assert message in error["message"]
    assert result.stderr == f"keystate: {code}: {error['message']}\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.npy", "pickled.npy", "wide.npy"]


def test_bad_settings_are_named(tmp_path):
    (tmp_path / "file").touch()
    assert "KEYSTATE_HOME" in run_keystate(tmp_path / "file", "runs", "list").stderr
    assert "KEYSTATE_WORKERS" in run_keystate(tmp_path, "runs", "list", workers="all").stderr
    refused = run_keystate(tmp_path, "runs", "list", token="my secret").stderr
    assert "KEYSTATE_TOKEN" in refused
    assert "my secret" not in refused


def test_a_terminal_shows_a_progress_bar_and_standard_output_stays_json(home, planted):
    screen, terminal = pty.openpty()
    command = [KEYSTATE, "train", "planted", "--name", "bar", "--method", "bt", "--steps", "501", "--json"]
    settings = environment(home) | {"TERM": "xterm"}
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while process.poll() is None and b"\x1b[?25h" not in shown:
            shown += os.read(screen, 65536)
        assert json.loads(process.stdout.read())["name"] == "bar"
    os.close(screen)
    assert "━".encode() in shown
    assert b"Testing on held-out pairs" in shown or b"Fitting on all pairs" in shown


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from keystate.cli.app import app; app(['--help']);"
        "print({'grpc', 'numpy', 'pydantic', 'torch'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "perturb" in output
    assert output.endswith("set()\n")
