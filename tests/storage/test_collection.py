"""The collector on both stores, and writers that come at every moment of it."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pytest

from keystate.errors import NotFound, NotPossible, Unavailable
from keystate.specs.jobs import JobResult, ScoreSteps, canonical_json, digest_of
from keystate.specs.requests import RecordDemo, RunRequest
from keystate.specs.results import PreferencesInfo
from keystate.specs.runs import Run
from keystate.storage.artifacts import Artifacts, key_for
from keystate.storage.collection import collect
from keystate.storage.folder import FolderStore
from keystate.storage.names import Names
from keystate_services.orchestrator.ledger import Entry, Ledger, new_run_id
from keystate_services.orchestrator.upkeep import Upkeep

JOB = ScoreSteps().job({}).key


def make(store, value, refers_to="", pairs=1):
    info = PreferencesInfo(
        dataset=refers_to, pairs=pairs, ties=0, labels=1, segments=2, longest_segment=1, synthetic=True
    )
    with Artifacts(store).draft() as draft:
        draft.add_array("values", np.full(100, value))
        return draft.commit(info)


def names(store):
    return Names(Artifacts(store), PreferencesInfo)


def whole(store, digest):
    """In the store itself, whatever a cache holds."""
    if not (data := store.read(key_for("manifests", digest))):
        return False
    manifest = json.loads(data)
    inner = manifest["info"]["dataset"]
    blobs = all(store.exists(key_for("blobs", blob)) for blob in manifest["blobs"].values())
    return blobs and (not inner or whole(store, inner))


def collect_now(store, keep_seconds=0, **options):
    time.sleep(0.02)
    return collect(store, Upkeep(store, Ledger(store)), keep_seconds=keep_seconds, **options)


def test_only_what_nothing_refers_to_goes(store):
    inner, unused = make(store, 1), make(store, 2)
    outer, sharing = make(store, 3, refers_to=inner), make(store, 1, pairs=2)
    names(store).set("kept", outer)
    Ledger(store).commit(JOB, JobResult(artifact=unused, started=0, finished=1))
    everything = sum(
        stat.size for folder in ("blobs", "manifests") for stat in store.listing(folder).values()
    )

    recent, planned = collect_now(store, keep_seconds=600), collect_now(store, dry_run=True)
    assert (recent.freed_bytes, recent.recent_bytes) == (0, planned.freed_bytes)
    assert whole(store, unused)

    done = collect_now(store)
    assert done == planned.model_copy(update={"dry_run": False})
    assert (done.artifacts, done.freed_bytes + done.needed_bytes) == (2, everything)
    assert [whole(store, each) for each in (outer, unused, sharing)] == [True, False, False]
    assert (Ledger(store).result(JOB), len(store.listing("blobs")), store.listing("holds")) == (None, 2, {})

    names(store).delete("kept")
    assert (
        collect_now(store).needed_bytes == len(store.listing("blobs")) == len(store.listing("manifests")) == 0
    )


def test_all_that_was_made_since_an_unfinished_run_began_stays(store):
    before, now, request = make(store, 1), datetime.now(UTC), RunRequest.of(RecordDemo(name="a"))
    run = Run(id=new_run_id(now), kind=request.kind, request=request, detached=True, created=now, jobs=1)
    time.sleep(0.02)
    Ledger(store).save(Entry(run=run, resolved=request))
    since = make(store, 2)
    collect_now(store)
    assert (whole(store, before), whole(store, since)) == (False, True)


def test_nothing_is_collected_beside_data_of_a_later_release(artifacts):
    store, unused = artifacts.store, make(artifacts.store, 1)
    store.write(key_for("manifests", digest_of(later := canonical_json({"format": 2}))), later)
    store.write("names/new-kind/61", canonical_json({"format": 1, "digest": digest_of(later)}))
    with pytest.raises(NotPossible, match="Upgrade keystate"):
        collect_now(store)
    assert whole(store, unused)


class Interrupted:
    """A real store, with `action` done just before its call of this `number`."""

    def __init__(self, store, number, action):
        self._store, self._calls, self._number, self._action = store, count(), number, action

    def __getattr__(self, name):
        if next(self._calls) == self._number:
            self._action()
        return getattr(self._store, name)


def stores_with_unused_data(folder):
    for number in count():
        store = FolderStore(folder / str(number), folder / "scratch")
        outer = make(store, 2, refers_to=make(store, 1))
        Ledger(store).commit(JOB, JobResult(artifact=outer, started=0, finished=1))
        for file in (folder / str(number) / "holds").iterdir():
            os.utime(file, (0, 0))
        yield number, store, outer


def reuse(store, outer):
    return next((result.artifact for result in Ledger(store).reusable([JOB], ()).values()), None)


@pytest.mark.parametrize(
    "rely",
    [
        lambda store, outer: names(store).set("late", outer).digest,
        lambda store, outer: make(store, 1, pairs=7),
        reuse,
    ],
    ids=["a name", "a job that shares a blob", "a reused result"],
)
def test_whoever_comes_to_rely_on_unused_data_keeps_it_whole_or_is_told_no(tmp_path, rely):
    rescued = 0
    with ThreadPoolExecutor(1) as pool:
        for number, store, outer in stores_with_unused_data(tmp_path):
            started = []

            def come(store=store, outer=outer, started=started):
                started.append(pool.submit(rely, store, outer))
                wait(started, timeout=0.1)

            collect_now(Interrupted(store, number, come), keep_seconds=60)
            if not started:
                break
            with suppress(Unavailable, NotFound):
                if digest := started[0].result():
                    assert whole(store, digest), number
                    rescued += 1
    assert number > 10
    assert rescued > 3


def test_a_collection_that_is_cut_off_leaves_nothing_that_refers_to_what_is_gone(tmp_path):
    def die():
        raise SystemExit

    for number, store, _ in stores_with_unused_data(tmp_path):
        try:
            collect_now(Interrupted(store, number, die))
            break
        except SystemExit:
            results = [result.artifact for result in [Ledger(store).result(JOB)] if result]
            left = [f"sha256:{key}" for key in store.listing("manifests")]
            assert all(whole(store, digest) for digest in [*results, *left]), number
    assert number > 10
