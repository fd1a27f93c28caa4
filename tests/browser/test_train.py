import re

from playwright.sync_api import expect

from core import mnist
from core.models.model import Model
from tests.browser.conftest import button, choose, fill, go_to, reads, settle
from tests.driving import SEVEN, draw


def test_train_then_draw_for_the_result(visit, server):
    page = visit(server.url + "/train")
    expect(page.get_by_text("The shipped run of classic")).to_be_visible()
    choose(page, "Preset", "sprint")
    button(page, "Train").click()
    expect(page.get_by_text("finished. It scores")).to_be_visible(timeout=90_000)
    expect(page.get_by_text("python cli.py train sprint --seed 0 --epochs 0.5 --device")).to_be_visible()
    run_id = re.search(r"run=(\w{32})", page.url)[1]

    settle(page)
    steps, _, per_epoch = page.get_by_test_id("stVegaLiteChart").all()  # a run shorter than an epoch is drawn too
    assert steps.locator(".mark-line path").bounding_box()["width"] > 0.7 * steps.bounding_box()["width"]
    expect(per_epoch.locator(".role-mark.mark-symbol path")).to_have_count(2)  # train and test
    expect(steps).to_contain_text("floor from label smoothing: 0.867")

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

    stranger = visit(server.url + "/train")
    expect(stranger.get_by_text("The shipped run of classic")).to_be_visible()
    settle(stranger)
    assert f"· {run_id[:6]}" not in stranger.content()


def test_a_run_outlives_clicks_pages_and_a_refresh_until_it_is_stopped(visit, server):
    page = visit(server.url + "/train")
    choose(page, "Preset", "small")
    button(page, "Train").click()
    running = page.get_by_text(re.compile(r"epoch [\d.]+ of 15 · about"))
    expect(running).to_be_visible()
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("Seed", exact=True).fill("5")
    page.keyboard.press("Enter")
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


def test_a_nan_loss_is_shown(visit, server):
    page = visit(server.url + "/train")
    choose(page, "Preset", "mlp")
    page.get_by_text("Settings", exact=True).click()
    fill(page, "Learning rate", 1e9)
    button(page, "Train").click()
    expect(page.get_by_text("The loss became NaN")).to_be_visible()
