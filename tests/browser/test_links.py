from playwright.sync_api import expect

from tests.browser.conftest import button, choose, fill, reads, settle
from tests.driving import SEVEN, draw

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def copied(page):
    settle(page)
    button(page, "Copy link").click()
    expect(button(page, "Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_drawing_and_its_model(visit, server):
    page = visit(server.owner_link, **CLIPBOARD)
    choose(page, "Model", "small")
    draw(page, SEVEN)
    page.wait_for_url("**drawing=*")
    link = copied(page)
    assert "token" not in link
    friend = visit(link)
    reads(friend, "7")
    expect(friend.get_by_text("7,578 parameters")).to_be_visible()
    assert friend.locator(".dl-bars").inner_text() == page.locator(".dl-bars").inner_text()
    settle(friend)
    button(friend, "Undo").click()
    reads(friend, "")
    friend.wait_for_url(lambda url: "drawing" not in url)


def test_a_recipe_arrives_and_trains_nothing(visit, server):
    page = visit(server.url + "/train?recipe=mlp", **CLIPBOARD)
    expect(page.get_by_text("The shipped run of mlp")).to_be_visible()
    page.get_by_role("button", name="2 linear1").click()
    fill(page, "Outputs", 100)
    before = list(server.home.glob("runs/*/*"))
    friend = visit(copied(page))
    expect(friend.get_by_text("85,614 parameters, about")).to_be_visible()
    settle(friend)
    assert list(server.home.glob("runs/*/*")) == before


def test_the_inputs_of_loss_floor(visit, server):
    page = visit(server.url + "/loss-floor?score=-3", **CLIPBOARD)
    fill(page, "My loss is stuck at", 3.9)
    fill(page, "with this many classes", 100)
    friend = visit(copied(page))
    expect(friend.get_by_text("settles at 3.6222 plus the error rate")).to_be_visible()
    expect(friend.get_by_role("slider", name="Score for")).to_have_value("-3")


def test_a_late_echo_of_the_old_address_undoes_nothing(visit, server):
    page = visit(server.url + "/train")
    expect(page.get_by_text("parameters, about")).to_be_visible()
    settle(page)
    old = page.url
    choose(page, "Preset", "mlp")
    page.evaluate("old => { history.replaceState({}, '', old); dispatchEvent(new PopStateEvent('popstate')); }", old)
    page.wait_for_url("**recipe=mlp*")
    expect(page.get_by_text("The shipped run of mlp")).to_be_visible()
