"""Faults in the middle of a study. Each must end as on one undisturbed machine, or say why not."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import numpy as np
import psutil
import pytest
from minio import Minio
from minio.versioningconfig import VersioningConfig

from keystate import Client
from keystate.errors import Cancelled, KeystateError
from keystate.specs.requests import Perturb, Train
from keystate_services.cluster.probe import is_serving
from tests.cluster.parts import SECRETS, Cluster, metric
from tests.programs import Process, free_port
from tests.support import KEYSTATE, planted_columns, wait_until, write_hdf5

VISIBILITY_SECONDS = 3
# The scores, which all studies share; three seeds' policies and rollouts; and the summary.
JOBS = 8
_STEPS = count(10)


def prepare(client, folder):
    columns = planted_columns() | {"actions": np.arange(4000) % 2}
    client.import_dataset(write_hdf5(folder / "data.hdf5", **columns), name="data", env="Gated-v0")
    client.generate_preferences("data", name="prefs", length=10, queries=500)
    client.train("prefs", name="model", method="bt", members=1, decay=0, steps=20)
    client.score_dataset("model", "data")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "gate").mkdir()
    with closing(Cluster(folder, visibility_seconds=VISIBILITY_SECONDS, drain_seconds=2)) as cluster:
        cluster.wait_ready()
        url = cluster.read_settings().s3_url
        # With versions, the store itself shows a result that was written twice.
        cluster.s3 = Minio(
            f"{url.host}:{url.port}", SECRETS["s3_access_key"], SECRETS["s3_secret_key"], secure=False
        )
        cluster.s3.set_bucket_versioning("keystate", VersioningConfig("Enabled"))
        with cluster.client() as client:
            prepare(client, folder)
        yield cluster


@pytest.fixture(scope="module")
def one_machine(cluster, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("undisturbed"), f"127.0.0.1:{free_port()}"
    variables = {
        "PYTHONPATH": cluster.variables()["PYTHONPATH"],
        "KEYSTATE_ENVIRONMENT_MODULES": "gated",
        "KEYSTATE_HOME": folder,
        "GATE": folder,
        "CUDA_VISIBLE_DEVICES": "",
    }
    command = [KEYSTATE, "serve", "--address", address]
    server = Process(folder / "log", command, variables, lambda: is_serving(address)).wait_ready()
    with Client(address) as client:
        prepare(client, folder)
        yield client
    server.stop()


class Study:
    """One that no other test has computed, with both workers held in its rollouts."""

    def __init__(self, cluster, client, one_machine, pool):
        self.cluster, self.client, self._gate = cluster, client, cluster.folder / "gate"
        self.task = Perturb(model="model", seeds=3, bc_steps=next(_STEPS), episodes=2, fractions=(0.2,))
        self._undisturbed = pool.submit(one_machine.runs.complete, self.task)
        for file in self._gate.iterdir():
            file.unlink()
        (self._gate / "closed").touch()
        # Attached, as a command's is: it would be cancelled if its client did not find its way back.
        self.id = client.runs.submit(self.task, detach=False).id
        self.waiting = pool.submit(client.runs.wait, self.id, 300)
        wait_until(lambda: len(self.held()) == 2)

    def held(self):
        return {int(file.stem) for file in self._gate.glob("*.waiting")}

    def go_on(self):
        (self._gate / "closed").unlink(missing_ok=True)

    def starts(self):
        """A job is logged under the first run that wanted it, which may be a later one."""
        return Counter(line["job"] for line in self.cluster.lines("Job started") if line["run"] >= self.id)

    def check(self, run=None, *, restarted=0):
        self.go_on()
        assert (run or self.waiting.result()).result == self._undisturbed.result().result
        report = self.client.write_report(
            self.client.result(run or self.waiting.result()), self._gate.parent / "out"
        )
        assert "Which states mattered" in report.read_text()
        if run is None:
            assert (len(self.starts()), self.starts().total()) == (JOBS - 1, JOBS - 1 + restarted)


@pytest.fixture
def study(cluster, one_machine):
    with cluster.client() as client, ThreadPoolExecutor(3) as pool:
        study = Study(cluster, client, one_machine, pool)
        try:
            yield study
        finally:
            study.go_on()
            client.runs.cancel(study.id)
    versions = cluster.s3.list_objects("keystate", "results/", include_version=True)
    assert set(Counter(each.object_name for each in versions if not each.is_delete_marker).values()) == {1}
    workers = sorted(worker.child.pid for worker in cluster.workers)
    wait_until(lambda: sorted(job.ppid() for job in cluster.job_processes()) == workers)
    wait_until(lambda: not metric(cluster.services["orchestrator"], "keystate_demand"))


def test_a_killed_workers_job_starts_again_within_thirty_seconds(cluster, study):
    killed = time.monotonic()
    cluster.workers[0].kill()
    study.go_on()
    wait_until(lambda: cluster.lines("Job started", run=study.id, attempt=2))
    seconds = time.monotonic() - killed
    print(f"The job started again after {seconds:.1f} s")
    cluster.workers[0].start()
    study.check(restarted=1)
    assert seconds < 30


def test_jobs_go_on_while_the_orchestrator_is_dead_and_the_next_takes_them_over(cluster, study):
    orchestrator = cluster.services["orchestrator"]
    orchestrator.kill()
    orchestrator.start().wait_ready()
    assert orchestrator.lines("Run resumed", run=study.id)
    assert all(map(psutil.pid_exists, study.held()))
    # The rollouts end while there is none to tell.
    assert orchestrator.stop() == 0
    study.go_on()
    wait_until(lambda: len(cluster.lines("Job finished", run=study.id, kind="RollOut")) >= 2)
    orchestrator.start()
    study.check()


def test_redis_restarted_empty(cluster, study):
    cluster.restart_redis_empty()
    wait_until(lambda: metric(cluster.services["orchestrator"], "keystate_workers") == 2)
    study.check()


def test_minio_away_for_twenty_seconds(cluster, study):
    cluster.minio.kill()
    study.go_on()
    time.sleep(20)
    assert study.client.runs.get(study.id).state == "running"
    cluster.minio.start().wait_ready()
    study.check()


def test_results_that_reach_the_orchestrator_while_minio_is_away_are_committed_later(cluster, study):
    orchestrator = psutil.Process(cluster.services["orchestrator"].child.pid)
    orchestrator.suspend()
    study.go_on()
    wait_until(lambda: len(cluster.lines("Job finished", run=study.id, kind="RollOut")) >= 2)
    cluster.minio.kill()
    orchestrator.resume()
    wait_until(lambda: study.client.runs.get(study.id).activity.startswith("Waiting: The store at"))
    cluster.minio.start().wait_ready()
    study.check()


def test_a_job_that_outlives_the_visibility_timeout_runs_once(cluster, study):
    time.sleep(VISIBILITY_SECONDS + 1)
    # Celery looks for overdue messages every 100 s, and whenever a worker starts.
    third = cluster.start_worker()
    wait_until(lambda: third.lines("Delivery ignored", run=study.id, kind="RollOut"))
    study.check()
    assert third.stop() == 0


def test_a_job_that_kills_its_process_every_time_fails_its_run_with_the_cause(cluster, study):
    (fatal := cluster.folder / "gate/fatal").touch()
    study.go_on()
    with pytest.raises(KeystateError, match=r"The job RollOut lost its process 3 times \(Killed\)"):
        study.waiting.result()
    assert max(study.starts().values()) == 3
    wait_until(lambda: not metric(cluster.services["orchestrator"], "keystate_demand"))
    fatal.unlink()
    study.check(study.client.runs.wait(study.client.runs.resubmit(study.id).id))


def test_a_cancel_stops_running_jobs_and_keeps_finished_ones(study):
    stopped = study.client.runs.cancel(study.id)
    wait_until(lambda: not any(map(psutil.pid_exists, study.held())))
    with pytest.raises(Cancelled):
        study.waiting.result()
    study.go_on()
    resumed = study.client.runs.wait(study.client.runs.resubmit(study.id).id)
    assert resumed.jobs_reused == 1 + stopped.jobs_computed >= 3
    study.check(resumed)


def test_two_clients_that_submit_the_same_study_share_its_jobs(cluster, study):
    with cluster.client() as other:
        second = other.runs.submit(study.task)
        study.check()
        study.check(other.runs.wait(second.id))
    assert len(cluster.lines("Job shared", run=second.id)) >= 2


def test_a_worker_that_is_told_to_stop_hands_its_job_back(cluster, study):
    assert cluster.workers[0].stop() == 0
    wait_until(lambda: cluster.lines("was told to stop", run=study.id))
    cluster.workers[0].start()
    study.check(restarted=1)


def test_a_run_waits_for_the_service_that_names_its_result(cluster, study):
    training = cluster.services["training"]
    run = study.client.runs.submit(Train(preferences="prefs", name="later", method="bt", steps=5))
    training.kill()
    study.go_on()
    study.check(study.waiting.result())
    wait_until(
        lambda: study.client.runs.get(run.id).activity.startswith("Waiting: A service behind the proxy")
    )
    training.start()
    assert study.client.runs.wait(run.id).result == study.client.model("later").digest
