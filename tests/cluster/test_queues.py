"""The contract of `JobQueue`, for local processes and for Celery; then what is particular to Celery."""

from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from queue import SimpleQueue
from threading import Condition
from types import SimpleNamespace

import psutil
import pytest
from redis import Redis

from keystate.episodes import Episode, Source
from keystate.errors import Unavailable
from keystate.home import Home
from keystate.specs import jobs
from keystate.specs.options import Penalties
from keystate.specs.results import PreferencesInfo
from keystate.storage.artifacts import Artifacts
from keystate.storage.dataset_writing import write_dataset
from keystate_services.cluster.broker import Lane, redis_url
from keystate_services.cluster.celery_queue import CeleryQueue
from keystate_services.orchestrator.dispatcher import Dispatcher
from keystate_services.orchestrator.ledger import Ledger
from keystate_services.runtime.job_process import JobProcess
from keystate_services.runtime.local_queue import LocalQueue
from keystate_services.runtime.queue import Failed, Finished, Lost, Order, Progressed
from tests.programs import free_port
from tests.support import artifacts_of, planted_columns, processes_of, wait_until

_SEEDS = count()


class Bench:
    """A queue, with a dataset in its workers' store."""

    def __init__(self, queue, artifacts, job_processes):
        self.queue, self.artifacts, self.job_processes = queue, artifacts, job_processes
        columns = planted_columns(episodes=1, length=500)
        episode = Episode(0, columns["observations"], None, columns["rewards"], False, None)
        self._dataset = write_dataset(artifacts, Source([episode], None))

    def submit(self, job, queue="cpu", **fields):
        events = SimpleQueue()
        stop = self.queue.submit(Order(job=job, queue=queue, run="a-run", **fields), events.put)

        def first(*kinds):
            while not isinstance(event := events.get(timeout=120), kinds):
                assert isinstance(event, Progressed), event
            return event

        return SimpleNamespace(stop=stop, first=first, ending=partial(first, Finished, Failed, Lost))

    def brief(self):
        return jobs.LabelPairs(queries=20, length=10, seed=next(_SEEDS)).job({"dataset": self._dataset})

    def computing(self):
        """An endless job that has started."""
        preferences = self.submit(self.brief()).ending().result.artifact
        spec = jobs.FitModel(method="bt", steps=10_000_000, members=1, penalties=Penalties())
        attempt = self.submit(spec.job({"preferences": preferences}), "gpu")
        wait_until(lambda: attempt.first(Progressed).done > 0)
        return attempt


@contextmanager
def celery_bench(backends, database, *queues, **settings):
    """Each database is a cluster of its own."""
    settings |= {"redis_url": f"{backends.settings['redis_url'][:-1]}{database}", "lease_seconds": 3}
    workers = [backends.start_worker(queue, **settings) for queue in queues]
    with closing(CeleryQueue(backends.read_settings(**settings))) as queue:
        queue.lead()
        queue.start()
        for worker in workers:
            worker.wait_ready()
        bench = Bench(
            queue, Artifacts(backends.store()), lambda: psutil.Process(workers[0].child.pid).children()
        )
        bench.workers, bench.settings = workers, settings
        try:
            yield bench
        finally:
            for worker in workers:
                worker.kill()


@pytest.fixture(scope="module", params=["local", "celery"])
def bench(request, tmp_path_factory):
    if request.param == "celery":
        with celery_bench(request.getfixturevalue("backends"), 0, "cpu") as bench:
            yield bench
        return
    home = Home(tmp_path_factory.mktemp("home"))
    start = partial(JobProcess, ["keystate_services.worker", str(home.root)], home.scratch, 1)
    with closing(LocalQueue(start, 1)) as queue:
        yield Bench(queue, artifacts_of(home.root), partial(processes_of, home.root))


@pytest.mark.parametrize("queue", ["cpu", "gpu"])
def test_every_job_of_either_queue_is_run_with_no_gpu(bench, queue):
    endings = [attempt.ending() for attempt in [bench.submit(bench.brief(), queue) for _ in range(5)]]
    made = {bench.artifacts.info(ending.result.artifact, PreferencesInfo) for ending in endings}
    assert [info.pairs for info in made] == [20] * 5


