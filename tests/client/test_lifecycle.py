"""The server that commands start for themselves, and `keystate serve`. `own_home` checks that none stays."""

import json
import signal
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from keystate import Client
from keystate.errors import Unauthenticated, Unavailable
from keystate.specs.requests import Train
from tests.support import (
    KEYSTATE,
    environment,
    planted_columns,
    processes_of,
    run_keystate,
    wait_until,
    write_hdf5,
)

LONG_FIT = ["--method", "bt", "--members", "1", "--decay", "0", "--steps", "4000"]


@pytest.fixture
def prepared(own_home, tmp_path):
    with Client(home=own_home) as client:
        client.import_dataset(write_hdf5(tmp_path / "a.hdf5", **planted_columns()), name="d")
        client.generate_preferences("d", name="p", length=10)
    return own_home


def start(home, *arguments, **settings):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([KEYSTATE, *arguments], env=environment(home, **settings), **streams)


@contextmanager
def serving(home, **settings):
    with start(home, "serve", "--address", "127.0.0.1:0", "--json", **settings) as server:
        try:
            yield json.loads(server.stdout.readline())["address"]
        finally:
            server.terminate()
        assert (server.wait(120), server.stderr.read()) == (0, "")


def latest_computing(client):
    run = next(client.runs.list())
    return run.kind == "train" and run.progress > 0 and run


def test_commands_started_together_share_one_server(own_home):
    with Client(home=own_home):
        commands = [start(own_home, "runs", "list", "--json") for _ in range(4)]
        assert [json.loads(command.communicate()[0]) for command in commands] == [{"runs": []}] * 4
        assert len(processes_of(own_home, "server")) == 1


def test_joining_while_the_server_leaves_always_works(own_home, monkeypatch):
    monkeypatch.setenv("KEYSTATE_IDLE_SECONDS", "0")
    for _ in range(4):
        assert run_keystate(own_home, "model", "list").stdout == "No models yet.\n"


def test_a_detached_run_outlives_its_command_and_then_the_server_leaves(prepared):
    detached = run_keystate(prepared, "train", "p", "--name", "m", *LONG_FIT, "--detach")
    assert processes_of(prepared, "server")
    wait_until(lambda: not processes_of(prepared))
    run = json.loads(run_keystate(prepared, "runs", "show", detached.stdout.strip(), "--json").stdout)
    assert (run["state"], run["detached"], run["jobs_computed"]) == ("succeeded", True, 3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_command_leaves_no_work_running_and_nothing_half_written(prepared, number):
    with Client(home=prepared) as client:
        command = start(prepared, "train", "p", "--name", "m", "--steps", "10000000")
        run = wait_until(lambda: latest_computing(client))
        command.send_signal(number)
        _, errors = command.communicate()
        if number != signal.SIGKILL:
            assert command.returncode == 130
            assert errors.splitlines()[-1].startswith("keystate: CANCELLED: Interrupted")
            assert "Traceback" not in errors
        wait_until(lambda: client.runs.get(run.id).state == "cancelled")
        assert not list(client.list_models())
    wait_until(lambda: not processes_of(prepared))
    assert not list((prepared / "server/keystate-scratch").iterdir())


def test_a_killed_server_takes_its_workers_along_and_the_next_resumes_the_run(prepared):
    with Client(home=prepared) as client:
        client.train("p", name="earlier", method="bt", steps=10)
        before = client.score("earlier", [1, 2, 3, 4])
        run = client.runs.submit(Train(preferences="p", name="m", steps=300))
        done = next(each for each in client.runs.watch(run.id) if each.jobs_computed >= 2).jobs_computed
        (server,) = processes_of(prepared, "server")
        server.kill()
        wait_until(lambda: not processes_of(prepared))
        resumed = client.runs.wait(run.id)
        assert resumed.jobs_reused >= done
        assert client.model("m").digest == resumed.result
        np.testing.assert_array_equal(client.score("earlier", [1, 2, 3, 4]).reward, before.reward)


def test_serve_takes_over_from_a_running_server_under_a_waiting_command(prepared):
    with Client(home=prepared) as client:
        command = start(prepared, "train", "p", "--name", "m", *LONG_FIT, "--json")
        wait_until(lambda: latest_computing(client))
        with serving(prepared) as address, Client(address) as remote:
            assert not processes_of(prepared, "server")
            assert json.loads(command.communicate()[0])["digest"] == remote.model("m").digest
            second = run_keystate(prepared, "serve", "--address", "127.0.0.1:0")
            assert f"served at {address} already" in second.stderr


def test_serve_with_a_token_and_a_remote_client_that_uploads(own_home, tmp_path):
    path = write_hdf5(tmp_path / "a.hdf5", **planted_columns())
    with serving(own_home, token="open-sesame") as address:
        with Client(address) as client, pytest.raises(Unauthenticated, match="KEYSTATE_TOKEN"):
            client.import_dataset(path, name="d")
        elsewhere = tmp_path / "unused"
        imported = run_keystate(
            elsewhere, "dataset", "import", path, "--name", "d", address=address, token="open-sesame"
        )
        assert "40 episodes" in imported.stdout
        assert not elsewhere.exists()
        with Client(home=own_home) as local:
            assert local.dataset("d").steps == 4000
    with (
        Client(address) as client,
        pytest.raises(Unavailable, match=f"No keystate server answers at {address}"),
    ):
        client.dataset("d")


def test_serve_refuses_unsafe_and_unusable_addresses(own_home):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        for address, message in [
            ("0.0.0.0:0", "needs a token"),
            ("50051", "HOST:PORT"),
            (f"127.0.0.1:{taken.getsockname()[1]}", "in use"),
        ]:
            result = run_keystate(own_home, "serve", "--address", address)
            assert (result.returncode, result.stderr.count("\n")) == (1, 1)
            assert message in result.stderr


def test_files_in_the_working_folder_are_not_imported_by_the_server(own_home, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('imported from the working folder')")
    path = write_hdf5(tmp_path / "a.hdf5", **planted_columns())
    assert run_keystate(own_home, "dataset", "import", path, "--name", "d", cwd=tmp_path).returncode == 0


def test_a_registered_environment_of_the_users_own(own_home, tmp_path, monkeypatch):
    (tmp_path / "my_envs.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv', max_episode_steps=5)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("KEYSTATE_ENVIRONMENT_MODULES", "my_envs")
    columns = planted_columns(length=5) | {"actions": np.arange(200) % 2}
    with Client(home=own_home) as client:
        client.import_dataset(write_hdf5(tmp_path / "a.hdf5", **columns), name="d", env="Mine-v0")
        client.generate_preferences("d", name="p")
        client.train("p", name="m", method="bt", steps=5)
        assert client.perturb("m", seeds=1, bc_steps=1).baseline == 5
