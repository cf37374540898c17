"""The labelling page's process, and a person at it: through a real browser, or through its JSON."""

import json
import shutil
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import sync_playwright

from tests.programs import lacking
from tests.support import KEYSTATE, environment

IS_PLAYING = """(view) => {
    const videos = [...document.querySelectorAll(`#${view} video`)];
    return videos.length > 0 && videos.every((video) => !video.paused && video.currentTime > 0);
}"""
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Page:
    def __init__(self, home, *arguments, **settings):
        self._command = [KEYSTATE, "label", *map(str, arguments), "--json"]
        self._environment = environment(home, **settings)
        self.start()

    def start(self):
        self.process = psutil.Popen(
            self._command, env=self._environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        printed = json.loads(self.process.stdout.readline())
        assert "url" in printed, printed
        self.url, link = printed["url"], urlsplit(printed["url"])
        self.origin, self.secret = f"http://127.0.0.1:{link.port}", link.fragment

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with suppress(psutil.NoSuchProcess):
            self.process.terminate()
        _, errors = self.process.communicate(timeout=60)
        assert exception[0] or (self.process.returncode, errors) == (0, b"")

    def request(self, path, body=None, **headers):
        """The status and the bytes of the reply."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        request = urllib.request.Request(
            self.origin + path, data, {"Authorization": f"Bearer {self.secret}"} | named
        )
        try:
            with _OPENER.open(request, timeout=150) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def call(self, route, body=None):
        status, data = self.request(f"/api/{route}", body)
        assert status == 200, data
        return json.loads(data)


@contextmanager
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("google-chrome")
        or lacking("`make programs` installs Chromium")
    )
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as launched:
        yield launched


def playing(window, view="pairs"):
    window.wait_for_function(IS_PLAYING, arg=view)


def window_of(launched, url, name, **options):
    """A window in which the first pair is playing. Its `faults` collect what its scripts raise."""
    window = launched.new_context(**{"viewport": {"width": 1280, "height": 720}} | options).new_page()
    window.set_default_timeout(120_000)
    window.faults = []
    window.on("pageerror", lambda error: window.faults.append(error))
    window.on("dialog", lambda dialog: dialog.accept())
    window.goto(url)
    window.get_by_label("Your name").fill(name)
    window.keyboard.press("Enter")
    playing(window)
    return window
