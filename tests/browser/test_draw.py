import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from core.ink import extra_data, strokes
from core.models import model
from tests.browser.conftest import PHONE, button, choose, fill, go_to, reads, settle, touch
from tests.driving import SEVEN, canvas_corner, draw
from tests.handwriting import HOUSE, encoded, written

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
    touch(page, [(160, y) for y in range(280, 40, -20)])
    reads(page, "1")
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0


def test_stepping_through_the_test_images(page):
    page.get_by_text("Test images").click()
    reads(page, "7")
    fill(page, "Test image", 1)
    reads(page, "2")


def test_the_reading_follows_the_pen_from_the_first_stroke(page):
    draw(page, SEVEN, lift=False)
    reads(page, "7")
    assert page.locator(".dl-top").inner_text().startswith("7")
    page.mouse.up()


def test_the_canvas_is_read_by_the_page_when_the_route_is_down(page):
    page.route("**/api/read", lambda route: route.fulfill(status=429, body="{}"))
    draw(page, SEVEN)
    reads(page, "7")


def test_several_digits_and_a_scribble(page):
    draw(page, [[(50, 90), (48, 230)], [(x * 0.7 + 90, y * 0.65 + 50) for x, y in SEVEN[0]]])
    reads(page, "17")
    page.get_by_role("button", name="Digit 1, read as 1").click()
    expect(page.locator(".dl-top")).to_have_text(re.compile("^1"))
    settle(page)
    button(page, "Clear").click()
    reads(page, "")
    settle(page)
    draw(page, HOUSE)
    expect(page.get_by_text("Not sure.")).to_be_visible()


def test_without_centring_a_digit_in_a_corner_fails(page):
    draw(page, [[(x / 5 + 5, y / 5 + 5) for x, y in SEVEN[0]]])
    reads(page, "7")
    settle(page)
    page.get_by_text("Scale and centre").click()
    expect(page.locator(".dl-skipped")).to_have_count(2)
    expect(page.get_by_text("Not sure.")).to_be_visible()
    settle(page)
    misread = page.locator("[data-reading]").get_attribute("data-reading")
    go_to(page, "Inside")
    choose(page, "Model", "reader")
    expect(page.get_by_text(f"Your last digit is read as {misread}")).to_be_visible()
    expect(page.get_by_label("Scale and centre")).not_to_be_checked()


def test_a_photo_gets_boxes_and_corrections_become_training_data(page, tmp_path, server):
    draw(page, SEVEN)
    reads(page, "7")
    settle(page)
    corrections = page.get_by_role("group", name="Correct the reading")
    corrections.get_by_role("button", name="2").click()
    corrections.get_by_role("button", name="1").click()  # replaces the first

    page.get_by_text("Photo", exact=True).click()
    reads(page, "")
    upload = page.locator("input[type=file]")
    upload.set_input_files({"name": "cut.png", "mimeType": "image/png", "buffer": encoded(written("4"))[:200]})
    expect(page.get_by_text("truncated or damaged")).to_be_visible()
    upload.set_input_files({"name": "note.jfif", "mimeType": "", "buffer": encoded(written("42\n6"), "JPEG")})
    reads(page, "42\n6")
    page.locator(".dl-photo button").nth(2).click()
    expect(page.locator(".dl-top")).to_have_text(re.compile("^6"))
    corrections.get_by_role("button", name="0").click()

    go_to(page, "Inside")
    expect(page.get_by_text("Your first digit is read as 4")).to_be_visible()
    go_to(page, "Draw")
    reads(page, "42\n6")
    upload.set_input_files({"name": "scan.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.7"})
    expect(page.get_by_text("scan.pdf: The file is not a picture")).to_be_visible()
    reads(page, "")
    assert 'cache_type="UploadedFileManager"' not in page.request.get(server.url + "/_stcore/metrics").text()

    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download 2 corrections").click()
    download.value.save_as(tmp_path / "corrections.jsonl")
    drawn, photographed = extra_data.load(tmp_path / "corrections.jsonl").samples
    assert (drawn.label, photographed.label) == (1, 0)
    reader = model.load(model.locate("reader"))
    assert reader.probs(np.concatenate([strokes.draw(drawn.ink).centred, photographed.ink])).argmax(1).tolist() == [
        7,
        6,
    ]
    kept = {file.name for file in server.home.rglob("*") if file.suffix in (".png", ".jpg", ".jsonl")}
    assert kept <= {"moments.jsonl"}  # of other tests' runs


def test_an_example_gives_way_to_the_first_touch_and_an_empty_canvas_has_no_maps(page):
    expect(page.get_by_text(re.compile("The example: 99"))).to_be_visible()
    draw(page, ONE)
    reads(page, "1")
    button(page, "Clear").click()
    reads(page, "")
    expect(page.get_by_text("The example")).to_have_count(0)
    expect(page.locator(".dl-tiles:visible")).to_have_count(0)


def test_a_decimal_point_is_not_dropped_in_silence(page):
    draw(page, [[(x / 2 + left, y / 2 + 80) for x, y in SEVEN[0]] for left in (0, 170)] + [[(160, 210), (161, 211)]])
    reads(page, "77")
    expect(page.get_by_text("a point, a sign or a stray mark")).to_be_visible()


def test_corrections_are_removed_one_at_a_time(page):
    page.evaluate("localStorage.removeItem('digitlab-corrections')")  # an earlier test's
    for drawing, text, label in ((SEVEN, "7", "2"), (ONE, "1", "4")):
        draw(page, drawing)
        reads(page, text)
        page.get_by_role("group", name="Correct the reading").get_by_role("button", name=label).click()
        button(page, "Clear").click()
    page.get_by_text("Look through them").click()
    page.get_by_label("Remove this 2").click()
    assert page.evaluate("JSON.parse(localStorage['digitlab-corrections']).map((kept) => kept.label)") == ["4"]


def test_a_phone_shows_the_canvas_and_its_reading_together(visit, server):
    page = visit(server.url, **PHONE)
    reads(page, "")
    touch(page, ONE[0])
    expect(page.locator(".dl-glance")).to_have_text(re.compile(r"^1\d+\.\d%"))
    for part in (".dl-glance", ".upper-canvas"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_the_stroke_under_way_shows_only_under_the_pen(page):
    left, top = canvas_corner(page)
    page.mouse.move(left + 40, top + 40)
    page.mouse.down()
    page.mouse.move(left + 140, top + 60, steps=5)
    page.wait_for_timeout(300)
    shot = page.screenshot(clip={"x": left + 10, "y": top + 10, "width": 300, "height": 300})
    ink = Image.open(io.BytesIO(shot)).convert("L").point(lambda level: 255 * (level > 128))
    np.testing.assert_allclose(ink.getbbox(), (30, 30, 130, 50), atol=9)
