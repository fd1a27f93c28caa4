"""Turns and limits, with no worker."""

import io
import zipfile

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from core import paths
from core.errors import LabError
from core.recipes import recipe
from core.runs import store
from core.runs.run import RECORD, Run
from core.server import estimate, quota
from core.server.fair_queue import FairQueue
from core.server.pace import Pace
from core.server.quota import Limits
from core.server.scheduler import Scheduler
from tests.conftest import stored_copy
from training.network import build_network

SPRINT = recipe.load("sprint")


def run_of(visitor, number):
    return Run(paths.runs_folder() / visitor / str(number), None)


def test_a_newcomer_goes_before_anothers_second_run():
    turns = FairQueue()
    for number, visitor in enumerate("aaab"):
        turns.add(run_of(visitor, number), 10)
    turns.start(turns.next())
    assert turns.places(lambda ticket: 4)["3"] == (0, 0)  # the other lane is free
    turns.start(turns.next())
    turns.add(run_of("c", 4), 10)
    assert "".join(ticket.run.visitor for ticket in turns) == "abcaa"
    left = {"a": 4, "b": 7}
    places = list(turns.places(lambda running: left[running.run.visitor]).values())
    assert places == [(2, 4), (3, 7), (4, 17)]


@given(st.lists(st.sampled_from(["a", "a", "a", "b", "c", "d", "next", "stop"]), max_size=60))
def test_nobody_gets_more_than_two_runs_in_while_another_waits_for_one(events):
    turns, passed_by = FairQueue(), {}
    for number, event in enumerate([*events, *["next"] * 60]):
        if len(event) == 1:
            turns.add(run_of(event, number), 1)
        elif turns.waiting and event == "stop":
            passed_by.pop(turns.waiting[-1].run.visitor, None)
            assert turns.remove(turns.waiting[-1].run)
        elif turns.waiting:
            turns.running.clear()
            turns.start(ticket := turns.next())
            served = ticket.run
            assert all(int(served.id) < int(t.run.id) for t in turns.waiting if t.run.visitor == served.visitor)
            passed_by.pop(served.visitor, None)
            for visitor in {ticket.run.visitor for ticket in turns.waiting} - {served.visitor}:
                passed_by.setdefault(visitor, []).append(served.visitor)
                assert passed_by[visitor].count(served.visitor) <= 2
    assert not turns.waiting


@pytest.mark.parametrize("name", recipe.presets())
def test_every_preset_fits_the_limits_on_a_machine_three_times_slower(name):
    chosen = recipe.load(name)
    quota.check_recipe(chosen, 3 * estimate.seconds(chosen))


def test_the_estimate_follows_pytorchs_own_count_of_the_work(monkeypatch):
    """Its constants are fitted, so no test can judge them. What it multiplies them by is checked here."""
    for name in dir(estimate):
        if name.startswith("PER_"):
            monkeypatch.setattr(estimate, name, int(name == "PER_MULTIPLY_ADD"))
    chosen = recipe.load("classic").changed({"epochs": 2, "data_share": 0.01})
    with FlopCounterMode(display=False) as counter:
        build_network(chosen)(torch.zeros(1, 1, 28, 28))
    passes = 3 * 2 * 600 + 3 * 10_000  # forward and backward in two epochs; a score after each, and of the export
    assert estimate.seconds(chosen) == passes * counter.get_total_flops() / 2


def wide(*layers):
    return {
        "layers": [
            *layers,
            {"type": "global_avg_pool" if layers[0]["type"] == "conv" else "relu"},
            {"type": "linear", "features": 10},
        ]
    }


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        (wide({"type": "flatten"}, {"type": "linear", "features": 60_000}), "parameters in a network"),
        (wide(*[{"type": "conv", "channels": 300}] * 2), "multiply-adds"),
        ({"batch_size": 60_000}, "megabytes of memory"),
        ({"epochs": 1000, "batch_size": 8}, "minutes for a run"),
    ],
)
def test_too_large_a_run_is_refused_by_name_until_the_owner_lifts_the_limit(changes, limit):
    with pytest.raises(LabError, match=f"Over the limit on .*{limit}"):
        Scheduler().submit("ann", SPRINT.changed(changes), "cpu")
    assert not store.stored("*")
    quota.save(dict.fromkeys(Limits.model_fields, 10**12))
    assert Scheduler().submit("ann", SPRINT.changed(changes), "cpu").active


