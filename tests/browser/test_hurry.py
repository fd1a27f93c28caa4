"""A quick hand, a slow network, and a server that restarts."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.conftest import button, choose, go_to, reads, settle
from tests.driving import SEVEN, STREAMLIT, Server, draw
from tests.lag import lagging

ONE = [[(30, 90), (28, 230)]]
FOUR = [[(110, 50), (60, 190), (230, 185)], [(165, 50), (155, 270)]]


def inked(page, *points):
    """By a screenshot, so it is what a person sees."""
    grey = np.asarray(Image.open(io.BytesIO(page.locator("canvas.upper-canvas").screenshot())).convert("L"))
    return [bool(grey[y, x] > 200) for x, y in points]


def stays(page, text):
    reads(page, text)
    page.wait_for_timeout(600)
    settle(page)
    assert page.locator("[data-reading]").get_attribute("data-reading") == text


def test_a_late_answer_never_changes_the_ink(visit, server):
    with lagging(server.port) as network:
        page = visit(network.url)
        reads(page, "")
        settle(page)
        entries, network.seconds = page.evaluate("history.length"), 0.15
        draw(page, ONE + SEVEN)
        button(page, "Undo").click()
        assert inked(page, (29, 160), (150, 58)) == [True, False]
        stays(page, "1")

        button(page, "Clear").click()
        draw(page, FOUR)
        stays(page, "4")
        assert inked(page, (29, 160), (108, 55)) == [False, True]

        draw(page, ONE)
        button(page, "Clear").click()
        stays(page, "")
        assert "drawing" not in page.url and page.evaluate("history.length") == entries


def test_what_runs_off_the_canvas_is_not_read_and_one_undo_takes_it_back(visit, server):
    page = visit(server.url)
    reads(page, "")
    draw(page, [[*SEVEN[0], (115, 335), (420, 335)]])
    stays(page, "7")
    draw(page, [[(300, 200), (400, 220), (300, 240)]])
    button(page, "Undo").click()
    stays(page, "7")
    go_to(page, "Compare")
    page.go_back()
    stays(page, "7")
    expect(page.locator(".dl-bars")).to_have_count(1)


def test_under_a_base_path_and_across_a_restart(visit, home):
    start = [*STREAMLIT, "--server.baseUrlPath=lab"]
    with Server(home, start=start) as server:
        scheduler = visit(server.owner_link)
        go_to(scheduler, "Owner")
        go_to(scheduler, "Train")
        expect(scheduler.get_by_text("The shipped run of")).to_be_visible()
        page = visit(server.url + "/lab")
        reads(page, "")
        draw(page, FOUR[1:], lift=False)
        reads(page, "1")  # with the pen down, so through the route
        page.mouse.up()
        stays(page, "1")
    with Server(home, server.port, start):
        for tab in (page, scheduler):
            expect(tab.get_by_test_id("stApp")).to_have_attribute("data-test-connection-state", "CONNECTED")
            settle(tab)
        draw(page, FOUR[:1])
        stays(page, "4")
        choose(scheduler, "Preset", "mlp")
        expect(scheduler.get_by_text("The shipped run of mlp")).to_be_visible()
