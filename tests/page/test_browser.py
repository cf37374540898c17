"""The page in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.pages import Page, browser, playing, window_of
from tests.programs import free_port

MARKUP = '<img src=x onerror="document.title=1"><b>&amp;'
TIMES = "[...document.querySelectorAll('#pairs video')].map((video) => video.currentTime)"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def chromium():
    with browser() as launched:
        yield launched


def press(window, *keys, view="pairs"):
    for key in keys:
        playing(window, view)
        window.keyboard.press(key)


def saved(window):
    expect(window.locator("#saved")).to_have_text("All saved")


def test_two_people_label_through_a_reload_and_a_restart_and_their_labels_train(
    client, home, hopper, chromium
):
    def choices(person):
        return [each.choice for each in client.surveys.answers("browsed") if each.annotator == person]

    with Page(home, "hopper", "--name", "browsed", "--length", 20) as page:
        requests = []
        one, two = (window_of(chromium, page.url, name) for name in ("one", MARKUP))
        one.on("request", lambda request: requests.append(request.url))
        press(one, "ArrowLeft", "ArrowRight", "ArrowDown", "s", "ArrowLeft")
        two.get_by_label("Note").first.fill(f"s{MARKUP}")
        two.get_by_label("Note").first.press("Enter")
        press(two, "ArrowRight")
        saved(one)
        undone = list(client.surveys.answers("browsed"))
        press(one, "u", "ArrowRight")
        saved(one)
        assert choices("one") == ["left", "right", "tie", "skip", "right"]
        last = [
            [each for each in answers if each.annotator == "one"][-1]
            for answers in (undone, client.surveys.answers("browsed"))
        ]
        assert last[0].question.clips == last[1].question.clips

        one.reload()
        expect(one.locator("#pairs .count")).to_have_text("5 answered")
        press(one, "u", "u", "ArrowLeft", "ArrowLeft")
        playing(one)
        saved(one)
        assert choices("one") == ["left", "right", "tie", "left", "left"]

        playing(two)
        url = page.url
        page.kill()
        for window in (one, two):
            window.keyboard.press("ArrowRight")
            expect(window.locator("#trouble")).to_contain_text("does not answer")
            expect(window.locator("#saved")).to_have_text("Saving 1…")
        two.goto("about:blank")
        page.start()
        assert page.url == url
        two.goto(url)
        for _ in range(4):
            press(one, "ArrowLeft", "ArrowRight")
            press(two, "ArrowLeft")
        for window in (one, two):
            saved(window)
            expect(window.locator("#trouble")).to_be_hidden()
        assert (len(choices("one")), choices(MARKUP)) == (14, ["right"] * 2 + ["left"] * 4)

        two.get_by_role("button", name="Blind check").click()
        press(two, "y", "n", "y", "u", "n", view="moments")
        saved(two)
        assert choices(MARKUP)[6:] == ["yes", "no", "no"]

        one.get_by_role("button", name="Results").click()
        expect(one.locator("#summary")).to_contain_text("20 labels on")
        expect(one.locator("#people td").nth(4)).to_have_text(MARKUP)
        expect(one.locator("#notes")).to_contain_text(f"s{MARKUP}")
        expect(one.locator("#checks")).to_contain_text(re.compile("judged critical|Too few moments"))
        expect(one.locator("#curve circle").first).to_be_visible()
        expect(one.locator("#results video")).to_be_visible()
        moment = client.top_states("browsed/live", "hopper", 2)[1]
        one.get_by_role("button", name=f"Episode {moment.episode}, step {moment.step}", exact=True).click()
        expect(one.locator("#episode")).to_have_value(str(moment.episode))
        expect(one.locator("#results output")).to_contain_text(f"{moment.step} / ")
        assert one.locator("img, b").count() == two.locator("img, b").count() == 0
        assert all(each.removeprefix("blob:").startswith(page.origin) for each in requests)
        assert one.faults == two.faults == []
        for window in (one, two):
            window.close()
    model = client.train("browsed", name="browsed", steps=20, lambda1=0, lambda2=0, decay=0.6)
    assert client.preferences(model.preferences).labels == 20


def test_the_clips_move_together_and_fit_a_phone(client, home, planted, chromium):
    port = free_port()
    with Page(home, "planted", "--name", "phoned", "--length", 40, "--port", port, label_token="open-sesame"):
        window = chromium.new_page(viewport={"width": 360, "height": 640})
        window.goto(f"http://127.0.0.1:{port}/")
        for token in ("wrong é", "open-sesame"):
            window.get_by_label("Token").fill(token)
            window.keyboard.press("Enter")
            expect(window.locator("#trouble")).to_be_visible(visible=token != "open-sesame")
        window.get_by_label("Your name").fill("x" * 100)
        window.keyboard.press("Enter")
        playing(window)
        window.locator("#pairs [type=range]").fill("30")
        window.keyboard.press(",")
        assert window.evaluate(TIMES) == pytest.approx([29.5 / 20] * 2)
        expect(window.locator("#pairs output")).to_have_text("30 / 40")
        window.keyboard.press("+")
        assert window.evaluate(
            "[...document.querySelectorAll('#pairs video')].map((each) => each.playbackRate)"
        ) == [2, 2]
        window.keyboard.press(" ")
        window.wait_for_function(f"() => {TIMES}.every((time) => time < 1)")

        assert window.evaluate("document.documentElement.scrollWidth") == 360
        expect(window.get_by_role("button", name="Right")).to_be_in_viewport(ratio=1)
        # The second is the key's own repeat.
        window.keyboard.down("ArrowLeft")
        playing(window)
        window.keyboard.down("ArrowLeft")
        window.get_by_role("button", name="Tie").click()
        saved(window)
        window.close()
    assert [each.choice for each in client.surveys.answers("phoned")] == ["left", "tie"]
