"""Run a sweep in a terminal: a line for each run, then a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.table import Table

from core.analysis import sweep
from core.analysis.compare import MAX_COMPARED
from core.analysis.sweep import Summary, Trial
from core.runs import store
from core.runs.run import Device, Run
from training.jobs.cluster import train_on_ray


def _train_here(trials: Sequence[Trial], device: Device) -> Iterator[Run]:
    from training.jobs import machine
    from training.jobs.execute import execute

    machine.pick_device(device)
    machine.prepare()
    for trial in trials:
        execute(run := trial.create(device))
        yield run
        if run.record.status == "stopped":  # by Ctrl-C
            return


def _table(summaries: Sequence[Summary]) -> Table:
    table = Table("recipe", "seeds", "test accuracy, %", "seconds", "not finished", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for title, group, others in summaries:
        accuracy, seconds = group.result("test_accuracy"), group.result("train_seconds")
        results = (accuracy.text(100), seconds.text(decimals=1)) if accuracy and seconds else ("", "")
        rest = ", ".join(f"{count} {status}" for status, count in Counter(others).items())
        table.add_row(title, str(len(group.runs)), *results, rest)
    return table


def sweep_in_terminal(variants: Sequence[Sequence[Trial]], device: Device, out: Path, ray_address: str | None) -> bool:
    """Returns whether every run is settled."""
    console = Console(markup=False, highlight=False, emoji=False)
    trials = [trial for seed in zip(*variants, strict=True) for trial in seed]  # so that a cut sweep has some of each
    todo = [trial for trial in trials if not trial.settled]
    console.print(f"Runs in {out}: {len(todo)} to train, {len(trials) - len(todo)} done already.", soft_wrap=True)
    ended = train_on_ray(todo, device, ray_address) if ray_address else _train_here(todo, device)
    with suppress(KeyboardInterrupt):
        for number, run in enumerate(ended if todo else (), 1):
            record = run.record
            outcome = f"{record.test_accuracy:.2%}" if run.finished else f"{record.status}. {record.message}"
            console.print(f"{number}/{len(todo)}  {run.name}, seed {record.seed}: {outcome}", soft_wrap=True)
    summaries = sweep.summarise(variants)
    console.print("", _table(summaries), "")
    if out.is_dir():
        sweep.save(summaries, out)
        console.print(f"Means and standard deviations are in {out / sweep.SUMMARY}.", soft_wrap=True)
    if ids := store.enlist(trial.folder for variant in variants for trial in variant if trial.run):
        link = f"http://localhost:8501/compare?runs={','.join(ids[:MAX_COMPARED])}"
        console.print(f"With the app running, compare them at {link}", soft_wrap=True)
    return all(trial.settled for trial in trials)
