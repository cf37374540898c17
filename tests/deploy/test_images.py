"""The Dockerfile, built by `make images`."""

import os
import subprocess
import uuid
from contextlib import contextmanager

import pytest

from keystate import Client
from keystate_services.cluster.probe import is_serving
from tests.cluster.parts import SECRETS
from tests.deploy.control_plane import make
from tests.programs import Process, free_port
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

    def command(variables, program, *arguments):
        options = [f"--env={key}={value}" for key, value in variables.items()]
        if engine.name == "docker":
            own = ["--rm", f"--name={name}", "--network=host", f"--entrypoint={program}"]
            return ["docker", "run", *own, *options, image, *arguments]
        return ["buildah", "run", *options, name, "--", program, *arguments]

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
        facts = "import importlib.util, os; print(os.getuid(), importlib.util.find_spec('torch'))"
        printed = subprocess.check_output(
            command({}, "python", "-c", facts), env=os.environ | engine.variables
        )
        assert printed.split() == [b"10001", b"None"]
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
