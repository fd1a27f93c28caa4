"""Record docs/tour.gif from the real app: `python -m benchmarks.animation`."""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from core import paths
from tests.driving import Server, canvas_corner, choose, chromium

WIDTH = 900
ANGLES = np.linspace(-2.6, 2.2, 11)
# A 3, as two arcs.
THREE = [
    (150 + 62 * np.cos(angle), middle + 55 * np.sin(angle))
    for middle, arc in ((105, ANGLES[:-1]), (212, ANGLES[2:] + 0.3))
    for angle in arc
]


def main() -> None:
    frames: list[tuple[Image.Image, int]] = []
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 700})

        def frame(after: int, shown_for: int) -> None:
            page.wait_for_timeout(after)
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
            frames.append((picture, shown_for))

        def go_to(title: str) -> None:
            page.get_by_test_id("stTopNavLink").filter(has_text=title).click()

        page.goto(server.url + "/train")
        server.wait_for_warm_worker()
        page.get_by_role("button", name="Play").wait_for()
        for place in range(0, 1001, 25):  # as Play does, but waiting for each screenshot
            page.get_by_role("slider", name="Moment of training").fill(str(place))
            page.evaluate("document.activeElement.blur()")
            frame(30, 1200 if place == 1000 else 130)
        choose(page, "Preset", "lesson-vanishing")
        frame(1500, 2500)
        go_to("Draw")
        left, top = canvas_corner(page)
        page.wait_for_timeout(2000)
        for index, (x, y) in enumerate(THREE):
            page.mouse.move(left + x, top + y, steps=2)
            if not index:
                page.mouse.down()
            frame(80, 90)
        page.mouse.up()
        frame(600, 1200)
        go_to("Inside")
        frame(2000, 2200)
        go_to("Loss floor")
        frame(3000, 2500)
    pictures, durations = zip(*frames, strict=True)
    pictures[0].save(
        paths.ROOT / "docs/tour.gif", save_all=True, append_images=pictures[1:], duration=durations, loop=0
    )


if __name__ == "__main__":
    main()
