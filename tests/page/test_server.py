"""The page's server: whom it answers, what it refuses, and what outlives it."""

import http.client
import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from keystate import Client
from keystate.core.segments import Segments
from keystate_services.page.findings import Scored
from tests.page.pages import Page
from tests.programs import free_port
from tests.support import planted_columns, processes_of, run_keystate, wait_until

ASKING = {"annotator": "one"}


@pytest.fixture(scope="module")
def page(home, planted):
    with Page(home, "planted", "--name", "guarded", "--length", 10, "--model", "planted") as page:
        yield page


@pytest.mark.parametrize("route", ["survey", "clip", "report", "episode", "questions", "answers", "model"])
def test_every_route_needs_the_links_secret(page, route):
    for header in ("", "Bearer wrong", "Bearer é"):
        for body in (None, ASKING):
            assert page.request(f"/api/{route}", body, Authorization=header)[0] == 401


def test_other_sites_are_refused_even_with_the_secret(page):
    for headers in (
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert page.request("/api/questions", ASKING, **headers)[0] == 403
    assert page.request("/api/questions", ASKING, Origin=page.origin)[0] == 200
    assert page.request("/static/../server.py")[0] in (403, 404)


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("answers", b"\xff{", 400, "Send a JSON object"),
        ("answers", b"[" * 100_000, 400, "Send a JSON object"),
        ("answers", ASKING, 400, "question is required"),
        ("questions", {"annotator": "\ud800"}, 400, "annotator cannot be"),
        ("questions", ASKING | {"count": 101}, 400, "count cannot be 101"),
        ("questions", ASKING | {"survey": "another"}, 404, "another survey"),
        ("clip?episode=0&start=99&length=2", None, 400, "outside episode 0"),
        ("clip?episode=x", None, 400, "episode cannot be 'x'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests(page, path, body, status, message):
    found, data = page.request(f"/api/{path}", body)
    assert found == status
    assert message in json.loads(data)["error"]["message"]


def test_broken_requests_print_nothing(page):
    """The fixture checks the page's output at its end."""
    cut_off = (
        f"POST /api/answers HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {page.secret}\r\nContent-Length: 9"
    )
    for data in (b"\x16\x03\x01\r\n\r\n", f"{cut_off}\r\n\r\n{{".encode()):
        with socket.create_connection(("127.0.0.1", int(page.origin.rpartition(":")[2]))) as connection:
            connection.sendall(data)
    assert page.request("/api/answers", b" " * 2**19)[0] == 413


def test_a_long_episode_comes_in_parts():
    weight = np.zeros(4510)
    weight[[3, 4400]] = 1, -2
    part = Scored(None, None, weight, Segments(np.array([0, 10]), np.array([10, 4500]))).episode(1, 4000)
    assert (part["clip"], part["steps"]) == ({"episode": 1, "start": 4000, "length": 500}, 4500)
    assert part["moments"][0] == {"episode": 1, "step": 4390, "weight": part["weights"][390]}


def test_questions_give_nothing_away_and_results_are_the_models_own_scores(page, client):
    page.call("model", {})
    assert wait_until(lambda: page.call("report")["model"])["digest"] == client.model("planted").digest
    pairs, moments = (
        page.call("questions", ASKING | {"topic": topic, "count": 16})["questions"]
        for topic in ("pairs", "moments")
    )
    assert {tuple(each) for each in pairs} == {("clips", "revision")}
    assert {(*each, each["scores"]) for each in moments} == {
        ("clips", "step", "scores", "revision", moments[0]["scores"])
    }
    reply = page.call("answers", ASKING | {"question": moments[0], "choice": "yes"})
    assert set(reply) == {"annotator", "question", "choice", "note", "time"}
    episode, weights = (
        page.call("episode?episode=3&start=0"),
        client.score_dataset("planted", "planted").weight[300:400],
    )
    assert episode["weights"] == weights.tolist()
    assert episode["moments"][0]["step"] == abs(weights).argmax()
    assert page.request("/api/episode?episode=40&start=0")[0] == 400


def test_beyond_loopback_it_needs_the_token(home, planted):
    arguments = ("planted", "--name", "guarded", "--host", "0.0.0.0", "--port", 0)
    assert "Set KEYSTATE_TOKEN" in run_keystate(home, "label", *arguments).stderr
    with Client(home=home) as client, Page(home, *arguments, token="sesame") as page:
        assert "sesame" not in page.url
        for secret, status in [
            ("", 401),
            (client.surveys.open("planted", name="guarded").key, 401),
            ("sesame", 200),
        ]:
            assert page.request("/api/survey", Authorization=f"Bearer {secret}")[0] == status


def test_a_page_that_cannot_start_says_why_and_leaves_no_survey(client, home, planted):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            (("--port", taken.getsockname()[1]), "it is in use"),
            (("--length", 101), "no two segments of 101 steps"),
            (("--model", "nothing"), "Unknown model name"),
        ]:
            result = run_keystate(home, "label", "planted", "--name", "unstarted", *arguments)
            assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
            assert message in result.stderr
    assert "unstarted" not in {each.name for each in client.list_preferences()}


def test_no_answer_is_lost_or_doubled_when_the_servers_are_killed(own_home):
    """Ten people give 1,000 answers. The page, the services, and then both, are killed among them."""
    with Client(home=own_home) as client:
        client.import_dataset(planted_columns(), name="data")
    acknowledged, repeated = [], []

    def until_answered(route, body):
        def attempt():
            with suppress(OSError, http.client.HTTPException):
                status, data = page.request(f"/api/{route}", body)
                assert status in (200, 503), data
                if status == 200:
                    return json.loads(data)
            repeated.append(route)
            return time.sleep(0.1)

        return wait_until(attempt)

    def label(person):
        rng = random.Random(person)
        for _ in range(10):
            for question in until_answered("questions", {"annotator": person, "count": 10})["questions"]:
                answer = {
                    "annotator": person,
                    "question": question,
                    "choice": rng.choice(["left", "right", "tie"]),
                }
                acknowledged.append(until_answered("answers", answer))
                assert acknowledged[-1].items() >= answer.items()

    with Page(own_home, "data", "--name", "people", "--length", 10, "--port", free_port()) as page:
        with ThreadPoolExecutor(10) as threads:
            people = [threads.submit(label, f"person {number}") for number in range(10)]
            for count, victims in [(200, "page"), (450, "services"), (700, "page services")]:
                wait_until(
                    lambda count=count: len(acknowledged) >= count or all(each.done() for each in people)
                )
                if "services" in victims:
                    for process in processes_of(own_home, "server"):
                        process.kill()
                if "page" in victims:
                    page.kill()
                    page.start()
            for person in people:
                person.result()
        assert "answers" in repeated
    with Client(home=own_home) as client:
        stored = [
            each.model_dump(mode="json", exclude_none=True) for each in client.surveys.answers("people")
        ]
        assert client.preferences("people").labels == len(acknowledged) == 1000
    assert sorted(map(json.dumps, stored)) == sorted(map(json.dumps, acknowledged))
    assert len(list((own_home / "store/answers").glob("*/*"))) == 1000
