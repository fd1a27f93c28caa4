"""Several people on one server."""

import re
import secrets
import signal

from playwright.sync_api import expect

from core.recipes import recipe
from core.runs import store
from core.runs.run import LOG, RECORD, STEPS, Run
from core.server import visitors
from tests.browser.conftest import button, choose, fill, go_to, open_tab, reads, settle
from tests.conftest import eventually, stored_copy
from tests.driving import SEVEN, Server, draw


def someone():
    """A visitor's name, and the options that open a browser as them."""
    secret = secrets.token_urlsafe(32)
    cookie = {"name": visitors.COOKIE, "value": secret, "domain": "localhost", "path": "/"}
    return visitors.name_of(secret), {"cookies": [cookie]}


def test_a_link_lets_others_look_and_only_the_owner_stop(visit, server):
    ann = visit(server.url + "/train")
    choose(ann, "Preset", "small")
    button(ann, "Train").click()
    expect(ann.get_by_text(re.compile("of 15 · about"))).to_be_visible()
    bob = visit(ann.url)
    expect(bob.get_by_text(re.compile("of 15 · about"))).to_be_visible()
    expect(button(bob, "Stop")).to_have_count(0)
    choose(ann, "Preset", "tiny")
    button(ann, "Train").click()
    expect(ann.get_by_text(re.compile(r"waiting: 1 run ahead · starts in about \d"))).to_be_visible()
    button(ann, "Stop").last.click()
    expect(ann.get_by_text("Stopped before it started")).to_be_visible()
    bob.goto(server.url + "/?token=guess")
    expect(bob.get_by_text("That is not the owner's token")).to_be_visible()
    expect(bob.get_by_test_id("stTopNavLink").filter(has_text="Owner")).to_have_count(0)
    bob.close()

    owner = visit(server.owner_link)
    go_to(owner, "Owner")
    assert "token" not in owner.url
    button(owner, "Stop").click()
    expect(button(ann, "Stop")).to_have_count(0)


def test_the_owners_page_follows_the_queue_and_keeps_its_dialog(visit, server, monkeypatch):
    monkeypatch.setenv("DIGITLAB_HOME", str(server.home))
    (damaged := store.new_folder("someone")).mkdir(parents=True)
    owner = visit(server.owner_link)
    go_to(owner, "Owner")
    expect(owner.get_by_text("Nothing is training or waiting")).to_be_visible()
    fill(owner, "Estimated minutes for a run", 0)
    button(owner, "Save the limits").click()
    expect(owner.get_by_text("Nothing is saved")).to_be_visible()
    ann = visit(server.url + "/train?recipe=small")
    button(ann, "Train").click()
    button(owner, "Clear the queue of 1").click()
    expect(ann.get_by_text("The owner of this server stopped it")).to_be_visible()

    button(ann, "Train").click()
    expect(button(owner, "Stop")).to_be_visible()
    choose(owner, "Visitor", "someon (1)")
    expect(owner.get_by_role("row", name=f"{damaged.name[:6]} someon damaged")).to_be_visible()
    button(owner, "Delete").click()
    owner.get_by_text("All 1").click()
    button(ann, "Stop").click()
    expect(owner.get_by_text("Nothing is training or waiting")).to_be_attached()
    button(owner, "Delete 1 run").click()
    eventually(lambda: not damaged.exists())


def test_after_kill_9_the_cut_run_is_marked_and_the_waiting_one_goes_on(visit, home):
    ann, as_ann = someone()
    whole = stored_copy("sprint", ann)
    cut = Run.create(store.new_folder(ann), recipe.load("small"), "cpu")
    waiting = Run.create(store.new_folder(ann), recipe.load("mlp").changed({"epochs": 0.2}), "cpu")
    with Server(home) as server:
        eventually(lambda: cut.rows(STEPS))
        server.process.send_signal(signal.SIGKILL)
        server.process.wait()
        eventually(lambda: Run.open(cut.folder).record.status == "killed", 30)
    with Server(home) as server:
        page = visit(f"{server.url}/train?run={cut.id}", **as_ann)
        expect(page.get_by_text("The training process was killed")).to_be_visible()
        eventually(lambda: Run.open(waiting.folder).finished)
        settle(page)
        choose(page, "Run shown", whole.label)
        expect(page.get_by_text(f"finished. It scores {whole.test_accuracy:.2%}")).to_be_visible()


