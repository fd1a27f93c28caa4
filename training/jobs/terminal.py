"""Train in a terminal or a notebook: a progress bar, and a line per epoch."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from core.analysis import findings
from core.ink.extra_data import load
from core.recipes.recipe import Recipe
from core.runs.run import LOG, Device, Row, Run
from training.jobs import machine
from training.jobs.execute import execute

REDRAWS_A_SECOND = 3  # each takes the interpreter away from the loop


@contextmanager
def _progress_bar(console: Console) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the share that is done, and a few words."""
    if not Console().is_jupyter:
        columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}"))
        with Progress(*columns, console=console, refresh_per_second=REDRAWS_A_SECOND) as progress:
            task = progress.add_task("", total=1)
            yield lambda share, words: progress.update(task, completed=share, description=words)
        return
    # In a notebook, rich's own bar would need ipywidgets.
    from IPython.display import HTML, display

    bar, drawn = display(HTML("<progress></progress>"), display_id=True), 0.0

    def show(share: float, words: str) -> None:
        nonlocal drawn
        if time.monotonic() > drawn + 1 / REDRAWS_A_SECOND:
            drawn = time.monotonic()
            bar.update(HTML(f'<progress value="{share:.3f}"></progress> {share:.0%} · {words}'))

    yield show
    bar.update(HTML(""))


def train_in_terminal(recipe: Recipe, device: Device, folder: Path, extra_data: Sequence[Path] = ()) -> Run:
    machine.pick_device(device)  # refuse before a folder is made
    extra = [load(path) for path in extra_data]
    run = Run.create(folder, recipe, device)
    console = Console(force_jupyter=False, markup=False, highlight=False, soft_wrap=True)
    console.print(f"{recipe.name}: {recipe.parameters:,} parameters, seed {recipe.seed}, into {run.folder}")
    with machine.borrowed(), _progress_bar(console) as show:

        def watch(table: str, row: Row) -> None:
            if table == LOG:
                name = recipe.held_out
                console.print(
                    f"epoch {row['epoch']:>4.3g}  train loss {row['train_loss']:.4f}"
                    f"  {name} loss {row[f'{name}_loss']:.4f}  {name} accuracy {row[f'{name}_accuracy']:.2%}"
                    f"  {row['seconds']:.1f} s"
                )
            else:
                show(row["epoch"] / recipe.epochs, f"loss {row['loss']:.4f}")

        execute(run, watch, extra)
    if run.finished:
        record = run.record
        console.print(f"Data: {run.trained_on}.")
        console.print(f"Trained in {record.train_seconds:.1f} s on {record.device}.", end=" ")
        console.print(f"{run.model_path} scores {record.test_accuracy:.2%} on the test set.")
        if record.message:
            console.print(record.message)
    elif run.record.status != "failed":  # which the caller raises
        print(f"The run is marked {run.record.status}. {run.record.message}", file=sys.stderr)
    for finding in run.record.findings:
        console.print(findings.as_a_line(finding))
    if run.finished and not run.record.findings:
        console.print(f"No findings. {findings.SOUND}")
    return run
