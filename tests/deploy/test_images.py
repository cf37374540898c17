"""The Dockerfile, built by `make images`."""

import json
import os
import subprocess
import tarfile
import uuid
from contextlib import contextmanager

import pytest

from keystate import Client
from keystate_services.cluster.probe import is_serving
from tests.cluster.parts import SECRETS
from tests.deploy.control_plane import make
from tests.programs import PATH, Process, answers, fetch, free_port, program
from tests.support import wait_until


@pytest.fixture(scope="module")
def image(engine):
    result = make("images", IMAGES="service", TAG="test", REGISTRY="", **engine.variables)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout.split()[-1]


@contextmanager
def container(engine, image):
    """A function that gives the command to run something in the image, on this machine's network."""
    name = f"keystate-test-{uuid.uuid4().hex}"

    def call(*arguments):
        subprocess.run([engine.name, *arguments], env=os.environ | engine.variables, capture_output=True)

    def command(variables, entry, *arguments):
        options = [f"--env={key}={value}" for key, value in variables.items()]
        if engine.name == "docker":
            own = ["--rm", f"--name={name}", "--network=host", f"--entrypoint={entry}"]
            return ["docker", "run", *own, *options, image, *arguments]
        return ["buildah", "run", *options, name, "--", entry, *arguments]

    if engine.name == "buildah":
        call("from", "--pull-never", f"--name={name}", image)
    yield command
    call("rm", *["--force"] * (engine.name == "docker"), name)


def test_the_service_image_is_slim_and_its_services_answer_their_health_checks(
    engine, image, backends, tmp_path
):
    settings = backends.settings | {
        "address": "127.0.0.1:1",
        "redis_url": backends.settings["redis_url"][:-1] + "9",
    }
    variables = {f"KEYSTATE_{name.upper()}": value for name, value in settings.items()}
    with container(engine, image) as command:
        facts = (
            "import importlib.util, os; from keystate_services.page.server import STATIC; "
            "print(os.getuid(), importlib.util.find_spec('torch'), (STATIC / 'main.js').exists())"
        )
        printed = subprocess.check_output(
            command({}, "python", "-c", facts), env=os.environ | engine.variables
        )
        assert printed.split() == [b"10001", b"None", b"True"]
        for name, ask in [
            ("preferences", Client.list_datasets),
            ("training", Client.list_models),
            ("orchestrator", lambda client: client.runs.list()),
        ]:
            address = f"127.0.0.1:{free_port()}"
            start = command(variables, "keystate", "cluster", "service", name, "--address", address)
            service = Process(tmp_path / name, start, engine.variables, lambda at=address: is_serving(at))
            try:
                service.wait_ready()
                with Client(address, token=SECRETS["token"]) as client:
                    assert list(ask(client)) == []
            finally:
                service.stop()
            wait_until(lambda at=address: not is_serving(at))


def deployed_image(kubernetes, engine, folder, namespace, **variables):
    """With a worker image of the user's own, so that only the slim one is built."""
    (folder / "values.json").write_text(json.dumps({"images": {"cpu": "registry.example.org/own:1"}}))
    result = kubernetes.deploy(
        namespace, BUILD=1, VALUES=folder / "values.json", **engine.variables | variables
    )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    assert result.stdout.count("Building ") == 1
    field = "--output=jsonpath={.spec.template.spec.containers[0].image}"
    return kubernetes.kubectl("get", "deployment/keystate-training", "--namespace", namespace, field)


def test_deploy_pushes_the_image_that_the_pods_ask_for(kubernetes, engine, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [program("crane"), "registry", "serve", "--address", address]
    registry = Process(tmp_path / "log", command, ready=lambda: answers(f"http://{address}/v2/")).wait_ready()
    try:
        used = deployed_image(kubernetes, engine, tmp_path, "pushed", REGISTRY=f"{address}/lab")
        (tag,) = json.loads(fetch(f"http://{address}/v2/lab/keystate-service/tags/list"))["tags"]
        assert used == f"{address}/lab/keystate-service:{tag}"
    finally:
        registry.kill()


def test_deploy_hands_kind_an_archive_of_the_image_that_the_pods_ask_for(kubernetes, engine, tmp_path):
    # kind itself needs a container engine with privileges, so this only keeps what it would be given.
    (tmp_path / "kind").write_text(
        f'#!/bin/sh\necho "$1 $2 $3" > {tmp_path}/given; cp "$4" {tmp_path}/image.tar\n'
    )
    (tmp_path / "kind").chmod(0o755)
    used = deployed_image(
        kubernetes, engine, tmp_path, "loaded", CONTEXT="kind-test", PATH=f"{tmp_path}:{PATH}"
    )
    assert (tmp_path / "given").read_text() == "load image-archive --name=test\n"
    with tarfile.open(tmp_path / "image.tar") as archive:
        assert json.load(archive.extractfile("manifest.json"))[0]["RepoTags"] == [used]
    (tmp_path / "image.tar").unlink()
