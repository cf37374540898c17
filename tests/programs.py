"""The real programs that the cluster's tests run, and their processes."""

import json
import os
import shutil
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.support import ROOT, wait_until

PATH = f"{ROOT / '.programs/bin'}{os.pathsep}{os.environ['PATH']}"


def lacking(reason):
    if os.environ.get("KEYSTATE_TEST_PROGRAMS") == "required":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    return shutil.which(name, path=PATH) or lacking(f"{name} is not installed: `make programs` installs it")


_given_ports = set()


def free_port():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            if (port := server.getsockname()[1]) not in _given_ports:
                _given_ports.add(port)
                return port


def fetch(url, token=None):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
        return reply.read().decode()


def answers(url):
    with suppress(OSError):
        return fetch(url) is not None
    return False


def certificate(folder, name="tls"):
    """A self-signed certificate for localhost, and its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    options = (
        "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    command = [program("openssl"), *options.split(), "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


class Process:
    """A program that can be stopped and started again. Its output collects in `log`."""

    def __init__(self, log, command, variables=None, ready=lambda: True, cwd=None):
        self.log, self._ready, self._cwd = log, ready, cwd or log.parent
        self._command = [str(word) for word in command]
        self._environment = {**os.environ, "PATH": PATH} | {k: str(v) for k, v in (variables or {}).items()}
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self._command,
                env=self._environment,
                cwd=self._cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def wait_ready(self):
        wait_until(lambda: self._ready() or self.child.poll() is not None)
        assert self.child.poll() is None, self.log.read_text()[-3000:]
        return self

    def kill(self):
        self.child.kill()
        self.child.wait()

    def stop(self):
        self.child.terminate()
        return self.child.wait(120)

    def lines(self, message="", **fields):
        """The JSON lines of its log that hold `message` and have these fields."""
        whole = self.log.read_text().rpartition("\n")[0].splitlines()
        lines = [json.loads(line) for line in whole if line.startswith("{")]
        return [line for line in lines if message in line["message"] and fields.items() <= line.items()]
