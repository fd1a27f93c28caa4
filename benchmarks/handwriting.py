"""How well a model reads real handwriting: `python -m benchmarks.handwriting DATA [--model NAME_OR_PATH]`.

Only the writers and doodles that the shipped reader never trained on are scored.
"""

import csv
import io
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image, ImageDraw

from core.ink import extra_data
from core.ink.extra_data import Sample
from core.ink.pictures import Picture
from core.ink.pieces import Ink
from core.ink.reading import read
from core.ink.strokes import Drawing, Stroke
from core.models.model import load, locate
from core.paths import DEFAULT_MODEL
from core.runs import store

Case = tuple[Ink, str]
DOODLE = "doodle"


def held_out(name: str) -> set[str]:
    return next(set(used.held_out) for used in store.shipped()[DEFAULT_MODEL].record.data if used.name == name)


def unseen(path: Path) -> list[Sample]:
    writers = held_out(path.name)
    return [sample for sample in extra_data.load(path).samples if sample.writer in writers]


def drawing(strokes: list[Stroke]) -> Drawing:
    return Drawing([stroke.tolist() for stroke in strokes])


def unit(sample: Sample) -> list[Stroke]:
    """One unit tall, from the origin."""
    points = np.concatenate(sample.ink)
    return [(stroke - points.min(0)) / np.ptp(points[:, 1]) for stroke in sample.ink]


def painted(strokes: list[Stroke], rng: np.random.Generator) -> Picture:
    """As a paint program would save it: any size, place, brush and colours."""
    height, (paper, ink) = (
        rng.uniform(40, 300),
        [("white", "black"), ("black", "white"), ("white", "red")][rng.integers(3)],
    )
    margins, brush = rng.uniform(0.15, 1, (2, 2)) * height, max(int(height * rng.uniform(0.01, 0.16)), 1)
    image = Image.new("RGB", tuple((np.concatenate(strokes).max(0) * height + margins.sum(0)).astype(int)), paper)
    pen, file = ImageDraw.Draw(image), io.BytesIO()
    for stroke in strokes:
        pen.line([tuple(point) for point in stroke * height + margins[0]], ink, brush, "curve")
    image.save(file, "PNG")
    return Picture.open(file)


def numbers(samples: list[Sample], rng: np.random.Generator) -> Iterator[tuple[list[Stroke], str]]:
    """Real pen digits set side by side, in one to three lines."""
    for _ in range(150):
        strokes, lines = [], []
        for row in range(rng.integers(1, 4)):
            chosen, left = [samples[index] for index in rng.integers(len(samples), size=rng.integers(2, 7))], 0.0
            for sample in chosen:
                size, top = rng.uniform(0.8, 1.1), row * 1.6 + rng.uniform(0, 0.15)
                strokes += [stroke * size + [left, top] for stroke in unit(sample)]
                left += np.concatenate(unit(sample))[:, 0].max() * size + rng.uniform(0.08, 0.45)
            lines.append("".join(str(sample.label) for sample in chosen))
        yield strokes, "\n".join(lines)


def cases(data: Path) -> Iterator[tuple[str, list[Case]]]:
    rng = np.random.default_rng(0)
    pen = unseen(data / "strokes/pendigits.jsonl")
    yield "pen digits", [(drawing(list(one.ink)), str(one.label)) for one in pen]
    yield "the same, painted into files", [(painted(unit(one), rng), str(one.label)) for one in pen[::2]]
    yield "the same, set in lines: lines right", [(drawing(ink), text) for ink, text in numbers(pen, rng)]
    writers, scans = held_out("scans.zip"), extra_data.picture_files(data / "pictures/scans.zip")
    yield (
        "scanned cells",
        [(Picture.open(io.BytesIO(png)), str(label)) for label, who, _, png in scans if who in writers],
    )
    with (data / "pictures/photos/labels.csv").open() as file:
        labels = {row["file"]: row["text"].replace(" ", "\n") for row in csv.DictReader(file)}
    photos: list[Case] = [
        (Picture.open(io.BytesIO((data / "pictures/photos" / name).read_bytes())), text)
        for name, text in labels.items()
    ]
    yield "photos and paint files of one digit", [case for case in photos if len(case[1]) == 1]
    yield "photos of several digits: lines right", [case for case in photos if len(case[1]) > 1]
    yield "doodles", [(drawing(list(one.ink)), DOODLE) for one in unseen(data / "strokes/doodles.jsonl")]


def main(
    data: Path, model: str = DEFAULT_MODEL, mistakes: Annotated[bool, typer.Option(help="List them.")] = False
) -> None:
    """DATA holds strokes/pendigits.jsonl, strokes/doodles.jsonl, pictures/scans.zip and pictures/photos/labels.csv."""
    network = load(locate(model))
    print("| input | count | right | called unsure |\n|---|---|---|---|")
    for name, group in cases(data):
        results = [(read(ink, network).summary(), truth) for ink, truth in group]
        lines = [
            pair for result, truth in results for pair in zip_longest(truth.split(), result["text"].split()) if pair[0]
        ]
        right = np.mean([a == b for a, b in lines] if "lines" in name else [r["text"] == truth for r, truth in results])
        unsure = np.mean([result["status"] == "unsure" for result, _ in results])
        print(f"| {name} | {len(lines):,} | {'' if name == 'doodles' else f'{right:.1%}'} | {unsure:.1%} |", flush=True)
        if mistakes and name != "doodles":
            print([(truth, result["text"]) for result, truth in results if result["text"] != truth])


if __name__ == "__main__":
    typer.run(main)
