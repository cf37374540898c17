"""Separate services and two Celery workers behind the chart's proxy, with TLS."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from urllib.error import HTTPError
from urllib.parse import urlencode

import grpc
import numpy as np
import pytest

from keystate import Client
from keystate.errors import Unauthenticated, Unavailable
from keystate.specs.requests import Train
from keystate.storage.folder import FolderStore
from keystate.v1.preferences_pb2 import UploadChunk
from keystate.v1.preferences_pb2_grpc import PreferencesStub
from keystate_services.cluster.probe import is_serving
from tests.cluster.parts import SECRETS, SERVICES, Cluster, metric
from tests.page.pages import Page
from tests.programs import certificate, fetch, program
from tests.protocol import METHODS, status_of_empty_call
from tests.support import planted_columns, run_keystate, wait_until, write_hdf5

AUTHORISED = [("authorization", f"Bearer {SECRETS['token']}")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Cluster(folder := tmp_path_factory.mktemp("cluster"), tls=True)) as cluster:
        with cluster.wait_ready().client() as client:
            client.import_dataset(write_hdf5(folder / "a.hdf5", **planted_columns()), name="small")
            client.generate_preferences("small", name="small", length=10, queries=300)
            client.train("small", name="small", method="bt", members=1, decay=0, steps=5)
        yield cluster
        assert not cluster.lines("Traceback")


def test_the_demo_gives_what_it_gives_on_one_machine(cluster, demo, tmp_path):
    connection = {"address": cluster.address, "token": SECRETS["token"], "ca_file": cluster.ca_file}
    result = run_keystate(tmp_path / "unused", "demo", "--json", cwd=tmp_path, **connection)
    assert result.returncode == 0, result.stderr
    (expected, folder), found = demo, json.loads(result.stdout)
    assert found | {"report": ""} == expected | {"report": ""}
    for name in ("index.html", "returns.json"):
        assert (tmp_path / "keystate-demo" / name).read_bytes() == (
            folder / "keystate-demo" / name
        ).read_bytes()
    assert all(worker.lines("Job finished", kind="ClonePolicies") for worker in cluster.workers)


def test_exports_come_back_through_the_proxy_and_import_again(cluster, tmp_path):
    with cluster.client() as client:
        client.export_dataset("small", tmp_path / "out-v0", model="small")
        assert client.import_dataset(tmp_path / "out-v0", name="again").steps == 4000
        labels = client.export_preferences("small", tmp_path / "a.csv")
        assert (
            client.import_preferences(tmp_path / "a.csv", dataset="again", name="again").ties == labels.ties
        )
        model = client.export_model("small", tmp_path / "model")
        assert client.import_model(tmp_path / "model", name="again").digest == model.digest


def test_the_labelling_page_works_against_the_cluster(cluster, tmp_path):
    connection = {"address": cluster.address, "token": SECRETS["token"], "ca_file": cluster.ca_file}
    with Page(tmp_path / "unused", "small", "--name", "people", "--length", 10, **connection) as page:
        for question in page.call("questions", {"annotator": "one", "count": 20})["questions"]:
            page.call("answers", {"annotator": "one", "question": question, "choice": "left"})
        assert page.request(f"/api/clip?{urlencode(question['clips'][0])}")[1][4:8] == b"ftyp"
        wait_until(lambda: page.call("report")["curve"])
    assert not (tmp_path / "unused").exists()
    with cluster.client() as client:
        model = client.train("people", name="people", method="bt", members=1, decay=0, steps=5)
        assert client.preferences(model.preferences).labels == 20


@pytest.mark.parametrize("name", SERVICES)
def test_every_call_of_every_service_needs_the_token(cluster, name):
    service, trusted = cluster.services[name], grpc.ssl_channel_credentials(cluster.ca_file.read_bytes())
    served_here = {name, "grpcinferenceservice"} if name == "scoring" else {name}
    methods = [method for method in METHODS if method.containing_service.name.lower() in served_here]
    assert methods
    for channel in (
        grpc.insecure_channel(service.address),
        grpc.secure_channel(cluster.address[8:], trusted),
    ):
        with channel:
            for method in methods:
                for metadata in ([], [("authorization", "Bearer wrong")], AUTHORISED):
                    status = status_of_empty_call(channel, method, metadata=metadata).name
                    allowed = (
                        {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}
                        if metadata is AUTHORISED
                        else {"UNAUTHENTICATED"}
                    )
                    assert status in allowed, method.name
    for token in (None, "wrong"):
        with pytest.raises(HTTPError, match="401"):
            fetch(service.metrics_url, token)
    assert metric(service, "keystate_calls_total", code="UNAUTHENTICATED") >= 4 * len(methods)
    assert is_serving(service.address, f"keystate.v1.{name.capitalize()}")


def test_grpcurl_finds_every_service_through_the_proxy(cluster):
    def grpcurl(*arguments, token=SECRETS["token"]):
        options = [
            "-cacert",
            cluster.ca_file,
            "-H",
            f"authorization: Bearer {token}",
            "-d",
            '{"name": "small"}',
        ]
        command = [program("grpcurl"), *options, cluster.address[8:], *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert {method.containing_service.full_name for method in METHODS} < set(grpcurl("list").stdout.split())
    assert json.loads(grpcurl("inference.GRPCInferenceService/ModelReady").stdout) == {"ready": True}
    assert "token is missing or wrong" in grpcurl("list", token="wrong").stderr


def test_a_client_says_what_is_wrong_with_its_connection(cluster, tmp_path):
    other, _ = certificate(tmp_path)
    for client, kind, message in [
        (cluster.client(token="wrong"), Unauthenticated, "KEYSTATE_TOKEN"),
        (cluster.client(ca_file=other), Unavailable, "KEYSTATE_CA_FILE"),
        (cluster.client(ca_file=None), Unavailable, "KEYSTATE_CA_FILE"),
        (Client(cluster.address[8:]), Unavailable, "https:// for TLS"),
    ]:
        with client, pytest.raises(kind, match=message):
            client.dataset("small")


def test_a_copy_of_the_bucket_is_a_home(cluster, own_home):
    bucket, copy = cluster.store(), FolderStore(own_home / "store", own_home)
    for folder in ("names", "runs", "unfinished", "results", "manifests", "blobs"):
        for key in bucket.listing(folder):
            copy.write(f"{folder}/{key}", bucket.read(f"{folder}/{key}"))
    with cluster.client() as remote, Client(home=own_home) as local:
        assert list(local.runs.list()) == list(remote.runs.list())
        assert local.top_states("small", "small") == remote.top_states("small", "small")


def test_redis_and_minio_demand_their_passwords(cluster):
    assert "NOAUTH" in cluster.ask_redis_without_password()
    with pytest.raises(HTTPError, match="403"):
        fetch(cluster.settings["s3_url"])


def test_one_connections_calls_are_spread_over_replicas_and_none_fails_when_one_dies(cluster):
    first, second = cluster.services["scoring"], cluster.start_service("scoring").wait_ready()
    with cluster.client() as client:
        expected = client.score("small", np.ones((3, 4))).reward

        def score(times):
            for _ in range(times):
                np.testing.assert_array_equal(client.score("small", np.ones((3, 4))).reward, expected)

        def served():
            return np.array(
                [metric(each, "keystate_calls_total", method="Score") for each in (first, second)]
            )

        wait_until(lambda: score(1) or served()[1])
        before = served()
        score(20)
        assert min(served() - before) >= 5
        second.kill()
        score(10)
    cluster.names.hosts["scoring"].remove(second.host)


def test_a_service_finishes_its_calls_after_sigterm_and_takes_no_more(cluster):
    service, stopping = cluster.services["preferences"], Event()

    def chunks():
        yield UploadChunk(path="a", data=b"before")
        stopping.wait(120)
        yield UploadChunk(path="a", data=b"after", last=True)

    with grpc.insecure_channel(service.address) as channel:
        upload = PreferencesStub(channel).Upload.future(chunks(), metadata=AUTHORISED)
        wait_until(lambda: list(cluster.folder.glob("home/server/cache-*/scratch/tmp*/0")))
        service.child.terminate()
        wait_until(lambda: not is_serving(service.address))
        stopping.set()
        assert upload.result().files == 1
    assert service.child.wait(120) == 0
    with cluster.client() as client, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.dataset, "small")
        service.start()
        assert waiting.result().steps == 4000


def test_metrics_count_queued_and_running_jobs_and_logs_name_the_run(cluster):
    def count(name, **labels):
        return metric(cluster.services["orchestrator"], f"keystate_{name}", **labels)

    with cluster.client() as client:
        run = client.runs.submit(Train(preferences="small", name="never", method="paper", steps=10_000_000))
        wait_until(lambda: (count("jobs", state="running"), count("jobs", state="queued")) == (2, 2))
        # GPU workers could take the queued two, so an autoscaler would start some.
        assert (count("demand", queue="cpu"), count("demand", queue="gpu"), count("workers")) == (4, 2, 2)
        client.runs.cancel(run.id)
    wait_until(lambda: count("demand") == 0)
    assert {line["component"] for line in cluster.lines("", run=run.id)} == {"orchestrator", "cpu-worker"}


def test_a_run_whose_client_has_gone_is_noticed_through_the_proxy(cluster):
    def ended():
        return metric(cluster.services["orchestrator"], "keystate_calls_total", method="WatchRun")

    with cluster.client() as client:
        run, before = client.runs.submit(Train(preferences="small", name="never", steps=10_000_000)), ended()
        with closing(client.runs.watch(run.id)) as watching:
            next(watching)
        wait_until(lambda: ended() > before)
        client.runs.cancel(run.id)


@pytest.mark.parametrize(
    ("arguments", "changes", "message"),
    [
        (["training", "--address", "0.0.0.0:0"], {"token": ""}, "needs a token"),
        (["training", "--address", "127.0.0.1:0", "--metrics", "0.0.0.0:0"], {"token": ""}, "needs a token"),
        (["training"], {"s3_url": ""}, "KEYSTATE_S3_URL: Field required"),
        (["training"], {"s3_url": "http://user:hidden@127.0.0.1/bucket"}, "KEYSTATE_S3_URL"),
        (["training"], {"s3_secret_key": "hidden-key"}, "Check the KEYSTATE_S3_ settings"),
        (["orchestrator"], {"redis_url": "redis://:hidden@127.0.0.1"}, "as KEYSTATE_REDIS_PASSWORD"),
        (["orchestrator"], {"redis_password": "hidden"}, "Redis refuses the password"),
    ],
)
def test_a_service_refuses_unsafe_and_wrong_settings(cluster, tmp_path, arguments, changes, message):
    result = run_keystate(tmp_path, "cluster", "service", *arguments, **cluster.settings | changes)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert "hidden" not in result.stderr
