"""The orchestrator and the local queue, with real workers."""

import pytest

from keystate.errors import Cancelled, KeystateError, NotFound, NotPossible, TimedOut
from keystate.specs.jobs import JobResult, ScoreSteps
from keystate.specs.requests import GeneratePreferences, Train
from keystate_services.orchestrator.graph import Graph, Node
from keystate_services.orchestrator.ledger import Ledger
from tests.support import planted_columns, processes_of, wait_until, write_hdf5

ENDLESS = 10_000_000


def training(name, steps, seed=0):
    return Train(preferences="planted", name=name, method="bt", members=1, decay=0, steps=steps, seed=seed)


def until_computing(client, run):
    return next(each for each in client.runs.watch(run.id) if each.progress > 0)


def test_a_run_can_be_watched_and_listed(client, planted):
    run = client.runs.submit(training("watched", steps=1000))
    seen = list(client.runs.watch(run.id))
    progress = [each.progress for each in seen]
    assert progress == sorted(progress)
    assert any(0 < share < 0.9 for share in progress)
    assert (seen[-1].state, seen[-1].progress, seen[-1].jobs_computed) == ("succeeded", 1, 3)
    assert 0 < seen[-1].work_seconds <= (seen[-1].finished - seen[-1].created).total_seconds()
    assert next(client.runs.list()) == client.runs.get(run.id) == client.runs.cancel(run.id) == seen[-1]


def test_cancelling_stops_the_work_and_names_nothing(client, home, planted):
    run = until_computing(client, client.runs.submit(training("never", ENDLESS)))
    with pytest.raises(TimedOut, match="has not ended"):
        client.runs.wait(run.id, timeout=0.2)
    with pytest.raises(NotPossible, match="its state is running"):
        client.result(run)
    workers = set(processes_of(home, "worker"))
    assert client.runs.cancel(run.id).state == "cancelled"
    assert len(workers - set(processes_of(home, "worker"))) == 2
    with pytest.raises(Cancelled, match="resubmit"):
        client.runs.wait(run.id)
    with pytest.raises(NotFound):
        client.model("never")


def test_short_jobs_and_scoring_do_not_wait_behind_long_ones(client, planted):
    long = until_computing(client, client.runs.submit(training("never", ENDLESS)))
    short = client.runs.submit(GeneratePreferences(dataset="planted", name="meanwhile", seed=77))
    assert client.runs.wait(short.id, timeout=120).jobs_computed == 1
    assert len(client.score("planted", planted["observations"])) == 4000
    assert client.runs.cancel(long.id).state == "cancelled"


def test_runs_share_jobs_and_cancelling_one_spares_the_other(client, planted):
    first, second = (client.runs.submit(training(name, steps=2500)) for name in ("first", "second"))
    reached = until_computing(client, first).progress
    # With two workers, jobs of its own would still be queued.
    assert client.runs.get(second.id).progress >= reached
    client.runs.cancel(first.id)
    assert client.runs.get(second.id).progress >= reached
    assert client.runs.wait(second.id).result == client.model("second").digest


def test_a_resubmitted_run_goes_on_with_its_own_data_after_the_name_has_moved(client, planted):
    used = client.generate_preferences("planted", name="moving", seed=1)
    run = client.runs.submit(Train(preferences="moving", name="resumed", steps=300))
    next(each for each in client.runs.watch(run.id) if each.jobs_computed >= 2)
    stopped = client.runs.cancel(run.id)
    client.generate_preferences("planted", name="moving", seed=2)
    resumed = client.runs.wait(client.runs.resubmit(run.id).id)
    assert stopped.state == "cancelled"
    assert (resumed.jobs_reused, resumed.jobs_computed) == (stopped.jobs_computed, 4 - stopped.jobs_computed)
    assert client.model("resumed").preferences == used.digest


def test_a_job_survives_the_death_of_its_worker(client, home, planted):
    run = until_computing(client, client.runs.submit(training("survivor", steps=2000)))
    for worker in processes_of(home, "worker"):
        worker.kill()
    assert client.runs.wait(run.id).jobs_computed == 3


def test_a_job_that_always_loses_its_worker_fails_with_the_cause(client, home, planted):
    run = client.runs.submit(training("never", ENDLESS, seed=1))

    def kill_workers():
        for worker in processes_of(home, "worker"):
            worker.kill()
        return client.runs.get(run.id).state != "running"

    wait_until(kill_workers)
    with pytest.raises(KeystateError, match=r"lost its process 3 times \(Killed"):
        client.runs.wait(run.id)


def test_a_failed_run_keeps_its_cause(client, tmp_path):
    client.import_dataset(
        write_hdf5(tmp_path / "a.h5", **planted_columns() | {"rewards": [1.0] * 4000}), name="even"
    )
    run = client.runs.submit(GeneratePreferences(dataset="even", name="even"))
    *_, ended = client.runs.watch(run.id)
    assert (ended.state, ended.error.code, ended.result) == ("failed", "FAILED_PRECONDITION", None)
    assert "no signal" in client.runs.get(run.id).error.message


@pytest.mark.parametrize("run_id", ["20200101-000000-0000000", "../names", ""])
def test_unknown_runs(client, run_id):
    for call in (client.runs.get, client.runs.cancel, client.runs.wait, client.runs.resubmit):
        with pytest.raises(NotFound, match="Unknown run"):
            call(run_id)


def test_the_first_result_of_a_job_wins(artifacts):
    ledger, key = Ledger(artifacts.store), ScoreSteps().job({}).key
    first, second = (JobResult(artifact=name, started=0, finished=1) for name in "ab")
    assert ledger.commit(key, first) == ledger.commit(key, second) == ledger.result(key) == first


def test_work_seconds_count_overlapping_jobs_once_and_gaps_not_at_all():
    nodes = [Node(ScoreSteps(), {}) for _ in range(4)]
    graph = Graph(Node(ScoreSteps(), dict(zip("abcd", nodes, strict=True))))
    for node, (started, finished) in zip(nodes, [(20, 21), (10, 14), (11, 12), (13, 15)], strict=True):
        graph.results[node] = JobResult(artifact="", started=started, finished=finished)
    assert graph.work_seconds() == 6
