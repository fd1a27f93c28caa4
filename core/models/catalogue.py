"""The models that a page or the route can name: runs, and files that were given on the command line."""

import os
from dataclasses import dataclass
from pathlib import Path

from core import paths
from core.models import answers, model
from core.runs import moments
from core.runs.record import RECORD
from core.runs.run import Run

GIVEN_VARIABLE = "DIGITLAB_MODELS"  # how `cli.py app --model` tells the server; no page takes a path


@dataclass(frozen=True)
class Entry:
    id: str
    label: str
    path: Path
    run: Run | None = None
    step: int | None = None  # for the network as it was in the middle of its run

    @classmethod
    def of_run(cls, run: Run) -> "Entry":
        """A model that was copied into the folder has nothing to do with its record."""
        return cls(run.id, run.label, run.model_path, run if answers.is_its_own_model(run) else None)

    @classmethod
    def of_file(cls, path: Path, name: str = "") -> "Entry":
        in_a_run = path.name == paths.MODEL_FILE and path.with_name(RECORD).exists()
        if in_a_run and (run := Run.open(path.parent)).has_model and answers.is_its_own_model(run):
            return cls(name, path.parent.name, path, run)
        return cls(name, path.name, path)

    @property
    def name(self) -> str:
        return self.label if self.step is None else f"{self.label} at step {self.step:,}"

    @property
    def network(self) -> model.Model:
        return model.load(self.path)

    def earlier(self) -> list["Entry"]:
        """The networks that its run has kept from its moments."""
        kept = moments.weights(self.run.folder) if self.run else {}
        return [Entry(f"{self.id}@{step}", self.label, file, self.run, step) for step, file in kept.items()]

    def facts(self) -> str:
        if self.run and self.step is not None:
            return f"{self.run.record.parameters:,} parameters · as it was after {self.step:,} of its steps"
        if self.run:
            record, (score, images) = self.run.record, self.run.score
            return (
                f"{record.parameters:,} parameters · {score:.2%} on the {images} set · "
                f"{self.path.stat().st_size / 1000:,.0f} KB · trained in {record.train_seconds:.1f} s"
            )
        network = self.network
        pixels = {
            "guessed": f"pixels from {network.feeding.pixels}, a guess that --pixels can replace",
            "given": f"pixels from {network.feeding.pixels}, as given",
            "in the graph": "its pixels' scaling is in its graph",
        }[network.pixels_are]
        accuracy = f"{answers.of(self.path).accuracy:.2%} on the test set"
        return " ".join([f"{accuracy} · {pixels} · takes {network.takes} · gives {network.gives}.", *self.warnings()])

    def warnings(self) -> list[str]:
        network, found = self.network, []
        if network.is_poor:
            tried = "any of the usual scalings" if network.pixels_are == "guessed" else "these pixels"
            found.append(
                f"It stays under {model.TRUSTED_FROM:.0%} with {tried}, so none of its readings is called sure."
            )
        if network.softmaxes_in_a_row > 1:
            found.append("Its graph has two softmaxes in a row, which flattens every answer. Remove one.")
        elif network.gives == "probabilities" and network.softmaxes_in_a_row:
            found.append(
                "Its graph ends in a softmax: fine for use, but a bug if it was trained with CrossEntropyLoss."
            )
        return found


def _given_paths() -> dict[str, Path]:
    files = filter(None, os.environ.get(GIVEN_VARIABLE, "").split(os.pathsep))
    return {f"given-{number}": Path(file) for number, file in enumerate(files, 1)}


def given() -> list[Entry]:
    return [Entry.of_file(path, name) for name, path in _given_paths().items()]


def model_path(name: str) -> Path | None:
    """The file of the model with this name. The name may come from a request."""
    name, _, step = name.partition("@")
    folder = paths.find_run_folder(name)
    final = folder / paths.MODEL_FILE if folder else _given_paths().get(name)
    if not (final and step):
        return final
    return {str(number): file for number, file in moments.weights(final.parent).items()}.get(step)


def locate(name_or_path: str) -> Entry:
    """Find a model by name or path. No visitor's text may get here."""
    path = model.locate(name_or_path).absolute()
    model.load(path)  # so that a file that is no digit model is refused here
    return Entry.of_file(path, path.parent.name)
