"""The server under strain: a busy machine, a greedy caller, and many large uploads at once."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageDraw
from playwright.sync_api import Browser

from benchmarks.app import route_time, shows
from tests.driving import SEVEN, Server, chromium

UPLOADS, SIZE = 30, (8000, 6000)


def sprint_seconds(browser: Browser, server: Server) -> float:
    """The median of three, from the click to the finished model."""
    times = []
    for _ in range(3):
        page = browser.new_page()
        page.goto(server.url + "/train?recipe=sprint")
        shows(page, "The shipped run of sprint")
        server.wait_for_warm_worker()
        start = time.perf_counter()
        page.get_by_test_id("stBaseButton-primary").click()
        shows(page, "finished. It scores")
        times.append(time.perf_counter() - start)
        page.close()
    return statistics.median(times)


def busy_machine(browser: Browser, server: Server) -> None:
    idle = sprint_seconds(browser, server)
    spin = "import time\nwhile time.process_time() < 200: pass"
    programs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(2)]
    try:
        busy = sprint_seconds(browser, server)
        page = browser.new_page()
        page.goto(server.url + "/train?recipe=small")
        page.get_by_test_id("stBaseButton-primary").click()
        shows(page, "left")
        reading = route_time(server, SEVEN)
        page.get_by_role("button", name="Stop").click()
        shows(page, "Stopped before")
        page.close()
    finally:
        for program in programs:
            program.kill()
    print(f"sprint: {idle:.1f} s idle, {busy:.1f} s beside two busy programs; a reading then takes {reading:.0f} ms")


def greedy_caller(server: Server) -> None:
    body = json.dumps(
        {"strokes": [[[n % 40 * 30, n // 40 * 50], [n % 40 * 30, n // 40 * 50 + 30]] for n in range(1000)]}
    )

    def post(_: int) -> int:
        connection = HTTPConnection("127.0.0.1", server.port)
        connection.request("POST", "/api/read", body, {"Cookie": "digitlab_visitor=greedy"})
        return connection.getresponse().status

    alone = route_time(server, SEVEN)
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(post, range(24))
        beside = route_time(server, SEVEN)
        refused = list(statuses).count(429)
    print(f"A reading: {alone:.0f} ms alone, {beside:.0f} ms beside 1,000-stroke posts, {refused} of 24 refused")


def large_pictures(folder: Path) -> list[Path]:
    pillow_heif.register_heif_opener()
    grain = np.random.default_rng(0).integers(200, 204, SIZE[::-1], np.uint8)
    picture = Image.fromarray(grain).convert("RGBA")
    ImageDraw.Draw(picture).line([(x * 18, y * 18) for x, y in SEVEN[0]], "navy", 90)
    picture.save(folder / "large.png", compress_level=3)
    picture.convert("RGB").save(folder / "large.heic", quality=20, enc_params={"preset": "ultrafast"})
    return [folder / "large.png", folder / "large.heic"]


def uploads(browser: Browser, server: Server) -> None:
    files, context, peak, done = large_pictures(server.home), browser.new_context(), [0], threading.Event()
    pages = [context.new_page() for _ in range(UPLOADS)]
    for page in pages:
        page.goto(server.url + "/?source=Photo")
        page.locator("input[type=file]").wait_for(state="attached")

    def watch_memory() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], server.process.memory_info().rss)

    threading.Thread(target=watch_memory, daemon=True).start()
    for number, page in enumerate(pages):
        page.locator("input[type=file]").set_input_files(files[number % 2])
    for page in pages:
        page.locator('[data-reading="7"]').wait_for(timeout=300_000)
    done.set()
    context.close()
    time.sleep(5)
    sizes = " and ".join(f"{file.stat().st_size / 1e6:.0f} MB" for file in files)
    after = server.process.memory_info().rss / 1e6
    print(f"{UPLOADS} uploads of 48 megapixels ({sizes}): at most {peak[0] / 1e6:.0f} MB, then {after:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as browser:
        busy_machine(browser, server)
        greedy_caller(server)
        uploads(browser, server)


if __name__ == "__main__":
    main()
