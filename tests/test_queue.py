"""Turns and limits, with no worker."""

import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import estimate, paths, quota, recipe, runs
from core.errors import LabError
from core.quota import Limits
from core.runs import Run
from core.trainer import Trainer
from core.turns import Turns
from tests.conftest import stored_copy

SPRINT = recipe.load("sprint")


def run_of(visitor, number):
    return Run(paths.runs_folder() / visitor / str(number), None)


def test_a_newcomer_goes_before_anothers_second_run():
    turns = Turns()
    for number, visitor in enumerate("aaab"):
        turns.add(run_of(visitor, number), 10)
    turns.start(turns.next())
    assert turns.place(run_of("b", 3), lambda ticket: 4) == (0, 0)  # the other lane is free
    turns.start(turns.next())
    turns.add(run_of("c", 4), 10)
    assert "".join(ticket.run.visitor for ticket in turns) == "abcaa"
    left = {"a": 4, "b": 7}
    places = [turns.place(ticket.run, lambda running: left[running.run.visitor]) for ticket in turns.waiting]
    assert places == [(2, 4), (3, 7), (4, 17)]


@given(st.lists(st.sampled_from(["a", "a", "a", "b", "c", "d", "next", "stop"]), max_size=60))
def test_nobody_gets_more_than_two_runs_in_while_another_waits_for_one(events):
    turns, passed_by = Turns(), {}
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
    chosen, run = recipe.load(name), runs.shipped()[name]
    quota.check_recipe(chosen, 3 * estimate.seconds(chosen))
    assert 1 / 1.5 < estimate._by_formula(chosen) / run.wall_seconds < 1.5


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
        ({"epochs": 1000}, "minutes for a run"),
    ],
)
def test_too_large_a_run_is_refused_by_name_until_the_owner_lifts_the_limit(changes, limit):
    with pytest.raises(LabError, match=f"Over the limit on .*{limit}"):
        Trainer().submit("ann", SPRINT.changed(changes), "cpu")
    assert not runs.stored("*")
    quota.save(dict.fromkeys(Limits.model_fields, 10**12))
    assert Trainer().submit("ann", SPRINT.changed(changes), "cpu").active


@pytest.mark.parametrize(
    ("limit", "title"), [("waiting", "waiting runs"), ("stored", "stored runs"), ("queued_minutes", "in the queue")]
)
def test_a_share_is_limited_per_visitor_and_in_all_and_nothing_is_deleted(limit, title):
    quota.save({f"{limit}_each": 2, limit: 3})
    trainer, almost_a_minute = Trainer(), recipe.load("classic")
    for seed, visitor in enumerate(["ann", "ann", "bob"]):
        trainer.submit(visitor, almost_a_minute.changed({"seed": seed}), "cpu")
    for visitor, scope in (("ann", "per visitor"), ("bob", "in all")):
        with pytest.raises(LabError, match=f"{title}, {scope}"):
            trainer.submit(visitor, almost_a_minute.changed({"seed": 9}), "cpu")
    assert len(runs.stored("*")) == 3


def test_deleting_a_run_made_with_out_keeps_the_persons_folder(tmp_path):
    folder = stored_copy("sprint", "ann").folder.rename(tmp_path / "mine")
    (name,) = runs.enlist([folder])
    assert runs.enlist([folder]) == [name]
    runs.delete(runs.find(name).folder)
    assert runs.find(name) is None and Run.open(folder).model_path.exists()


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.floats(16, 1800)), max_size=15), st.sampled_from("az"))
def test_no_long_run_holds_up_a_short_one(long_runs, visitor):
    turns = Turns()
    for number, (name, seconds) in enumerate(long_runs):
        turns.add(run_of(name, number), seconds)
    while ticket := turns.next():
        turns.start(ticket)
    turns.add(short := run_of(visitor, "short"), 2)
    assert turns.next().run is short and turns.place(short, lambda ticket: ticket.seconds) == (0, 0)


def test_runs_stopped_before_their_first_point_cost_nothing(monkeypatch):
    quota.save({"stored": 2})
    trainer = Trainer()
    for visitor in ["ann"] * 3 + ["bob", "cy"]:
        trainer.stop(trainer.submit(visitor, SPRINT, "cpu"))
    assert len(runs.stored("ann")) == 1
    monkeypatch.setattr(runs, "EMPTY_SECONDS", 0)
    kept = [stored_copy("sprint", "ann", status=status) for status in ("stopped", "finished")]
    with pytest.raises(LabError, match="None of them is yours"):
        trainer.submit("newcomer", SPRINT, "cpu")
    assert runs.stored("*") == kept[::-1]


def test_a_limit_of_zero_is_refused_and_nothing_is_saved():
    with pytest.raises(LabError, match="Nothing is saved: the limit on estimated minutes for a run"):
        quota.save({"minutes": 0, "stored": 7})
    assert quota.limits() == Limits()


def test_a_deleted_run_has_no_download_and_a_damaged_one_can_be_deleted():
    run = stored_copy("sprint", "ann")
    with zipfile.ZipFile(io.BytesIO(run.as_zip())) as archive:
        assert recipe.parse(archive.read(f"{run.folder_name}/recipe.toml"), "") == run.recipe
    (run.folder / runs.RECORD).write_text("{")
    assert runs.stored_by_folder("*") == {run.folder: None}
    runs.delete(run.folder)
    assert not run.folder.exists()
    with pytest.raises(LabError, match="has been deleted"):
        run.as_zip()
