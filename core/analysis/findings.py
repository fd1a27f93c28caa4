"""What is wrong with a run, the causes before their symptoms."""

from core.analysis import mistakes, symptoms
from core.mnist import CLASSES
from core.runs import moments
from core.runs.record import Finding, Status
from core.runs.run import LOG, STEPS, Run

SOUND = "Its layers, its gradients and its curves show no sign of a fault."


def of_run(run: Run, status: Status) -> list[Finding]:
    """Work them out from the files of a run that ends in this way."""
    losses = [row["loss"] for row in run.rows(STEPS)]
    if status != "finished":
        found = list(mistakes.in_recipe(run.recipe, losses[-1] if losses else None, went_badly=False))
        if status == "diverged":
            start = f"went from {losses[0]:.3g} to" if losses else "became"
            found.append(symptoms.diverged(f"The loss {start} NaN or infinity"))
        return found

    last = run.rows(LOG)[-1]
    accuracy = last[f"{run.recipe.held_out}_accuracy"]
    opening, recorded = moments.read(run.folder)
    measured = [moment for moment in recorded if moment.health]
    numbers = symptoms.Numbers(
        losses, opening, measured, CLASSES, accuracy, last["train_accuracy"], is_poor=accuracy < symptoms.GOOD
    )
    found = [*mistakes.in_recipe(run.recipe, losses[-1], numbers.is_poor), *numbers.causes()]
    explained = bool(found)
    outcome = numbers.at_chance(explained) or numbers.overfitting() or numbers.underfitting(explained)
    return [*found, *filter(None, [numbers.lost_class(), outcome])]


def recorded(run: Run) -> list[Finding]:
    """The findings in its record. A run of format 1 has none there, so they are worked out."""
    return of_run(run, run.record.status) if run.record.format == 1 else run.record.findings


def as_a_line(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}  " if finding.line else ""
    return f"{place}{finding.name}: {finding.text}"
