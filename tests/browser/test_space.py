"""The Dockerfile's steps without Docker, and the app inside another site's iframe, as a Space has it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from playwright.sync_api import expect

from core.publish import deploy
from tests import https
from tests.browser.conftest import button
from tests.conftest import command_line
from tests.driving import SEVEN, Server, draw, free_port
from tests.handwriting import encoded, written
from tests.hub import serving

HOST = "https://ada-lab.hf.space"  # which the test's browser takes to be on loopback
LIBRARIES = {"PYTHONPATH": sysconfig.get_path("purelib")}  # stands in for the two `pip install` steps


def python_and_user():
    """Root can run it as uid 1000, given a Python that this user can reach. Anyone else runs it as themselves."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with suppress(OSError, subprocess.CalledProcessError):
            as_1000 = {"user": 1000, "group": 1000, "extra_groups": []}
            subprocess.run(
                [python, "-c", "import numpy"], env=LIBRARIES, cwd="/", capture_output=True, check=True, **as_1000
            )
            return python, as_1000
    return sys.executable, {}


@pytest.fixture
def space(tmp_path):
    deploy.stage(sent := tmp_path / "sent", None)
    (python, user), port = python_and_user(), free_port()
    with tempfile.TemporaryDirectory() as scratch:
        (app := Path(scratch) / "app").mkdir()
        commands = {}
        for line in (sent / "Dockerfile").read_text().splitlines():
            instruction, _, rest = line.partition(" ")
            if instruction == "COPY":
                _, *sources, target = shlex.split(rest)
                (app / target).mkdir(exist_ok=True)
                for source in map(sent.joinpath, sources):
                    shutil.copytree(source, app / target, dirs_exist_ok=True) if source.is_dir() else shutil.copy(
                        source, app / target
                    )
            elif instruction in ("CMD", "HEALTHCHECK"):
                words = json.loads(rest[rest.index("[") :].replace("7860", str(port)).replace("0.0.0.0", "127.0.0.1"))
                commands[instruction] = [python, *words[1:]]
        if user:
            subprocess.run(["chown", "-R", "1000:1000", scratch], check=True)
        environment = LIBRARIES | {
            "HOME": scratch,
            "USER": "user",
            "SPACE_HOST": "ada-lab.hf.space",
            "DIGITLAB_HOME": "",
        }
        with Server(tmp_path, port, commands["CMD"], app, environment | {"XDG_DATA_HOME": ""}, **user) as server:
            assert server.process.uids().real == user.get("user", os.getuid())
            subprocess.run(commands["HEALTHCHECK"], check=True)
            yield server
        assert subprocess.run(commands["HEALTHCHECK"], capture_output=True).returncode
        assert "Traceback" not in server.log.read_text()


def test_inside_another_sites_iframe(space, browser, tmp_path):
    assert space.owner_link.startswith(f"{HOST}/?token=")
    (tmp_path / "index.html").write_text(f'<iframe src="{HOST}/?__sign=secret" width="1300" height="740"></iframe>')
    outer_site = serving(partial(SimpleHTTPRequestHandler, directory=tmp_path))
    with outer_site as outside, https.behind_a_proxy(browser, space.port) as context:
        (page := context.new_page()).goto(outside.url)
        app = page.frame_locator("iframe")
        reading = app.locator("[data-reading]")
        expect(reading).to_have_attribute("data-reading", "")
        draw(page, SEVEN, within=app)
        expect(reading).to_have_attribute("data-reading", "7")
        page.frames[1].wait_for_url("**drawing=*")
        button(app, "Copy link").click()
        link = app.get_by_label("The link, to copy").input_value()
        assert link.startswith(f"{HOST}/?model=reader&drawing=") and "secret" not in link

        app.get_by_text("Photo", exact=True).click()
        app.locator("input[type=file]").set_input_files(
            {"name": "a.png", "mimeType": "image/png", "buffer": encoded(written("42"))}
        )
        expect(reading).to_have_attribute("data-reading", "42")

        train = app.get_by_test_id("stTopNavLink").filter(has_text="Train")
        train.click()
        app.get_by_role("combobox", name="Preset").fill("sprint")
        app.get_by_role("option", name="sprint").click()
        expect(app.get_by_text("The shipped run of sprint")).to_be_visible()
        button(app, "Train").click()
        expect(app.get_by_text("finished. It scores 99.")).to_be_visible(timeout=90_000)
        page.reload()
        train.click()
        expect(app.get_by_text("finished. It scores 99.")).to_be_visible()
        expect(app.get_by_text("disk is wiped whenever it restarts")).to_be_visible()
        with page.expect_download() as download:
            button(app, "Whole run").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "unzipped")

    (tmp_path / "pen.jsonl").write_text(json.dumps({"strokes": SEVEN}))
    assert ": 7 (" in command_line("read", tmp_path / "pen.jsonl", "--model", *(tmp_path / "unzipped").iterdir()).stdout
