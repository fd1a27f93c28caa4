"""A model in words and numbers, for the Layers tab and for `inspect`."""

from collections import Counter
from typing import Any

from core.inside.network import Network, open_network
from core.mnist import SIDE
from core.models import answers
from core.models.catalogue import Entry
from core.recipes.layers import shape_text

COLUMNS = ("Layer", "Output", "Parameters", "Multiply-adds", "Receptive field")


def opened(entry: Entry) -> Network:
    return open_network(entry.path, entry.network, entry.run.record.recipe if entry.run else None)


def table(network: Network) -> list[tuple[str, ...]]:
    """A row of COLUMNS for each layer, and their total."""
    rows: list[tuple[str, ...]] = [
        (
            step.name,
            shape_text(step.shape).replace(" ", "\N{NBSP}"),
            step.arithmetic,
            f"{step.multiply_adds:,}",
            "the whole image" if step.field >= SIDE else f"{step.field} × {step.field}",
        )
        for step in network.steps[1:]
    ]
    work = sum(step.multiply_adds for step in network.steps)
    return [*rows, ("Total", "", f"{network.parameters:,}", f"{work:,}", "")]


def omissions(network: Network) -> str:
    """A sentence on what the table leaves out, or empty text."""
    counted = ", ".join(f"{count} × {operator}" for operator, count in Counter(network.left_out).items())
    return f"Left out, having no tensor of the image to show: {counted}." if counted else ""


def as_json(entry: Entry) -> dict[str, Any]:
    model, network = entry.network, opened(entry)
    return {
        "test_accuracy": answers.of(entry.path).accuracy,
        "parameters": network.parameters,
        "pixels": {**model.feeding.pixels._asdict(), "source": model.pixels_are},
        "takes": model.takes,
        "gives": model.gives,
        "layers": [
            {"name": step.name, "operator": step.operator, "shape": step.shape, "parameters": step.parameters}
            for step in network.steps[1:]
        ],
        "left_out": network.left_out,
        "warnings": entry.warnings(),
    }
