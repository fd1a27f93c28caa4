"""A teacher and a student go through the exercises and the homework."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import button, fill, open_tab, settle


def test_a_mystery_is_mended_and_several_values_are_compared(visit, server):
    page = visit(server.url + "/train?recipe=mystery-5")
    expect(page.get_by_text("Not mended yet")).to_be_visible()
    open_tab(page, "Try several values")
    page.get_by_label("Values, up to 6").fill("0.001, 1e30")
    button(page, "Try these values").click()
    expect(page.get_by_role("columnheader", name="lr 1e+30")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0, timeout=60_000)
    expect(page.get_by_text("↓ diverged")).to_be_visible()

    page.goto(server.url + "/train?recipe=mystery-2")
    page.locator(".dl-layers button").last.click()
    settle(page)
    button(page, "Remove").click()
    settle(page)
    button(page, "Train").click()
    page.get_by_role("link", name="Next mystery").click()
    expect(page.get_by_text("The shipped run of mystery-3")).to_be_visible()


def test_homework_from_setting_it_to_the_marks(visit, server):
    teacher = visit(server.owner_link, timezone_id="Asia/Kolkata")
    teacher.goto(server.url + "/homework")
    button(teacher, "Set the challenge").click()
    link = teacher.locator("code").inner_text()
    closes = re.search(r"Closes on .* at (\d\d):(\d\d) IST", teacher.get_by_text("Closes on").inner_text())

    student = visit(link, timezone_id="UTC")
    minutes = (int(closes[1]) * 60 + int(closes[2]) - 330) % 1440
    expect(student.get_by_text(f"at {minutes // 60:02}:{minutes % 60:02} UTC")).to_be_visible()
    teacher.get_by_role("link", name="Project it").click()
    button(student, "Train for it").click()
    open_tab(student, "Settings")
    fill(student, "Epochs", 0.1)
    button(student, "Train").click()
    expect(student.get_by_text("% on the validation set")).to_be_visible(timeout=60_000)
    student.get_by_role("link", name="Hand it in").click()
    student.get_by_label("Your name").fill("A <b>student</b>")
    button(student, "Hand in").click()
    score = re.search(r"[\d.]+%", student.get_by_text("Handed in. It scores").inner_text())[0]

    expect(teacher.get_by_role("row", name=f"1 A <b>student</b> {score} 5,386")).to_be_visible()
    teacher.get_by_role("link", name="Stop projecting").click()
    with teacher.expect_download() as download:
        button(teacher, "CSV").click()
    assert "A <b>student</b>,0." in download.value.path().read_text("utf-8-sig")
