"""A real server and a real Chromium, for the benchmarks and the tests. Run it to make sure there is a Chromium."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Browser, FrameLocator, Page, sync_playwright

from core import paths

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
STREAMLIT = (sys.executable, "-m", "streamlit", "run", "app.py")
SEVEN = [[(60, 60), (150, 58), (240, 60), (190, 160), (140, 270)]]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`streamlit run app.py`, with its runs in `home`."""

    def __init__(
        self,
        home: Path,
        port: int | None = None,
        start: Sequence[str] = STREAMLIT,
        folder: Path = paths.ROOT,
        variables: Mapping[str, str] | None = None,
        **process_options: Any,
    ) -> None:
        self.home, self.port = home, port or free_port()
        self.url = f"http://localhost:{self.port}"
        home.mkdir(parents=True, exist_ok=True)
        self.log = home / "server.log"
        command = [*start, f"--server.port={self.port}", "--server.headless=true"]
        with self.log.open("w") as log:
            environment = os.environ | {"DIGITLAB_HOME": str(home), "PYTHONUNBUFFERED": "1", **(variables or {})}
            self.process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, **process_options)
        deadline = time.monotonic() + 60
        while not (link := re.search(r"http\S+token=\S+\n", self.log.read_text())):  # printed once it listens
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")
            time.sleep(0.02)
        self.owner_link = link[0].strip()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            self.process.wait(15)

    def wait_for_warm_worker(self) -> None:
        """A worker that has loaded PyTorch and has nothing to train uses no CPU."""
        for _ in range(200):
            workers = self.process.children()
            if workers and workers[0].memory_info().rss > 2e8 and workers[0].cpu_percent(0.3) == 0:
                return
            time.sleep(0.1)
        raise RuntimeError("The worker did not warm up.")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


def choose(page: Page, label: str, option: str) -> None:
    box = page.get_by_role("combobox", name=label)
    box.evaluate("box => box.scrollIntoView({ block: 'center' })")
    page.wait_for_timeout(100)  # scrolling closes the list
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()


def enter(page: Page, label: str, value: object) -> None:
    page.get_by_label(label, exact=True).fill(str(value))
    page.keyboard.press("Enter")


def canvas_corner(page: Page | FrameLocator) -> tuple[float, float]:
    canvas = page.locator("canvas.upper-canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    assert box
    return box["x"], box["y"]


def draw(
    page: Page, strokes: Sequence[Sequence[tuple[float, float]]], lift: bool = True, within: FrameLocator | None = None
) -> None:
    left, top = canvas_corner(within or page)
    for number, stroke in enumerate(strokes, 1):
        page.mouse.move(left + stroke[0][0], top + stroke[0][1])
        page.mouse.down()
        for x, y in stroke[1:]:
            page.mouse.move(left + x, top + y, steps=4)
        if lift or number < len(strokes):
            page.mouse.up()


if __name__ == "__main__" and not CHROMIUM:
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
