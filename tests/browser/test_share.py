"""`app --share`, with a stand-in for cloudflared and an HTTPS proxy for its tunnel."""

import base64
import re
import sys

import cv2
import numpy as np
import psutil
from playwright.sync_api import expect

from tests import https
from tests.browser.conftest import button, go_to, reads
from tests.conftest import eventually
from tests.driving import SEVEN, Server, draw
from tests.handwriting import encoded, written
from tests.https import PUBLIC


def scanned(picture):
    return cv2.QRCodeDetector().detectAndDecode(picture)[0]


def as_a_terminal_shows(text):
    """Reverse video is light, on the dark ground of most terminals."""
    rows = [re.findall(r"\x1b\[(\d+)m( +)", line) for line in text.splitlines() if "\x1b[7m" in line]
    cells = [[255 * (code == "7") for code, spaces in row for _ in spaces[::2]] for row in rows]
    return np.kron(np.array(cells, np.uint8), np.ones((8, 8), np.uint8))


def test_the_whole_app_works_through_the_tunnel_which_ends_with_it(browser, visit, tmp_path):
    start = (sys.executable, "cli.py", "app", "--share")
    with Server(tmp_path / "home", start=start, variables=https.stand_in_cloudflared(tmp_path)) as server:
        eventually((tmp_path / "serving").exists)
        pid, *arguments = (tmp_path / "started").read_text().split()
        assert arguments == ["tunnel", "--url", server.url]
        printed = server.log.read_text()
        assert scanned(as_a_terminal_shows(printed)) == PUBLIC and "Anyone on the internet" in printed

        with https.behind_a_proxy(browser, server.port) as context:
            (page := context.new_page()).goto(PUBLIC)
            reads(page, "")
            draw(page, SEVEN, lift=False)
            reads(page, "7")  # with the pen down, so through the route
            page.mouse.up()
            page.get_by_text("Photo", exact=True).click()
            photo = {"name": "a.png", "mimeType": "image/png", "buffer": encoded(written("42"))}
            page.locator("input[type=file]").set_input_files(photo)
            reads(page, "42")
            expect(page.get_by_test_id("stTopNavLink").filter(has_text="Owner")).to_have_count(0)
            assert next(one for one in context.cookies() if one["name"] == "digitlab_visitor")["secure"]

        owner = visit(server.owner_link, permissions=["clipboard-read", "clipboard-write"])
        button(owner, "Copy link").click()
        assert owner.evaluate("navigator.clipboard.readText()").startswith(f"{PUBLIC}/")
        go_to(owner, "Owner")
        button(owner, "Project the code").click()
        png = base64.b64decode(owner.get_by_alt_text("QR code").get_attribute("src").partition(",")[2])
        assert scanned(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)) == PUBLIC

        server.process.kill()
        eventually(lambda: not psutil.pid_exists(int(pid)), 10)
