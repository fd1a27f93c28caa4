"""Train in a terminal: a progress bar, and a line per epoch."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, TextColumn

from core.extra_data import load
from core.recipe import Recipe
from core.runs import LOG, Device, Row, Run
from training import machine
from training.execute import execute


def train_in_terminal(recipe: Recipe, device: Device, folder: Path, extra_data: Sequence[Path] = ()) -> Run:
    machine.pick_device(device)  # refuse before a folder is made
    extra = [load(path) for path in extra_data]
    machine.prepare()
    run = Run.create(folder, recipe, device)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(f"{recipe.name}: {recipe.parameters:,} parameters, seed {recipe.seed}, into {run.folder}")
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[loss]}"))
    # Each redraw takes the interpreter away from the loop, so there are few.
    with Progress(*columns, console=console, refresh_per_second=3) as progress:
        task = progress.add_task("training", total=recipe.epochs, loss="")

        def watch(table: str, row: Row) -> None:
            if table == LOG:
                console.print(
                    f"epoch {row['epoch']:>4.3g}  train loss {row['train_loss']:.4f}  test loss {row['test_loss']:.4f}"
                    f"  test accuracy {row['test_accuracy']:.2%}  {row['seconds']:.1f} s"
                )
            else:
                progress.update(task, completed=row["epoch"], loss=f"loss {row['loss']:.4f}")

        execute(run, watch, extra)
    if run.finished:
        record = run.record
        console.print(f"Data: {run.trained_on}.")
        console.print(f"Trained in {record.train_seconds:.1f} s on {record.device}.", end=" ")
        console.print(f"{run.model_path} scores {record.test_accuracy:.2%} on the test set.")
    return run
