"""The app as a visitor meets it: start-up, memory, live reading, and the waits on the Train page."""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import Browser, Page

from tests.driving import SEVEN, Server, chromium, draw

REPEATS = 3
Measure = tuple[str, float]
STEP_SHOWN = "document.querySelector('.dl-learning')?.dataset.step"
FRAMES = """async () => {
    let frames = 0;
    const shown = document.querySelector(".dl-learning");
    new MutationObserver(() => frames++).observe(shown, { attributeFilter: ["data-step"] });
    shown.querySelector("button").click();
    await new Promise((done) => setTimeout(done, 3000));
    return frames / 3;
}"""


def wait_until(page: Page, condition: str) -> None:
    page.wait_for_function(condition, polling=20, timeout=900_000)


def shows(page: Page, text: str) -> None:
    wait_until(page, f"document.querySelector('.stMain')?.textContent.includes({text!r})")


def pen_up_to_reading(page: Page) -> float:
    """By the browser's clock, until the answer to the request that lifting the pen sends has been shown."""
    page.locator('[data-reading=""]').wait_for(state="attached")
    draw(page, SEVEN, lift=False)
    page.wait_for_timeout(300)
    page.evaluate(
        """() => { window.lag = new Promise((done) => addEventListener("pointerup", (lift) =>
            new MutationObserver(() => done(performance.now() - lift.timeStamp))
                .observe(document.querySelector(".dl-note"), { childList: true }), true)); }"""
    )
    page.mouse.up()
    return page.evaluate("window.lag")


def twelve_long_digits() -> list[Any]:
    corners = np.array(SEVEN[0])
    stroke = np.stack([np.interp(np.linspace(0, 4, 200), range(5), axis) for axis in corners.T], axis=1).round(1)
    return [(stroke + np.array([300 * (n % 4), 350 * (n // 4)])).tolist() for n in range(12)]


def route_time(server: Server, strokes: list[Any]) -> float:
    """The median of 40, with the detail that the page asks for."""
    connection, times = HTTPConnection("127.0.0.1", server.port), []
    for _ in range(40):
        start = time.perf_counter()
        connection.request("POST", "/api/read", json.dumps({"strokes": strokes, "detail": True}).encode())
        assert json.load(connection.getresponse())["status"] == "ok"
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def write_photo(path: Path) -> None:
    photo = Image.fromarray(np.random.default_rng(0).integers(170, 190, (3000, 4000), np.uint8)).convert("RGB")
    ImageDraw.Draw(photo).line([(x * 8, y * 8) for x, y in SEVEN[0]], "navy", 25)
    photo.save(path, quality=85)


def one_visit(browser: Browser, home: Path) -> Iterator[Measure]:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    start = time.perf_counter()
    with Server(home) as server:
        page.goto(server.url)
        page.locator("canvas.upper-canvas").wait_for(state="attached")
        yield "start to a usable canvas (s)", time.perf_counter() - start
        yield "pen-up to the final reading (ms)", pen_up_to_reading(page)
        yield "POST /api/read, one digit (ms)", route_time(server, SEVEN)
        yield "POST /api/read, 12 digits of 200 points (ms)", route_time(server, twelve_long_digits())

        page.goto(server.url + "/train?recipe=small")
        server.wait_for_warm_worker()
        wait_until(page, f"{STEP_SHOWN} > 5000")
        train = page.get_by_test_id("stBaseButton-primary").bounding_box()
        assert train
        start = time.perf_counter()
        page.mouse.click(train["x"] + 10, train["y"] + 10)
        wait_until(page, f"{STEP_SHOWN} < 5000 && !document.querySelector('.dl-filters').hidden")
        yield "Train to the first live view (s)", time.perf_counter() - start

        shows(page, "left")
        drawer = browser.new_page()
        drawer.goto(server.url)
        yield "pen-up to the final reading, in a run (ms)", pen_up_to_reading(drawer)
        drawer.close()
        page.get_by_role("button", name="Stop").click()
        start = time.perf_counter()
        shows(page, "Stopped before")
        yield "Stop to stopped (s)", time.perf_counter() - start

        page.goto(server.url + "/loss-floor")
        page.get_by_text("Is your own loss stuck?").wait_for()
        page.wait_for_timeout(2000)
        yield "the twins' timeline (frames a second)", page.evaluate(FRAMES)
        page.goto(server.url + "/compare")
        page.get_by_text("by more than noise").wait_for()
        page.goto(server.url + "/inside")
        page.get_by_text("Where its").wait_for()
        yield "server memory after every page (MB)", server.process.memory_info().rss / 1e6

        page.goto(server.url)
        page.get_by_text("Photo", exact=True).click()
        upload = page.locator("input[type=file]")
        upload.wait_for(state="attached")
        write_photo(home / "photo.jpg")
        start = time.perf_counter()
        upload.set_input_files(home / "photo.jpg")
        wait_until(page, "document.querySelector('[data-reading]').dataset.reading == '7'")
        yield "a 12-megapixel photo, upload to reading (s)", time.perf_counter() - start
        yield "server memory after that photo too (MB)", server.process.memory_info().rss / 1e6
        page.close()


def main() -> None:
    samples = defaultdict(list)
    with chromium() as browser:
        for _ in range(REPEATS):
            with tempfile.TemporaryDirectory() as home:
                for name, value in one_visit(browser, Path(home)):
                    samples[name].append(value)
    for name, values in samples.items():
        print(f"{name:45} median {statistics.median(values):7.2f}   from {min(values):.2f} to {max(values):.2f}")


if __name__ == "__main__":
    main()
