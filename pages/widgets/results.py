"""What a run that has ended offers: its outcome, files, results and how to reproduce it."""

import streamlit as st

from core.analysis import diagnosis, floor, published
from core.errors import LabError
from core.models import answers, model
from core.recipes import reproduce
from core.runs.run import LOG, Run
from pages.widgets.text import download, escape_markdown, table


def outcome(run: Run) -> None:
    record, label = run.record, escape_markdown(run.label)
    if not run.finished:
        alert = st.info if record.status == "stopped" else st.error
        alert(f"**{label}: {record.status}.** {escape_markdown(record.message)}")
        return
    lead = f"The shipped run of **{label}**" if run.shipped else f"**{label}** finished. It"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"{lead} scores **{record.test_accuracy:.2%}** after {record.train_seconds:.1f} s of training.",
            width="content",
        )
        st.page_link(
            "pages/draw.py",
            label="Draw for this model",
            icon=":material/draw:",
            query_params={"model": run.id},
        )
        st.page_link("pages/inside.py", label="Look inside", icon=":material/search:", query_params={"model": run.id})
        if (least := floor.of_recipe(run.recipe)) and (log := run.rows(LOG)):
            loss = log[-1]["test_loss"]
            question = f"Why is its loss {loss:.2f}, and never below {least.loss:.3f}?"
            if not least.is_a_fault:
                question = f"Its floor of {least.loss:.3f} is no fault"
            st.page_link(
                "pages/loss_floor.py", label=question, icon=":material/help:", query_params={"loss": f"{loss:.3f}"}
            )
    finding = diagnosis.diagnose(run)
    if finding.name != diagnosis.HEALTHY:
        st.markdown(f":orange-badge[{finding.name.capitalize()}] {finding.text}")
    if run.shipped and run.extra_data:
        st.caption("It also learned from real pen strokes and scans. A run made here has no such extra data.")


def _table(run: Run) -> list[tuple[str, str, str]]:
    record = run.record
    rows = [
        ("Test accuracy of the ONNX file", f"{record.test_accuracy:.2%}", "run.json"),
        ("Diagnosis", diagnosis.diagnose(run).name, LOG),
        ("Parameters", f"{record.parameters:,}", "run.json"),
        ("Trained on", run.trained_on, "run.json"),
        ("Training time", f"{record.train_seconds:.1f} s", "run.json"),
        ("File size", f"{run.model_path.stat().st_size:,} bytes", "model.onnx"),
    ]
    if record.calibration:
        rows.append(("Not sure below", f"{record.calibration.unsure_below:.1%} confidence", "run.json"))
    for last in run.rows(LOG)[-1:]:
        rows += [
            ("Test loss, as trained", f"{last['test_loss']:.4f}", LOG),
            ("Test cross-entropy", f"{last['test_cross_entropy']:.4f}", LOG),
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
        table(("Result", "Value", "From"), _table(run))
    with recipe:
        st.header("Files", anchor=False)
        with st.container(horizontal=True):
            download("ONNX model", lambda: run.files()[run.model_path.name], run.model_path.name)
            download("Log", lambda: run.files()[LOG], LOG)
            download("Recipe", run.recipe.to_toml(), reproduce.RECIPE_FILE)
            whole_run(run)
        st.header("Reproduce it", anchor=False)
        st.code(record.command, "bash", wrap_lines=True)
        versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
        st.markdown(
            f"- **Hardware:** {escape_markdown(record.hardware)}, {record.device}, {record.threads} threads\n"
            f"- **Versions:** {escape_markdown(versions)}\n"
            f"- **Commit:** {escape_markdown(record.commit) or 'not run from a git checkout'}"
        )
        st.caption("The same seed on the same CPU, with as many threads, gives the same model to the last bit.")
