import os
import shutil
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.deploy.control_plane import ControlPlane
from tests.programs import lacking, program

PIP_VARIABLES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST")
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    with closing(ControlPlane(tmp_path_factory.mktemp("kubernetes"))) as plane:
        plane.start()
        yield plane


def _debian_base(variables):
    """In place of the Python image, for a machine that may reach no registry."""

    def run(*command):
        result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-2000:] + result.stderr
        return result.stdout.strip()

    container = run("buildah", "from", "scratch")
    root = run("buildah", "mount", container)
    run("debootstrap", "--variant=minbase", "--include=python3-venv,ca-certificates", "bookworm", root)
    # So that pip reaches its index as it does outside.
    shutil.copy(CERTIFICATES, root + CERTIFICATES)
    pip = {"PIP_CERT": CERTIFICATES} | {
        name: os.environ[name] for name in PIP_VARIABLES if name in os.environ
    }
    search_path = "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin"
    run(
        "buildah", "config", search_path, *(f"--env={name}={value}" for name, value in pip.items()), container
    )
    run("buildah", "commit", "--rm", container, "localhost/base")


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """The variables that make `make` build images here."""
    if shutil.which("docker") and not subprocess.run(["docker", "info"], capture_output=True).returncode:
        yield SimpleNamespace(name="docker", variables={"ENGINE": "docker"})
        return
    program("buildah"), program("debootstrap")
    if os.geteuid():
        lacking("building an image needs a Docker engine, or root for debootstrap")
    folder = tmp_path_factory.mktemp("images")
    # With no driver named, it takes overlay where that works, and otherwise copies.
    (folder / "storage.conf").write_text(
        f'[storage]\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
    )
    (folder / "registries.conf").write_text('[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n')
    variables = {
        "ENGINE": "buildah",
        "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
        "BUILD_OPTIONS": "--layers --pull-never --build-arg=BASE=localhost/base",
        "BUILDAH_ISOLATION": "chroot",
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
    }
    _debian_base(variables)
    yield SimpleNamespace(name="buildah", variables=variables)
    for everything in (["rm", "--all"], ["rmi", "--all", "--force"]):
        subprocess.run(["buildah", *everything], env=os.environ | variables, capture_output=True)
