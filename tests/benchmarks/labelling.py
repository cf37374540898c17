"""The labelling page in Chromium: its start-up, and the time from a key press until the next pair plays."""

import random
import time

import numpy as np

from keystate import Client
from tests.benchmarks.harness import bench_at, datasets_in, parser_for, print_header, print_row
from tests.page.pages import Page, browser, playing, window_of
from tests.support import processes_of, wait_until

# From the key's own time stamp, until both videos have put a frame after their first on the screen.
STOPWATCH = """() => {
    window.delays = [];
    addEventListener("keydown", async ({ timeStamp }) => {
        const videos = () => [...document.querySelectorAll("#pairs video")];
        while (!videos().length) await new Promise(requestAnimationFrame);
        const moving = async (video) => {
            const frame = () => new Promise((done) => video.requestVideoFrameCallback((_, at) => done(at)));
            while (!(await frame()).mediaTime);
        };
        await Promise.all(videos().map(moving));
        delays.push(performance.now() - timeStamp);
    });
}"""


def fill(client, labels):
    """Earlier answers, at random: only their number matters to a refit's cost."""
    client.surveys.open("data", name="people")
    for _ in range(labels // 100):
        for question in client.surveys.ask("people", "earlier", 100).questions:
            client.surveys.answer("people", "earlier", question, random.choice(["left", "right"]))


def measure(launched, page, presses, seconds):
    """Each delay, and whether a refit ran both before it and after."""
    window, refitting = window_of(launched, page.url, "one"), []
    first = time.perf_counter()
    window.evaluate(STOPWATCH)
    for number in range(presses):
        time.sleep(seconds)
        playing(window)
        before = page.call("report")["refit"]["running"]
        window.keyboard.press(random.choice(["ArrowLeft", "ArrowRight"]))
        window.wait_for_function("(count) => delays.length > count", arg=number, polling=100)
        refitting.append(before and page.call("report")["refit"]["running"])
        if not refitting[-1]:
            # A second person, quick enough to keep refits going.
            for question in page.call("questions", {"annotator": "two", "count": 100})["questions"][
                : page.round
            ]:
                page.call("answers", {"annotator": "two", "question": question, "choice": "left"})
    delays = np.array(window.evaluate("delays"))
    window.close()
    return first, delays, np.array(refitting)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--presses", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=0.5, help="spent looking at each pair")
    arguments = parser.parse_args()
    print_header(
        "Dataset",
        "Labels",
        "Link (s)",
        "First pair (s)",
        "Presses in a refit",
        "Median (ms)",
        "Slowest (ms)",
        "Slowest of all (ms)",
    )
    with browser() as launched:
        for path in datasets_in(arguments.datasets):
            for labels in arguments.labels:
                with bench_at() as bench:
                    with Client(home=bench.home) as client:
                        client.import_dataset(path, name="data")
                        fill(client, labels)
                    wait_until(lambda: not processes_of(bench.home))
                    began = time.perf_counter()
                    with Page(bench.home, "data", "--name", "people") as page:
                        link, page.round = time.perf_counter() - began, max(10, labels // 8)
                        first, delays, refitting = measure(
                            launched, page, arguments.presses, arguments.seconds
                        )
                    during = delays[refitting]
                    timings = (f"{each:.0f}" for each in (np.median(during), during.max(), delays.max()))
                    print_row(
                        path.name, f"{labels:,}", f"{link:.1f}", f"{first - began:.1f}", len(during), *timings
                    )
