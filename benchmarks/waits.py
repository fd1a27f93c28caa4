"""The wait that a person feels: from the click to a usable model on the page, and the whole command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.app import shows
from core import paths
from core.recipes import recipe
from tests.driving import Server, chromium


def main(presets: list[str]) -> None:
    print("| preset | click to usable model, s | whole command, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as browser:
        for name in presets:
            page = browser.new_page()
            page.goto(f"{server.url}/train?recipe={name}")
            shows(page, f"The shipped run of {name} ")
            server.wait_for_warm_worker()
            start = time.perf_counter()
            page.get_by_test_id("stBaseButton-primary").click()
            shows(page, "finished. It scores")
            on_the_page = time.perf_counter() - start
            page.close()

            start = time.perf_counter()
            command = [sys.executable, "cli.py", "train", name, "--out", str(Path(home, name))]
            subprocess.run(command, cwd=paths.ROOT, capture_output=True, check=True)
            print(f"| `{name}` | {on_the_page:.1f} | {time.perf_counter() - start:.1f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(recipe.presets()))