@pytest.mark.parametrize(
    ("limit", "title"), [("waiting", "waiting runs"), ("stored", "stored runs"), ("queued_minutes", "in the queue")]
)
def test_a_share_is_limited_per_visitor_and_in_all_and_nothing_is_deleted(limit, title):
    quota.save({f"{limit}_each": 2, limit: 3})
    scheduler, almost_a_minute = Scheduler(), recipe.load("classic").changed({"epochs": 20})
    for seed, visitor in enumerate(["ann", "ann", "bob"]):
        scheduler.submit(visitor, almost_a_minute.changed({"seed": seed}), "cpu")
    for visitor, scope in (("ann", "per visitor"), ("bob", "in all")):
        with pytest.raises(LabError, match=f"{title}, {scope}"):
            scheduler.submit(visitor, almost_a_minute.changed({"seed": 9}), "cpu")
    assert len(store.stored("*")) == 3


def test_deleting_a_run_made_with_out_keeps_the_persons_folder(tmp_path):
    folder = stored_copy("sprint", "ann").folder.rename(tmp_path / "mine")
    (name,) = store.enlist([folder])
    assert store.enlist([folder]) == [name]
    store.delete(store.find(name).folder)
    assert store.find(name) is None and Run.open(folder).model_path.exists()


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.floats(16, 1800)), max_size=15), st.sampled_from("az"))
def test_no_long_run_holds_up_a_short_one(long_runs, visitor):
    turns = FairQueue()
    for number, (name, seconds) in enumerate(long_runs):
        turns.add(run_of(name, number), seconds)
    while ticket := turns.next():
        turns.start(ticket)
    turns.add(short := run_of(visitor, "short"), 2)
    assert turns.next().run is short and turns.places(lambda ticket: ticket.seconds)[short.id] == (0, 0)


def test_runs_stopped_before_their_first_point_cost_nothing(monkeypatch):
    quota.save({"stored": 2})
    scheduler = Scheduler()
    for visitor in ["ann"] * 3 + ["bob", "cy"]:
        scheduler.stop(scheduler.submit(visitor, SPRINT, "cpu"))
    assert len(store.stored("ann")) == 1
    monkeypatch.setattr(store, "EMPTY_SECONDS", 0)
    kept = [stored_copy("sprint", "ann", status=status) for status in ("stopped", "finished")]
    with pytest.raises(LabError, match="None of them is yours"):
        scheduler.submit("newcomer", SPRINT, "cpu")
    assert store.stored("*") == kept[::-1]


def test_a_limit_of_zero_is_refused_and_nothing_is_saved():
    with pytest.raises(LabError, match="Nothing is saved: the limit on estimated minutes for a run"):
        quota.save({"minutes": 0, "stored": 7})
    assert quota.limits() == Limits()


def test_a_deleted_run_has_no_download_and_a_damaged_one_can_be_deleted():
    run = stored_copy("sprint", "ann")
    with zipfile.ZipFile(io.BytesIO(run.as_zip())) as archive:
        assert recipe.parse(archive.read(f"{run.folder_name}/recipe.toml"), "") == run.recipe
    (run.folder / RECORD).write_text("{")
    assert store.stored_by_folder("*") == {run.folder: None}
    store.delete(run.folder)
    assert not run.folder.exists()
    with pytest.raises(LabError, match="has been deleted"):
        run.as_zip()


def test_a_crowds_pace_sets_the_wait_and_leaves_a_lone_runs_estimate_alone():
    pace, alone = Pace(), estimate.seconds(SPRINT)
    assert pace.slowdown(1) == 1 < pace.slowdown(2) < pace.slowdown(120)
    assert pace.is_known(3) and not pace.is_known(120)
    for _ in range(30):
        pace.note(SPRINT, 5 * alone, was_shared=True)
    assert pace.slowdown(120) == pytest.approx(5, rel=0.05) and pace.seconds_for(SPRINT) == alone
    assert pace.is_known(120)
