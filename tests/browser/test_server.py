import signal

import psutil
import pytest
from playwright.sync_api import expect

from core import paths
from core.runs import store
from tests.browser.conftest import PHONE, button, settle
from tests.conftest import eventually
from tests.driving import Server

PAGES = {
    "/": "Draw a digit",
    "/train": "Train a network",
    "/compare": "Compare runs",
    "/inside": "Inside a network",
    "/loss-floor": "Why the loss stops at 1.49",
    "/your-code": "Is your loss stuck?",
    "/homework": "Homework",
}


def test_a_deep_link_opens_on_a_cold_server_and_ctrl_c_ends_it_and_its_worker(visit, home):
    with Server(home) as server:
        page = visit(server.url + "/train?recipe=small")
        expect(page.get_by_test_id("stTopNavLink")).to_have_count(len(PAGES))
        button(page, "Train").click()
        expect(page.get_by_text("left")).to_be_visible()
        (worker,) = server.process.children()
        server.process.send_signal(signal.SIGINT)
        server.process.wait(10)
        eventually(lambda: not psutil.pid_exists(worker.pid), 5)
    assert [run.record.status for run in store.stored("*")] == ["stopped"]
    assert "Traceback" not in server.log.read_text()


def test_the_style_is_there_before_the_app_starts(visit, server):
    page = visit(server.url + "/compare", java_script_enabled=False)
    for _ in ("first visit", "with the page in the cache"):
        sheets = page.locator("body > style").text_content()
        assert all(sheet.read_text("utf-8") in sheets for sheet in (paths.ROOT / "pages/widgets").glob("*.css"))
        page.reload()


@pytest.mark.parametrize(("path", "title"), PAGES.items())
def test_each_url_opens_and_fits_a_phone(visit, server, path, title):
    page = visit(server.url + path, **PHONE)
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    settle(page)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 360
    assert not [part.path for part in server.process.memory_maps() if "libtorch" in part.path]
    listening = [link.laddr.ip for link in server.process.net_connections() if link.status == "LISTEN"]
    assert listening and set(listening) <= {"127.0.0.1", "::1"}