def test_an_error_ends_the_attempt_with_its_cause(bench):
    ending = bench.submit(jobs.LabelPairs().job({"dataset": "sha256:" + "0" * 64})).ending()
    assert (ending.failure.code, ending.failure.message[:10]) == ("NOT_FOUND", "No dataset")


def test_a_process_that_dies_is_reported_and_not_retried(bench):
    attempt = bench.computing()
    for process in bench.job_processes():
        process.kill()
    assert attempt.ending() == Lost(cause="Killed")
    assert isinstance(bench.submit(bench.brief(), "gpu").ending(), Finished)


def test_stopping_kills_a_running_job_and_drops_a_queued_one(bench):
    running, before = bench.computing(), bench.job_processes()
    made = bench.artifacts.store.listing("manifests")
    dropped, after = (bench.submit(bench.brief(), "gpu") for _ in range(2))
    dropped.stop()
    running.stop()
    assert isinstance(after.ending(), Finished)
    assert not any(process.is_running() for process in before)
    assert len(bench.artifacts.store.listing("manifests")) == len(made) + 1


def test_training_goes_to_gpu_workers_for_as_long_as_there_are_any(backends):
    with celery_bench(backends, 1, "cpu", "gpu") as bench:
        cpu, gpu = bench.workers

        def runs_on(worker, queue):
            made = [bench.brief() for _ in range(4)]
            attempts = [bench.submit(job, queue) for job in made]
            assert all(isinstance(attempt.ending(), Finished) for attempt in attempts)
            return all(worker.lines("Job started", job=job.key) for job in made)

        assert runs_on(gpu, "gpu")
        assert runs_on(cpu, "cpu")
        # These are queued for a GPU worker that is dead, and not yet known to be.
        gpu.kill()
        assert runs_on(cpu, "gpu")
        gpu.start()
        assert cpu.stop() == 0
        assert runs_on(gpu, "cpu")


def test_a_message_that_redis_loses_is_sent_again_and_a_retry_goes_first(backends):
    with celery_bench(backends, 2, "cpu") as bench:
        running, fresh, retried = bench.computing(), bench.brief(), bench.brief()
        attempts = [bench.submit(fresh), bench.submit(retried, attempt=2)]
        with Redis.from_url(redis_url(backends.read_settings(**bench.settings))) as redis:
            wait_until(lambda: redis.delete(Lane("cpu", 0).key))
            wait_until(lambda: redis.llen(Lane("cpu", 0).key))
        running.stop()
        first, second = (attempt.ending().result.started for attempt in attempts)
        assert second < first


def test_jobs_do_not_wait_for_ever_when_there_is_no_worker(backends):
    with celery_bench(backends, 3, worker_wait_seconds=1) as bench:
        assert "No worker of this version" in bench.submit(bench.brief()).ending().failure.message


def test_a_job_whose_store_stays_away_is_retried_more_often_than_a_crash_but_not_for_ever(
    backends, artifacts
):
    away = {"s3_url": f"http://127.0.0.1:{free_port()}/keystate", "patience_seconds": 0}
    with celery_bench(backends, 5, "cpu", **away) as bench:
        outcomes = SimpleQueue()
        with (changed := Condition()):
            dispatcher = Dispatcher(Ledger(artifacts.store), bench.queue, changed)
            dispatcher.want(Order(job=bench.brief(), queue="cpu", run="a-run"), "a-run", outcomes.put)
        assert "interrupted 20 times (The store at" in outcomes.get(timeout=120).message
        assert len(bench.workers[0].lines("Job started")) == 20


def test_there_is_one_orchestrator_at_a_time(backends):
    with celery_bench(backends, 4) as bench:
        settings = backends.read_settings(**bench.settings)
        with (
            closing(CeleryQueue(settings)) as second,
            pytest.raises(Unavailable, match="Another orchestrator"),
        ):
            second.lead()
        # As when the first has been cut off for longer than a lease.
        with Redis.from_url(redis_url(settings)) as redis:
            redis.set("keystate:orchestrator", "another")
        wait_until(lambda: bench.queue.deposed)