def test_damaged_runs_break_no_page(visit, server, monkeypatch):
    monkeypatch.setenv("DIGITLAB_HOME", str(server.home))
    ann, as_ann = someone()
    damage = {
        RECORD: b"{",
        LOG: b"a,b\n1,2\n",
        STEPS: b"\xff\n",
        "answers.npy": b"x",
        "augmented.npy": b"",
        "model.onnx": b"x",
    }
    damaged = [stored_copy("small", ann) for _ in damage]
    for run, (name, content) in zip(damaged, damage.items(), strict=True):
        (run.folder / name).write_bytes(content)
    page = visit(f"{server.url}/compare?runs=mlp,{','.join(run.id for run in damaged)}", **as_ann)
    expect(page.get_by_text("It is left out")).to_have_count(2)
    expect(page.get_by_text("1 of the link's runs are not here")).to_be_visible()
    expect(page.get_by_text("by more than noise")).to_be_visible()
    go_to(page, "Train")
    expect(page.get_by_text("not a readable ONNX model")).to_be_visible()
    choose(page, "Run shown", damaged[1].label)
    expect(page.get_by_text("is missing or damaged").first).to_be_visible()
    expect(button(page, "Train")).to_be_enabled()
    page.goto(f"{server.url}/?model={damaged[-1].id}")
    expect(page.get_by_text("This is reader instead")).to_be_visible()
    reads(page, "")


def test_compare_rename_download_and_delete(visit, server, monkeypatch):
    monkeypatch.setenv("DIGITLAB_HOME", str(server.home))
    ann, as_ann = someone()
    first, second = (stored_copy(f"classic-seed-{seed}", ann) for seed in (1, 2))
    page = visit(server.url + "/compare", **as_ann)
    expect(page.get_by_role("columnheader", name=f"{second.label}, mean of 2")).to_be_visible()
    expect(page.locator(".mark-area path").first).to_be_visible()

    stranger = visit(page.url)
    expect(stranger.get_by_role("columnheader", name=f"{second.label}, mean of 2")).to_be_visible()
    settle(stranger)
    expect(button(stranger, "Delete")).to_have_count(0)
    stranger.goto(f"{server.url}/?model={first.id}")
    expect(stranger.get_by_text("21,840 parameters · 97.21%")).to_be_visible()
    reads(stranger, "")
    draw(stranger, SEVEN)
    reads(stranger, "7")
    stranger.close()

    name = "=1+1 **b** <i>i</i> :red[r] :tada: $x$ www.a.example"
    button(page, "Rename").click()
    page.get_by_label("New name").fill(name)
    button(page, "Save the name").click()
    header = page.get_by_role("columnheader", name=name)
    expect(header).to_be_visible()
    expect(header.locator("*")).to_have_count(0)
    settle(page)
    with page.expect_download() as download:
        button(page, "CSV").click()
    assert f"'{name}," in download.value.path().read_text("utf-8-sig")

    button(page, "Delete").click()
    page.get_by_role("dialog").get_by_text(first.label).click()
    assert first.folder.exists()
    button(page, "Delete 1 run").click()
    expect(page.get_by_text("mean of 2")).to_have_count(0)
    assert [run.id for run in store.stored(ann)] == [second.id] and not first.folder.exists()

    newer = stored_copy("sprint", ann, title="a\rb")
    go_to(page, "Draw")
    go_to(page, "Compare")
    expect(page.get_by_role("columnheader", name=f"a b · {newer.id[:6]}")).to_be_visible()


def test_design_a_network_and_take_it_home(visit, server):
    page = visit(server.url + "/train")
    choose(page, "Preset", "lesson-linear")
    expect(page.get_by_text("add up to one linear map")).to_be_visible()
    page.get_by_role("button", name="2 linear1").click()
    fill(page, "Outputs", 60000)
    expect(page.get_by_text("Over the limit on parameters in a network")).to_be_visible()
    fill(page, "Outputs", 100)
    expect(page.get_by_text("85,614 parameters, about").first).to_be_visible()

    choose(page, "Add after", "max_pool")
    expect(page.get_by_text("layer 3 (max_pool1) cannot work: it needs feature maps")).to_be_visible()
    button(page, "Remove").click()
    settle(page)
    choose(page, "Add after", "relu")
    open_tab(page, "Settings")
    page.get_by_label("Epochs").fill("0.3")
    open_tab(page, "File")
    with page.expect_download() as download:
        button(page, "Recipe as TOML").click()
    toml = download.value.path().read_bytes()
    assert b"epochs = 0.3" in toml and b"Broken" not in toml
    assert [layer.type for layer in recipe.parse(toml, "").layers] == ["flatten", "linear", "linear", "relu", "linear"]

    choose(page, "Preset", "classic")
    upload = page.locator("input[type=file]")
    upload.set_input_files({"name": "bad.toml", "mimeType": "text/plain", "buffer": b"epochs = "})
    expect(page.get_by_text("not valid TOML")).to_be_visible()
    upload.set_input_files({"name": "mine.toml", "mimeType": "text/plain", "buffer": toml})
    expect(page.get_by_text("85,614 parameters, about").first).to_be_visible()
    settle(page)
    button(page, "Train").click()
    expect(page.get_by_text("finished. It scores")).to_be_visible(timeout=90_000)
    expect(page.get_by_role("row", name="Parameters 85,614")).to_be_visible()
