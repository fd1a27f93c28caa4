import json
import re
import sys

from playwright.sync_api import expect

from core.models import answers, model
from tests.browser.conftest import button, choose, fill, go_to, open_tab, reads, settle
from tests.driving import SEVEN, Server, draw
from tests.foreign import rewrapped

TABS = ("Filters", "Why this answer", "Shift and rotate", "Mistakes", "Data", "Layers")


def test_from_the_layers_to_one_cell_and_one_mistake(visit, server):
    page = visit(server.url + "/inside")
    expect(page.get_by_role("cell", name="10 × 1 × 5 × 5 + 10 = 260")).to_be_visible()
    page.get_by_role("button", name="max_pool1").click()
    expect(page.get_by_text("max_pool1: 10 × 24 × 24 → 10 × 12 × 12")).to_be_visible()

    open_tab(page, "Filters")
    choose(page, "Layer", "conv2")
    page.locator(".dl-pictures button").nth(3).click()
    expect(page.get_by_label("Filter", exact=True).first).to_have_value("3")
    settle(page)
    page.get_by_role("application").click(position={"x": 5, "y": 5})
    expect(page.get_by_text("row 0, column 0")).to_be_visible()
    page.keyboard.press("ArrowDown")
    expect(page.get_by_text(re.compile(r"That makes (\S+), .* at row 1, column 0 is \1\."))).to_be_visible()

    open_tab(page, "Mistakes")
    count = answers.of(model.locate("classic")).confusion()[7, 2]
    page.get_by_role("button", name=f"{count} labelled 7 and read as 2").click()
    expect(page.locator(".dl-pictures button")).to_have_count(int(count))
    page.locator(".dl-pictures button").first.click()
    expect(page.get_by_text("Labelled 7, read as 2")).to_be_visible()
    expect(page.get_by_role("heading", name="Hide a part")).to_be_visible()


def test_quick_moves_of_the_cell_all_count(visit, server):
    page = visit(server.url + "/inside?tab=Filters")
    output = page.get_by_role("application")
    output.click(position={"x": 2, "y": 2})
    for key in ["ArrowDown"] * 7 + ["ArrowRight"] * 5 + ["ArrowUp"]:
        page.keyboard.press(key, delay=40)  # so that answers arrive between the presses
    expect(page.get_by_text("row 6, column 5 ")).to_be_visible()

    choose(page, "Layer", "conv2")
    expect(output.get_by_role("img")).to_have_attribute("width", "8")
    row, column = map(int, re.search(r"row (\d+), column (\d+)", page.get_by_text("That makes").inner_text()).groups())
    output.press("ArrowLeft")
    expect(page.get_by_text(f"row {row}, column {column - 1} ")).to_be_visible()


def test_a_given_model_on_draw_and_on_every_tab(visit, home, tmp_path):
    path = rewrapped(tmp_path / "mine.onnx", [1, 28, 28, 1], "Softmax")
    with Server(home, start=[sys.executable, "cli.py", "app", "--model", path]) as server:
        page = visit(server.url)
        expect(page.get_by_text(re.compile("98.71% on the test set.* ends in a softmax"))).to_be_visible()
        reads(page, "")
        draw(page, SEVEN, lift=False)
        reads(page, "7")
        page.mouse.up()
        page.wait_for_timeout(300)
        settle(page)
        go_to(page, "Inside")
        expect(page.get_by_text("Your last digit is read as 7")).to_be_visible()
        for name in TABS:
            open_tab(page, name)
        expect(page.get_by_role("heading", name="Where its 21,840 parameters are")).to_be_visible()
        assert str(tmp_path) not in page.content()
        by_path = page.request.post(server.url + "/api/read", data=json.dumps({"strokes": SEVEN, "model": str(path)}))
        assert by_path.status == 404
        assert not [part.path for part in server.process.memory_maps() if "libtorch" in part.path]


def test_the_loss_floor_answers_and_trains_the_twins(visit, server):
    page = visit(server.url + "/loss-floor")
    expect(page.get_by_text("If your accuracy is about 97.1%")).to_be_visible()
    shades = page.locator(".stVegaLiteChart", has_text="Measured, and floor").locator(".mark-line path")
    expect(shades).to_have_count(4)
    styles = {
        (line.get_attribute("stroke").strip(), line.get_attribute("stroke-dasharray")[-1]) for line in shades.all()
    }
    assert len(styles) == 4
    fill(page, "Classes, K", 100)
    expect(page.get_by_text("3.6222")).to_be_visible()
    fill(page, "My loss is stuck at", 0.7)
    expect(page.get_by_text("None of these")).to_be_visible()

    fill(page, "My loss is stuck at", "")
    expect(page.get_by_text("Type both numbers")).to_be_visible()

    fill(page, "Seed", 7)
    expect(page.get_by_text("the shipped pair, of seed 0")).to_be_visible()
    button(page, "Train the twins again").click()
    expect(page.get_by_text(re.compile(r"epoch [\d.]+ of 10 · about"))).to_be_visible()
    expect(button(page, "Stop")).to_have_count(2)
    button(page, "Stop").last.click()
    expect(button(page, "Stop")).to_have_count(1)
    button(page, "Stop").click()
    expect(button(page, "Stop")).to_have_count(0)
