"""How long each interaction takes, from the input to the last change on the page, by the browser's clock."""

import secrets
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import typer
from playwright.sync_api import Page

from core.runs import store
from core.server import visitors
from tests.driving import Server, choose, chromium, enter

Measure = tuple[str, float]
QUIET_MS = 700
WATCH = """() => {
    window.last = { input: 0, change: 0 };
    for (const type of ["pointerup", "keydown"]) addEventListener(type, (it) => (last.input = it.timeStamp), true);
    const shown = (change) => (change.target.parentElement ?? change.target).closest?.(".stMain");
    new MutationObserver((changes) => changes.some(shown) && (last.change = performance.now()))
        .observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: ["d"] });
}"""
SETTLED = f"""last.change && performance.now() - Math.max(last.change, last.input) > {QUIET_MS}
    && document.querySelector(".stApp").dataset.testScriptState == "notRunning" """


def timed(page: Page, act: Callable[[], object]) -> float:
    act()
    page.wait_for_function(SETTLED, polling=100)
    return page.evaluate("last.change - last.input")


def nudge(page: Page, name: str) -> None:
    page.get_by_role("slider", name=name).press("ArrowRight")


def open_page(page: Page, title: str) -> float:
    return timed(page, page.get_by_test_id("stTopNavLink").filter(has_text=title).click)


def inside(page: Page) -> Iterator[Measure]:
    def tab(name: str) -> Measure:
        return f"Inside: open {name}", timed(page, page.get_by_role("tab", name=name).click)

    yield "Inside: first view", open_page(page, "Inside")
    for number, name in enumerate(("small", "mlp", "tiny", "reader"), 1):
        yield "Inside: first view of a model", timed(page, partial(choose, page, "Model", name))
        yield "Inside: another image, Layers", timed(page, partial(enter, page, "Test image", number))
        yield tab("Filters")
        if name != "mlp":
            yield "Inside: pick a cell", timed(page, page.get_by_role("application").click)
        yield tab("Why this answer")
        yield "Inside: another image, Why this answer", timed(page, partial(enter, page, "Test image", 10 + number))
        yield tab("Shift and rotate")
        yield "Inside: shift the digit", timed(page, partial(nudge, page, "Pixels to the right"))
        yield tab("Mistakes")
        yield "Inside: a cell of the matrix", timed(page, page.locator(".dl-confusion button").nth(number).click)
        yield tab("Data")
        yield tab("Layers")


def loss_floor(page: Page) -> Iterator[Measure]:
    yield "Loss floor: first view", open_page(page, "Loss floor")
    for number in (3, 47, 1000):
        yield "Loss floor: move the score", timed(page, partial(nudge, page, "Score for the true digit"))
        yield "Loss floor: other classes", timed(page, partial(enter, page, "Classes, K", number))
        yield "Loss floor: another loss", timed(page, partial(enter, page, "My loss is stuck at", 1 / number))


def train(page: Page) -> Iterator[Measure]:
    yield "Train: first view", open_page(page, "Train")
    page.wait_for_timeout(8_000)  # for the worker to load PyTorch
    for number, name in enumerate(("sprint", "small", "tiny"), 2):
        yield "Train: another preset", timed(page, partial(choose, page, "Preset", name))
        yield "Train: open Settings", timed(page, page.get_by_role("tab", name="Settings").click)
        yield "Train: change a setting", timed(page, partial(enter, page, "Epochs", number))
        timed(page, page.get_by_role("tab", name="Layers").click)
        yield "Train: pick a layer", timed(page, page.locator(".dl-layers button").nth(number).click)


def compare(page: Page) -> Iterator[Measure]:
    yield "Compare: first view", open_page(page, "Compare")
    for name, against in (("sprint", "seconds"), ("tiny", "epoch"), ("reader", "seconds")):
        yield "Compare: add a run", timed(page, partial(choose, page, "Runs", name))
        page.keyboard.press("Escape")
        yield "Compare: the other axis", timed(page, page.get_by_role("radio", name=against).click)


def draw(page: Page) -> Iterator[Measure]:
    yield "Draw: come back to it", open_page(page, "Draw")
    for name in ("small", "classic", "quick"):
        yield "Draw: another model", timed(page, partial(choose, page, "Model", name))


def store_runs(home: Path, visitor: str, count: int) -> None:
    sources = [run.folder for run in store.other_seeds()]
    for number in range(count):
        shutil.copytree(sources[number % len(sources)], home / "runs" / visitor / secrets.token_hex(16))


def main(
    stored: int = typer.Option(0, help="Runs that the visitor has already."),
    pause: float = typer.Option(6, help="Seconds on the first page. With 0, the server has not warmed up."),
) -> None:
    samples, secret = defaultdict(list), visitors.new_secret()
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        store_runs(Path(home), visitors.name_of(secret), stored)
        with Server(Path(home)) as server:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.context.add_cookies([{"name": visitors.COOKIE, "value": secret, "url": server.url}])
            page.add_init_script(f"({WATCH})()")
            timed(page, partial(page.goto, server.url))
            page.wait_for_timeout(1000 * pause)
            for visit in (inside, loss_floor, compare, train, draw):
                for name, milliseconds in visit(page):
                    samples[name].append(milliseconds)
            memory = server.process.memory_info().rss / 1e6
    for name, values in samples.items():
        print(f"{name:45} median {statistics.median(values):6.0f} ms   worst {max(values):6.0f} ms")
    print(f"The server's memory after all of it: {memory:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
