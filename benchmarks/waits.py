"""The wait that a person feels: from the click to a usable model on the page, and the whole command."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.app import shows
from core import paths
from core.runs.run import Run
from tests.driving import Server, chromium

TURNS = 3


def on_the_page(server: Server, browser: Browser, name: str) -> float:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.goto(f"{server.url}/train?recipe={name}")
    shows(page, f"The shipped run of {name} ")
    server.wait_for_warm_worker()
    page.wait_for_timeout(1000)
    start = time.perf_counter()
    page.get_by_test_id("stBaseButton-primary").click()
    shows(page, "finished. It scores")
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def by_command(name: str) -> tuple[float, float]:
    """The seconds of the whole command, and of its training."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "cli.py", "train", name, "--out", out]
        subprocess.run(command, cwd=paths.ROOT, capture_output=True, check=True)
        return time.perf_counter() - start, Run.open(Path(out)).record.train_seconds or 0


def main(presets: list[str]) -> None:
    print("| preset | click to usable model, s | whole command, s | its training, s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as browser:
        for name in presets:
            turns = [(on_the_page(server, browser, name), *by_command(name)) for _ in range(TURNS)]
            medians = " | ".join(f"{statistics.median(times):.1f}" for times in zip(*turns, strict=True))
            print(f"| `{name}` | {medians} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["sprint", "starter", "quick"])
