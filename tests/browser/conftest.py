import re

from playwright.sync_api import expect

from tests import driving

expect.set_options(timeout=30_000)
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def reads(page, text):
    expect(page.locator("[data-reading]")).to_have_attribute("data-reading", text)


def settle(page):
    """Until the page's script has ended, without a fault."""
    page.wait_for_timeout(300)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stException").or_(page.get_by_text("BidiComponent Error"))).to_have_count(0)


def button(page, name):
    return page.get_by_role("button", name=re.compile(rf"(^|\s){name}$")).filter(has_text=name)


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    expect(page).to_have_title(f"{title} · Digit Lab")


def fill(page, label, value):
    driving.enter(page, label, value)
    settle(page)


def choose(page, label, option):
    driving.choose(page, label, option)
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def touch(page, stroke):
    left, top = driving.canvas_corner(page)
    screen, points = page.context.new_cdp_session(page), [{"x": left + x, "y": top + y} for x, y in stroke]
    for kind, fingers in [("touchStart", points[:1]), *(("touchMove", [point]) for point in points), ("touchEnd", [])]:
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
