"""The app as a visitor meets it: start-up, memory, and the waits on the Train page."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.browser import SEVEN, Server, chromium, draw

REPEATS = 3
Measure = tuple[str, float]
STEP_CURVE = "() => document.querySelector('.stVegaLiteChart')?.querySelectorAll('.mark-symbol.role-mark path').length"


def wait_until(page: Page, condition: str) -> None:
    page.wait_for_function(condition, polling=20, timeout=900_000)


def shows(page: Page, text: str) -> None:
    wait_until(page, f"document.body.textContent.includes({text!r})")


def one_visit(browser: Browser, home: Path) -> Iterator[Measure]:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    start = time.perf_counter()
    with Server(home) as server:
        page.goto(server.url)
        page.locator("canvas.upper-canvas").wait_for(state="attached")
        yield "start to a usable canvas (s)", time.perf_counter() - start
        draw(page, SEVEN)
        page.locator('[data-reading="7"]').wait_for()

        page.goto(server.url + "/train")
        server.wait_for_warm_worker()
        wait_until(page, f"({STEP_CURVE})() > 300")
        train = page.get_by_test_id("stBaseButton-primary").bounding_box()
        assert train
        start = time.perf_counter()
        page.mouse.click(train["x"] + 10, train["y"] + 10)
        wait_until(page, f"(points => points > 0 && points < 300)(({STEP_CURVE})())")
        yield "Train to the first point (s)", time.perf_counter() - start

        shows(page, "left")
        page.get_by_role("button", name="Stop").click()
        start = time.perf_counter()
        shows(page, "Stopped before")
        yield "Stop to stopped (s)", time.perf_counter() - start

        page.goto(server.url + "/loss-floor")
        page.get_by_text("The argmax is unharmed").wait_for()
        yield "server memory (MB)", server.process.memory_info().rss / 1e6
        page.close()


def main() -> None:
    samples = defaultdict(list)
    with chromium() as browser:
        for _ in range(REPEATS):
            with tempfile.TemporaryDirectory() as home:
                for name, value in one_visit(browser, Path(home)):
                    samples[name].append(value)
    for name, values in samples.items():
        print(f"{name:45} median {statistics.median(values):7.2f}   worst {max(values):7.2f}")


if __name__ == "__main__":
    main()
