"""The static page, behind a plain file server."""

from functools import partial
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pytest
from playwright.sync_api import expect

from core.ink import strokes
from core.models import catalogue
from core.publish import site
from tests.browser.conftest import PHONE, button, reads, touch
from tests.driving import SEVEN, draw
from tests.foreign import linear_model
from tests.hub import serving

DRAWINGS = [
    SEVEN,
    [[(30, 20), (12, 60), (70, 58)], [(52, 15), (50, 95)]],
    [[(200, 200)]],
    [[(20, 300), (300, 290), (160, 30), (25, 295)]],
]


@pytest.fixture
def open_site(visit, tmp_path, npm_cache):
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:

        def open_site(entry, **options):
            site.export(entry, tmp_path / "under/a/path")
            page = visit(f"{server.url}/under/a/path/", **options)
            reads(page, "")
            return page

        yield open_site


@pytest.mark.parametrize("name", ["reader", "classic", "own"])
def test_its_probabilities_are_pythons(open_site, tmp_path, name):
    entry = catalogue.locate(
        str(linear_model(tmp_path / "own.onnx", (4, 3, 28, 28), (0.5, 0.5))) if name == "own" else name
    )
    page = open_site(entry)
    page.evaluate("addEventListener('digitlab:reading', (event) => (window.latest = event.detail))")
    for drawing in DRAWINGS:
        draw(page, drawing)
        page.wait_for_function("count => window.latest?.strokes.length == count", arg=len(drawing))
        page.wait_for_timeout(100)
        drawn, probs = page.evaluate("[latest.strokes, latest.view.digits[0].probs]")
        np.testing.assert_allclose(drawn[-1][-1], drawing[-1][-1], atol=1)
        expected = entry.network.probs(strokes.draw(strokes.checked(drawn)).centred)[0]
        np.testing.assert_allclose(probs, expected, atol=1e-3)
        reads(page, str(expected.argmax()))
        expect(page.locator(".dl-tiles")).to_have_count(len(entry.network.map_names))
        button(page, "Clear").click()
        reads(page, "")
    expect(page.locator("#charts svg")).to_have_count(3 if entry.run else 0)
    assert all(chart.bounding_box()["width"] < 1366 / 3 for chart in page.locator("#charts svg").all())


def test_by_touch_on_a_phone(open_site):
    page = open_site(catalogue.locate("reader"), **PHONE)
    expect(page.locator("#charts svg")).to_have_count(3)
    touch(page, [(160, y) for y in range(280, 40, -20)])
    reads(page, "1")
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 360]
    page.wait_for_timeout(1000)  # a tap just after a swipe only ends its fling
    button(page, "Undo").tap()
    reads(page, "")


def test_a_model_that_cannot_load_gets_a_plain_message(open_site):
    page = open_site(catalogue.locate("reader"))
    page.route("**/model.onnx", lambda route: route.abort())
    page.reload()
    expect(page.get_by_text("The model could not be loaded")).to_be_visible()
