import re

import pytest
from playwright.sync_api import expect

from core import mnist
from core.models.model import Model
from tests.browser.conftest import PHONE, button, choose, fill, go_to, open_tab, reads, settle
from tests.driving import SEVEN, draw


def reaches(page, step):
    expect(page.locator(".dl-learning")).to_have_attribute("data-step", re.compile(f"^{step}$"))


def test_train_watch_it_learn_then_draw_for_the_result(visit, server):
    page = visit(server.url + "/train")
    expect(page.get_by_text("The shipped run of starter")).to_be_visible()
    choose(page, "Preset", "sprint")
    button(page, "Train").click()
    expect(page.get_by_text("finished. It scores")).to_be_visible(timeout=90_000)
    expect(page.get_by_text("no sign of a fault")).to_be_visible()
    expect(page.get_by_text("python cli.py train sprint --seed 0 --epochs 0.5 --device")).to_be_visible()
    run_id = re.search(r"run=(\w{32})", page.url)[1]
    reaches(page, 157)

    cloud = page.locator(".dl-cloud > canvas")
    side = cloud.bounding_box()["width"]
    cloud.hover(position={"x": side / 2, "y": 0.2 * side})  # the corner of the zeros
    expect(page.locator(".dl-cloud .dl-tip")).to_contain_text(re.compile(r"Labelled 0\sRead as 0"))
    sent = []
    page.on("request", lambda request: sent.append(request.url) if "/api/" in request.url else None)
    page.get_by_role("slider", name="Moment of training").fill("0")
    reaches(page, 0)
    cloud.hover(position={"x": side / 2, "y": 0.1 * side})
    expect(page.locator(".dl-cloud .dl-tip")).to_be_hidden()
    button(page, "Play").click()
    reaches(page, "[2-9]")
    assert not sent

    with page.expect_download() as download:
        button(page, "ONNX model").click()
    accuracy = Model(download.value.path().read_bytes()).accuracy(mnist.load("test"))
    assert accuracy > 0.99

    page.get_by_role("link", name="Draw for this model").click()
    expect(page.get_by_text(f"43,082 parameters · {accuracy:.2%}")).to_be_visible()
    assert run_id in page.url
    reads(page, "")
    draw(page, SEVEN)
    reads(page, "7")
    expect(page.locator(".dl-answers > div")).to_have_count(9)
    page.get_by_role("slider").press("Home")
    expect(page.get_by_text("as it was after 0 of its steps")).to_be_visible()
    expect(page.get_by_text("Not sure.")).to_be_visible()

    stranger = visit(server.url + "/train")
    expect(stranger.get_by_text("The shipped run of starter")).to_be_visible()
    settle(stranger)
    assert f"· {run_id[:6]}" not in stranger.content()


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["laptop", "phone"])
def test_a_run_is_in_sight_and_outlives_clicks_pages_and_a_refresh_until_it_is_stopped(visit, server, screen):
    page = visit(server.url + "/train?recipe=small", **screen)
    open_tab(page, "Settings")
    button(page, "Train").click()
    running = page.get_by_text(re.compile(r"epoch [\d.]+ of 15 · about"))
    reaches(page, r"\d\d\d?")
    for part in (running, button(page, "Stop"), page.locator(".dl-cloud > canvas")):
        expect(part).to_be_in_viewport(ratio=1)
    if not screen:
        for part in (button(page, "Train"), page.locator(".dl-traces"), button(page, "Play")):
            expect(part).to_be_in_viewport(ratio=1)
        fill(page, "Seed", 5)
        go_to(page, "Draw")
        reads(page, "")
        draw(page, SEVEN)
        reads(page, "7")
        go_to(page, "Train")
        expect(running).to_be_visible()
        page.reload()
        expect(running).to_be_visible()
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped before the end")).to_be_visible()
    reaches(page, r"\d\d+")


def test_train_takes_the_value_just_typed_or_refuses_it(visit, server):
    page = visit(server.url + "/train?recipe=mlp")
    open_tab(page, "Settings")
    page.get_by_label("Share of the data").fill("50")
    button(page, "Train").click()
    expect(page.get_by_text("data_share: input should be less than or equal to 1")).to_be_visible()
    fill(page, "Share of the data", 0.5)
    assert "run=mlp" in page.url
    page.get_by_label("Learning rate").fill("1e20")
    button(page, "Train").click()
    expect(page.get_by_text("The loss became NaN")).to_be_visible()
