"""Digit Lab's command line. Each command imports what it needs, so that the quick ones start quickly."""

import json
import os
import shlex
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import digitlab
from core import paths
from core.errors import LabError, hush_pillow

cli = typer.Typer(
    help="Train a digit network, read handwriting with it, and account for its numbers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], Option(help="auto takes the best at hand.")]
ModelName = Annotated[str, Option(help="A shipped model's name, a run folder or an ONNX file.")]
PixelScale = Annotated[
    str | None,
    Option(metavar="MEAN,STD", help="Your own model gets (x - MEAN) / STD, for x from 0 to 1. By default, a guess."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]


def parse_value(text: str) -> Any:
    """A TOML value, or else the text itself, so that words need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_values(text: str) -> list[Any]:
    values = parse_value(f"[{text}]")
    return values if isinstance(values, list) and values else [parse_value(word.strip()) for word in text.split(",")]


def parse_settings(assignments: list[str] | None, parse: Callable[[str], Any] = parse_value) -> dict[str, Any]:
    if bad := [text for text in assignments or [] if "=" not in text]:
        raise LabError(f"--set takes key=value, such as optimiser.lr=0.01, not {bad[0]}.")
    return {key.strip(): parse(value) for key, value in (text.split("=", 1) for text in assignments or [])}


def use_pixels(given: str | None) -> None:
    """For each model of someone else's that this process loads."""
    if given:
        from core.models.feeding import Pixels
        from core.models.model import PIXELS_VARIABLE

        os.environ[PIXELS_VARIABLE] = ",".join(map(str, Pixels.parse(given)))


@cli.command()
def train(
    recipe: Annotated[str, Argument(help="A preset's name, or a TOML file.")],
    seed: Annotated[int | None, Option(help="Instead of the recipe's.")] = None,
    epochs: Annotated[float | None, Option(help="Instead of the recipe's.")] = None,
    device: Device = "auto",
    out: Annotated[Path | None, Option(help="The run folder. By default, a new one in your data folder.")] = None,
    settings: Annotated[list[str] | None, Option("--set", help="Change any key: --set optimiser.lr=0.01")] = None,
    extra_data: Annotated[
        list[Path] | None, Option(help="Labelled strokes (.jsonl), or a folder or zip of pictures by digit.")
    ] = None,
) -> None:
    """Train a network on MNIST and export it to ONNX."""
    from core.recipes.recipe import load

    given = {key: value for key, value in (("seed", seed), ("epochs", epochs)) if value is not None}
    chosen = load(recipe).changed(parse_settings(settings) | given)
    run = digitlab.train(chosen.model_dump(), out, device=device, extra_data=extra_data or ())
    raise typer.Exit(0 if run.finished else 1)


@cli.command()
def sweep(
    recipes: Annotated[list[str], Argument(help="Presets' names, or TOML files.")],
    out: Annotated[Path, Option(help="Gets a folder for each run. A second call goes on where the first stopped.")],
    seeds: Annotated[int, Option(min=1, help="How many, counted from 0.")] = 3,
    settings: Annotated[list[str] | None, Option("--set", help="A grid: --set optimiser.lr=0.1,0.01")] = None,
    device: Device = "auto",
    ray: Annotated[str | None, Option(help="A Ray cluster's address, such as 10.0.0.5:6379.")] = None,
) -> None:
    """Train recipes with several seeds and settings, and give their means and spreads."""
    from core.analysis.sweep import plan
    from core.recipes.recipe import load
    from training.jobs.sweep import sweep_in_terminal

    variants = plan([load(name) for name in recipes], parse_settings(settings, parse_values), seeds, out)
    raise typer.Exit(0 if sweep_in_terminal(variants, device, out, ray) else 1)


@cli.command()
def read(
    files: Annotated[list[Path], Argument(help="Pictures, or .jsonl files of strokes.", readable=False)],
    model: ModelName = paths.DEFAULT_MODEL,
    pixels: PixelScale = None,
    as_json: AsJson = False,
) -> None:
    """Read the handwritten digits in pictures and drawings."""
    from core.ink.inputs import read_files
    from core.models.model import load, locate

    use_pixels(pixels)
    network = load(path := locate(model))
    if not network.is_ours and (not as_json or network.is_poor):
        from core.models.catalogue import Entry

        print(f"{path.name}: {Entry.of_file(path).facts()}", file=sys.stderr)
    failed = False
    for result in read_files(files, network):
        failed |= result["status"] == "error"
        if as_json:
            print(json.dumps(result))
        elif result["status"] == "error":
            print(f"{result['source']}: error: {result['message']}")
        elif result["status"] == "blank":
            print(f"{result['source']}: blank")
        else:
            text = result["text"].replace("\n", " / ")
            doubt = "not sure, " if result["status"] == "unsure" else ""
            print(f"{result['source']}: {text} ({doubt}{result['confidence']:.1%}) {result.get('reason', '')}".rstrip())
    raise typer.Exit(int(failed))


@cli.command()
def inspect(
    model: Annotated[str, Argument(help="A shipped model's name, a run folder or an ONNX file.")],
    pixels: PixelScale = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on MNIST's test set, and list its layers and parameters."""
    from rich.console import Console
    from rich.table import Table

    from core.inside import summary
    from core.models import catalogue

    use_pixels(pixels)
    entry = catalogue.locate(model)
    if as_json:
        print(json.dumps(summary.as_json(entry)))
        return
    table = Table(*summary.COLUMNS, box=None, pad_edge=False)
    for row in summary.table(network := summary.opened(entry)):
        table.add_row(*row)
    print(f"{entry.label}: {entry.facts()}\n")
    Console(markup=False, highlight=False, emoji=False).print(table, summary.omissions(network))


@cli.command(context_settings={"allow_extra_args": True, "allow_interspersed_args": False})
def watch(
    context: typer.Context,
    script: Annotated[Path, Argument(help="Your own PyTorch script. What follows it are its own arguments.")],
    out: Annotated[Path | None, Option(help="The run folder. By default, a new one in your data folder.")] = None,
) -> None:
    """Run a training script unchanged, and say what is silently wrong in it."""
    from training.watch.script.runner import run_script

    run_script(script, context.args, out)


@cli.command()
def floor(
    classes: Annotated[int, Option(help="The number of classes, K.")] = 10,
    loss: Annotated[float | None, Option(help="Where your loss is stuck.")] = None,
    as_json: AsJson = False,
) -> None:
    """The floor that a softmax before CrossEntropyLoss puts under the loss, and what a plateau means."""
    from core.analysis import plateau

    facts = plateau.explain(classes, loss)
    if as_json:
        print(json.dumps(facts))
        return
    print(f"With {classes:,} classes and softmax twice, the floor is {facts['floor']:.4f}", end=" ")
    print(f"and the ceiling {facts['ceiling']:.4f}. An even guess costs {facts['chance']:.4f}.")
    if loss is not None:
        causes = [f"- {cause['name']}: {cause['text']}" for cause in facts["causes"]]
        print(f"\nA loss stuck at {loss:g}:", *causes or [plateau.NONE_OF_THESE], sep="\n")


@cli.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def app(
    context: typer.Context,
    models: Annotated[
        list[str] | None, Option("--model", help="An ONNX file or a run folder, to list as well.")
    ] = None,
    pixels: PixelScale = None,
    share: Annotated[bool, Option("--share", help="Give it a public address, through cloudflared.")] = False,
) -> None:
    """Start the app. Further options go to `streamlit run`, such as --server.port 8600."""
    use_pixels(pixels)
    if share:
        from core.server import tunnel

        os.environ[tunnel.PROGRAM_VARIABLE] = tunnel.find_program()
    if models:
        from core.models import catalogue

        entries = [catalogue.locate(name) for name in models]
        print(*(f"{entry.label}: {entry.facts()}" for entry in entries), sep="\n", flush=True)
        os.environ[catalogue.GIVEN_VARIABLE] = os.pathsep.join(str(entry.path) for entry in entries)
    # A Space shows the app in another site's iframe, where uploads need this kind of cookie.
    framed = ["--server.xsrfCookieSameSite=none", "--server.xsrfCookiePartitioned=true"] if paths.space_host() else []
    from streamlit.web.cli import main as streamlit

    streamlit(["run", str(paths.ROOT / "app.py"), *framed, *context.args], "streamlit")


@cli.command()
def export_site(
    folder: Annotated[Path, Argument(help="New or empty.")],
    model: ModelName = paths.DEFAULT_MODEL,
    pixels: PixelScale = None,
) -> None:
    """Write a static page that reads a drawn digit in the browser, with no server code."""
    from core.models import catalogue
    from core.publish import site

    use_pixels(pixels)
    site.export(catalogue.locate(model), folder)
    print(f"Wrote the page. To see it: python -m http.server --bind localhost --directory {shlex.quote(str(folder))}")


@cli.command()
def deploy(
    space: Annotated[str, Argument(metavar="OWNER/NAME", help="The Hugging Face Space to create or update.")],
    static: Annotated[bool, Option("--static", help="The free static page, instead of the whole app.")] = False,
    model: Annotated[str | None, Option(help="For --static: a shipped model's name, a run folder or a file.")] = None,
    pixels: PixelScale = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would be sent, and send nothing.")] = False,
) -> None:
    """Put the app on a public Hugging Face Space."""
    from tempfile import TemporaryDirectory

    from core.models import catalogue
    from core.publish.deploy import check_name, require_token, stage, upload

    check_name(space)
    use_pixels(pixels)
    if model and not static:
        raise LabError("--model is for --static. The whole app takes the shipped models.")
    if not dry_run:
        require_token()
    with TemporaryDirectory() as scratch:
        sizes = stage(Path(scratch), catalogue.locate(model or paths.DEFAULT_MODEL) if static else None)
        summary = f"{len(sizes)} files, {sum(sizes.values()) / 1e6:.1f} MB"
        if dry_run:
            print(
                *(f"{size:>11,}  {name}" for name, size in sizes.items()), f"Would send {summary} to {space}.", sep="\n"
            )
        else:
            print(f"Sent {summary}. Share {upload(Path(scratch), space, static)}")


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for any file's name
    hush_pillow()
    try:
        cli()
    except LabError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:  # such as a full disk, or a folder that cannot be written to
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")


if __name__ == "__main__":
    main()
