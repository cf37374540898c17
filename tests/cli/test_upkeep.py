"""Deleting names and runs, and collecting, as a user does."""

import json
import os

import numpy as np
import pytest

from keystate import Client
from keystate.errors import NotFound
from keystate.specs.requests import Perturb, Train
from tests.support import planted_columns, run_keystate, wait_until, write_hdf5


def a_day_later(home):
    for file in (home / "store/holds").iterdir():
        os.utime(file, (0, 0))


def test_deleted_data_is_freed_once_nothing_refers_to_it(own_home, tmp_path):
    def keystate(*arguments):
        return json.loads(run_keystate(own_home, *arguments, "--json").stdout)

    path = write_hdf5(tmp_path / "a.hdf5", **planted_columns() | {"actions": np.arange(4000) % 2})
    with Client(home=own_home) as client:
        client.import_dataset(path, name="d", env="CartPole-v1")
        client.generate_preferences("d", name="p", length=10, queries=300)
        model = client.train("p", name="m", method="bt", members=1, decay=0, steps=5)
        task = Perturb(model=model.digest, seeds=1, bc_steps=1, episodes=1)
        study = client.runs.complete(task)

        assert keystate("storage", "collect")["freed_bytes"] == 0
        a_day_later(own_home)
        assert "Would free" in run_keystate(own_home, "storage", "collect", "--dry-run").stdout
        assert keystate("storage", "collect")["freed_bytes"] > path.stat().st_size
        assert client.import_dataset(path, name="d").steps == 4000

        assert "Did you mean 'm'" in keystate("model", "delete", "m", "mm")["error"]["message"]
        assert "only names" in keystate("model", "delete", model.digest)["error"]["message"]
        for kind, name in (("dataset", "d"), ("prefs", "p"), ("model", "m")):
            assert keystate(kind, "delete", name) == {"deleted": [name]}
        assert keystate("model", "list") == {"models": []}

        # The study keeps its model, its data and its seeds.
        a_day_later(own_home)
        client.collect()
        assert "Which states mattered" in client.write_report(client.result(study), tmp_path).read_text()
        larger = client.runs.complete(task.model_copy(update={"seeds": 2}))
        assert (larger.jobs_reused, larger.jobs_computed) == (3, 3)

        assert keystate("runs", "delete", study.id, larger.id) == {"deleted": [study.id, larger.id]}
        a_day_later(own_home)
        assert client.collect().needed_bytes == 0
        assert not list((own_home / "store/blobs").iterdir())


def test_a_running_run_keeps_its_data_and_cannot_be_deleted(own_home, tmp_path):
    with Client(home=own_home) as client:
        client.import_dataset(write_hdf5(tmp_path / "a.hdf5", **planted_columns()), name="d")
        client.generate_preferences("d", name="p", length=10, queries=300)
        a_day_later(own_home)
        run = client.runs.submit(Train(preferences="p", name="m", method="bt", members=1, steps=1000))
        client.delete_dataset("d")
        client.delete_preferences("p")
        assert client.collect().freed_bytes > 0
        assert "Cancel it first" in run_keystate(own_home, "runs", "delete", run.id).stderr
        wait_until(lambda: client.collect() and client.runs.get(run.id).state != "running")
        assert len(client.score_dataset("m", client.model("m").dataset)) == 4000


def test_a_model_that_is_scored_by_its_digest_stays_without_a_name(own_home, tmp_path):
    with Client(home=own_home) as client:
        client.import_dataset(write_hdf5(tmp_path / "a.hdf5", **planted_columns()), name="d")
        client.generate_preferences("d", name="p", length=10, queries=300)
        model = client.train("p", name="m", method="bt", members=1, decay=0, steps=5)
        client.delete_model("m")
        a_day_later(own_home)
        client.score(model.digest, np.zeros(4))
        client.collect()
        assert client.model(model.digest).digest == model.digest
        a_day_later(own_home)
        client.collect()
        with pytest.raises(NotFound):
            client.model(model.digest)
