"""What a run that has ended offers: its outcome, files, results and how to reproduce it."""

from functools import partial

import streamlit as st

from core.analysis import findings, floor, mysteries, published
from core.errors import LabError
from core.models import answers, model
from core.recipes import reproduce
from core.runs.record import Finding
from core.runs.run import LOG, Run
from pages.widgets import mystery
from pages.widgets.text import download, escape_markdown, table

SEALED = "not until it is handed in"


def _show_finding(finding: Finding) -> None:
    place = f"{escape_markdown(finding.file or '')}, line {finding.line}: " if finding.line else ""
    st.markdown(f":orange-badge[{escape_markdown(finding.name)}] {place}{escape_markdown(finding.text)}")


def outcome(run: Run) -> None:
    """How it ended, and the first of its findings."""
    record, label, found = run.record, escape_markdown(run.label), findings.recorded(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        if not run.has_model:
            st.markdown(f"**{label}: {record.status}.** {escape_markdown(record.message)}")
        else:
            lead = f"The shipped run of **{label}**" if run.shipped else f"**{label}** finished. It"
            accuracy, images = run.score
            st.markdown(
                f"{lead} scores **{accuracy:.2%}** on the {images} set, after {record.train_seconds:.1f} s.",
                width="content",
            )
            model_link = partial(st.page_link, query_params={"model": run.id})
            if run.is_sealed:
                homework = {"challenge": record.challenge, "run": run.id}
                st.page_link("pages/homework.py", label="Hand it in", icon=":material/send:", query_params=homework)
            else:
                model_link("pages/draw.py", label="Draw for this model", icon=":material/draw:")
            model_link("pages/inside.py", label="Look inside", icon=":material/search:")
    if run.has_model and record.message:
        st.caption(escape_markdown(record.message))
    if mysteries.is_an_attempt(run):
        mystery.verdict(run)
    elif run.finished and not found:
        st.markdown(f":green-badge[:material/check: sound] {findings.SOUND}")
    if found and not mystery.keeps_its_secret(run):
        _show_finding(found[0])


def later_findings(run: Run) -> None:
    if mystery.keeps_its_secret(run):
        return
    for finding in findings.recorded(run)[0 if run.active else 1 :]:
        _show_finding(finding)
    if run.finished and not run.is_script and (least := floor.of_recipe(run.recipe)):
        loss = run.rows(LOG)[-1][f"{run.recipe.held_out}_loss"]
        question = f"Why is its loss {loss:.2f}, and never below {least.loss:.3f}?"
        label = question if least.is_a_fault else f"Its floor of {least.loss:.3f} is no fault"
        st.page_link("pages/loss_floor.py", label=label, icon=":material/help:", query_params={"loss": f"{loss:.3f}"})
    if run.shipped and run.extra_data:
        st.caption("It also learned from real pen strokes and scans. A run made here has no such extra data.")


def _table(run: Run) -> list[tuple[str, str, str]]:
    record, name = run.record, run.recipe.held_out
    rows = [
        ("Test accuracy of the ONNX file", SEALED if run.is_sealed else f"{record.test_accuracy:.2%}", "run.json"),
        ("Parameters", f"{record.parameters:,}", "run.json"),
        ("Trained on", run.trained_on, "run.json"),
        ("Training time", f"{record.train_seconds:.1f} s", "run.json"),
        ("File size", f"{run.model_path.stat().st_size:,} bytes", "model.onnx"),
    ]
    if record.calibration:
        rows.append(("Not sure below", f"{record.calibration.unsure_below:.1%} confidence", "run.json"))
    for last in run.rows(LOG)[-1:]:
        rows += [
            (f"{name.capitalize()} accuracy, last epoch", f"{last[f'{name}_accuracy']:.2%}", LOG),
            (f"{name.capitalize()} loss, as trained", f"{last[f'{name}_loss']:.4f}", LOG),
            (f"{name.capitalize()} cross-entropy", f"{last[f'{name}_cross_entropy']:.4f}", LOG),
            ("Train loss, last epoch", f"{last['train_loss']:.4f}", LOG),
            ("Train accuracy, last epoch", f"{last['train_accuracy']:.2%}", LOG),
        ]
    if run.shipped and (theirs := published.figures().get(run.id)):
        rows.append(("Published test accuracy", f"{theirs.accuracy:.2%}", theirs.source))
    return rows


def whole_run(run: Run) -> None:
    download("Whole run", run.as_zip, f"{run.folder_name}.zip")


def details(run: Run) -> None:
    model.load(run.model_path)  # never offer a damaged file
    if not answers.is_its_own_model(run):
        raise LabError(f"The {run.model_path.name} of {run.label} is not the model that it trained.")
    record = run.record
    results, recipe = st.columns(2, gap="large")
    with results:
        st.header("Results", anchor=False)
        table(("Result", "Value"), [row[:2] for row in _table(run)])
    with recipe:
        st.header("Files", anchor=False)
        with st.container(horizontal=True):
            download("ONNX model", lambda: run.files()[run.model_path.name], run.model_path.name)
            download("Log", lambda: run.files()[LOG], LOG)
            download("Recipe", run.recipe.to_toml(), reproduce.RECIPE_FILE)
            whole_run(run)
        st.header("Reproduce it", anchor=False)
        st.code(record.command, "bash", wrap_lines=True)
    with recipe.expander("Versions, commit and sources"):
        table(("Result", "From"), [(name, source) for name, _, source in _table(run)])
        versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
        st.markdown(
            f"- **Hardware:** {escape_markdown(record.hardware)}, {record.device}, {record.threads} threads, "
            f"{record.precision}\n"
            f"- **Versions:** {escape_markdown(versions)}\n"
            f"- **Commit:** {escape_markdown(record.commit) or 'not run from a git checkout'}"
        )
        st.caption("The same seed on the same CPU, with as many threads, gives the same model to the last bit.")
