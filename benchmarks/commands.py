"""Each command from start to exit, and the static page's answer, on a small and a large input."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.app import write_photo
from core import paths
from tests.driving import SEVEN, canvas_corner, chromium, free_port

REPEATS = 3
COMMANDS = (
    "--help",
    "floor --loss 1.49",
    "floor --classes 1000000000 --loss 20",
    "read one.jsonl",
    "read many.jsonl",
    "read photo.jpg",
    "train lesson-linear",
    "train sprint",
    "sweep sprint --seeds 5 --out sweep-{repeat}",
    "sweep sprint --seeds 5 --out sweep-0",
    "export-site site",
    "deploy ada/lab --dry-run",
)
LAG = """() => {
    window.lags = [];
    addEventListener("pointerup", (lift) => {
        addEventListener("digitlab:reading", () => lags.push(performance.now() - lift.timeStamp), { once: true });
    }, true);
}"""


def seconds(command: str, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, paths.ROOT / "cli.py", *command.split()], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


def static_page(folder: Path) -> Iterator[tuple[int, list[float]]]:
    """Milliseconds from lifting the pen until the reading, the bars and the maps are drawn, by points drawn."""
    serve = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port := free_port())]
    with (
        subprocess.Popen(serve, cwd=folder, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server,
        chromium() as browser,
    ):
        try:
            page = browser.new_page()
            page.wait_for_timeout(500)
            page.goto(f"http://127.0.0.1:{port}")
            page.locator("#charts svg").nth(2).wait_for()
            left, top = canvas_corner(page)
            page.evaluate(LAG)
            for count in (50, 300):
                for _ in range(7):
                    page.get_by_role("button", name="Clear").click()
                    for index, angle in enumerate(np.linspace(0, 6.5, count)):
                        page.mouse.move(left + 160 + 70 * np.cos(angle), top + 160 + 110 * np.sin(angle))
                        if not index:
                            page.mouse.down()
                    page.mouse.up()
                    page.wait_for_timeout(100)
                yield count, page.evaluate("lags.splice(0)")
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DIGITLAB_HOME"], folder = scratch, Path(scratch)
        (folder / "one.jsonl").write_text(line := json.dumps({"strokes": SEVEN}) + "\n")
        (folder / "many.jsonl").write_text(line * 10_000)
        write_photo(folder / "photo.jpg")
        for command in COMMANDS:
            times = [seconds(command.format(repeat=repeat), folder) for repeat in range(REPEATS)]
            print(f"{command:45} median {statistics.median(times):6.2f} s", flush=True)
        for count, lags in static_page(folder / "site"):
            print(f"The static page, {count} points: median {statistics.median(lags):.1f} ms, worst {max(lags):.1f} ms")


if __name__ == "__main__":
    main()
