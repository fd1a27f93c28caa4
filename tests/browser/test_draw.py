import pytest
from playwright.sync_api import expect

from benchmarks.browser import SEVEN, canvas_corner, draw
from tests.browser.conftest import PHONE, button, fill, go_to, reads, settle

ONE = [[(165, 50), (160, 160), (155, 270)]]
REST_OF_A_FOUR = [[(110, 50), (60, 190), (230, 185)]]


@pytest.fixture
def page(visit, server):
    page = visit(server.url)
    reads(page, "")
    return page


def test_a_small_digit_in_a_corner_is_read(page):
    draw(page, [[(x / 4 + 245, y / 4 + 240) for x, y in SEVEN[0]]])
    reads(page, "7")
    expect(page.locator(".dl-bar")).to_have_count(10)
    expect(page.locator(".dl-tiles")).to_have_count(2)


def test_undo_and_clear(page):
    draw(page, ONE)
    reads(page, "1")
    draw(page, REST_OF_A_FOUR)
    reads(page, "4")
    settle(page)
    button(page, "Undo").click()
    reads(page, "1")
    settle(page)
    button(page, "Clear").click()
    reads(page, "")
    settle(page)
    draw(page, SEVEN)
    reads(page, "7")


def test_the_drawing_survives_another_page(page):
    draw(page, ONE)
    reads(page, "1")
    settle(page)
    go_to(page, "Loss floor")
    settle(page)
    go_to(page, "Draw")
    reads(page, "1")
    settle(page)
    draw(page, REST_OF_A_FOUR)
    reads(page, "4")


def test_a_finger_draws_without_scrolling_the_page(visit, server):
    page = visit(server.url, **PHONE)
    reads(page, "")
    left, top = canvas_corner(page)
    touch = page.context.new_cdp_session(page)
    upwards = [{"x": left + 160, "y": top + y} for y in range(280, 40, -20)]
    for kind, points in [("touchStart", upwards[:1]), *(("touchMove", [point]) for point in upwards), ("touchEnd", [])]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    reads(page, "1")
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0


def test_stepping_through_the_test_images(page):
    page.get_by_text("Test images").click()
    reads(page, "7")
    fill(page, "Test image", 1)
    reads(page, "2")
