import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.conftest import reads, settle

STREAMLITS_OWN = {"presentation-role-conflict"}  # in its file uploader
VIEWS = {
    "light": ["/?source=Test+images", "/train", "/inside?tab=Mistakes", "/compare", "/owner"],
    "dark": ["/", "/inside", "/inside?tab=Filters", "/loss-floor", "/your-code", "/homework"],
}


@pytest.mark.parametrize("scheme", VIEWS)
def test_axe_finds_nothing_of_ours(visit, server, scheme):
    page = visit(server.owner_link, color_scheme=scheme)
    for view in VIEWS[scheme]:
        page.goto(server.url + view)
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        settle(page)
        page.wait_for_timeout(500)  # for what fades in
        found = {rule["id"]: rule["nodes"][0]["html"] for rule in Axe().run(page).response["violations"]}
        assert found.keys() <= STREAMLITS_OWN, (view, found)


def test_a_digit_can_be_read_by_keyboard_alone(visit, server):
    page = visit(server.url)
    reads(page, "")

    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element == document.activeElement"):
                return
        pytest.fail("Tab never gets there")

    tab_to(page.get_by_role("radio", name="Canvas"))
    for key in ("ArrowRight", "ArrowRight", "Space"):
        page.keyboard.press(key)
    reads(page, "7")
    settle(page)
    tab_to(page.get_by_label("Test image", exact=True))
    page.keyboard.press("ArrowUp")
    reads(page, "2")
