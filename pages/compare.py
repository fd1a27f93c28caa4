"""Set runs side by side."""

from functools import partial

import streamlit as st

from core import mnist
from core.analysis import compare, findings
from core.analysis.compare import MAX_COMPARED, SIGNIFICANT, Paired, SeedGroup
from core.charts import compare as charts
from core.charts.curves import ACCURACY, LOSS
from core.errors import LabError
from core.inside import figures
from core.models import answers
from core.runs import store
from core.runs.run import LOG, STEPS, Run
from pages.widgets import address, chart, figure, manage, mystery
from pages.widgets.progress import one_after_another
from pages.widgets.text import download, escape_markdown, prose, showing_errors, table
from pages.widgets.visitor import runs_to_choose

AT_FIRST = ["classic", "classic-fixed", "mlp", "small"]
AS_TRAINED = "Test loss, as trained"
LOSSES = {
    "Test cross-entropy": (LOG, "{held_out}_cross_entropy"),
    AS_TRAINED: (LOG, "{held_out}_loss"),
    "Training loss": (STEPS, "loss"),
}


def pick_runs() -> tuple[list[Run], list[Run]]:
    """The runs that are chosen, and all that could be."""
    linked = address.arriving("runs", lambda text: list(dict.fromkeys(filter(None, text.split(","))))[:MAX_COMPARED])
    wanted = linked or st.session_state.get("compared")
    choices = runs_to_choose(wanted or []) | {run.id: run for run in store.other_seeds()}
    own = [run.id for run in choices.values() if run.finished and not run.shipped]
    if wanted is None:
        wanted = own[:4] + AT_FIRST[len(own) :]
    elif not linked:
        new = [name for name in own if name not in st.session_state.known_runs and name not in wanted]
        wanted = (new + wanted)[:MAX_COMPARED]
    st.session_state.known_runs = set(own)
    if not linked and (gone := set(wanted) - choices.keys()):
        st.warning(f"{len(gone)} of the chosen runs {'has' if len(gone) == 1 else 'have'} been deleted.")
    if missing := set(linked or ()) - choices.keys():
        st.warning(f"{len(missing)} of the link's runs are not here. It may be cut short, or they were deleted.")
    st.session_state.compared = st.session_state.runs_choice = [name for name in wanted if name in choices]
    address.keep("runs", ",".join(st.session_state.compared))
    st.multiselect(
        "Runs",
        choices,
        format_func=lambda name: choices[name].label,
        key="runs_choice",
        on_change=lambda: st.session_state.update(compared=st.session_state.runs_choice),
        max_selections=MAX_COMPARED,
        placeholder="Choose runs. Those that differ only in their seed become a mean with a band.",
    )
    return [choices[name] for name in st.session_state.compared], list(choices.values())


def titled(title: str, groups: list[SeedGroup]) -> str:
    """The title with Test replaced by the kinds of held-out images that these runs are scored on."""
    return title.replace("Test", " or ".join(sorted({group.held_out for group in groups})).capitalize())


def is_whole(run: Run) -> bool:
    try:
        run.check_whole()
    except LabError as error:
        st.warning(escape_markdown(f"{error} It is left out."))
        return False
    return True


def gap(group: SeedGroup) -> str:
    trained, held_out = group.final("train_accuracy"), group.final("{held_out}_accuracy")
    return f"{100 * (trained.mean - held_out.mean):+.2f}" if trained and held_out else ""


def found_in(run: Run) -> str:
    if mystery.keeps_its_secret(run) and run.record.findings:
        return "revealed on Train"
    return "" if run.active else ", ".join(finding.name for finding in findings.recorded(run)) or "none"


def without_the_blown_up(groups: list[SeedGroup]) -> list[SeedGroup]:
    """One such run would press all the other curves into a line."""
    sound = [group for group in groups if not group.blew_up]
    if not 2 <= len(sound) < len(groups):
        return groups
    labels = escape_markdown("; ".join(group.label for group in groups if group.blew_up))
    return groups if st.toggle(f"Also draw what blew up or learned nothing: {labels}", key="blown_up") else sound


def settings_table(groups: list[SeedGroup], with_the_gap: bool) -> None:
    def results(field: str, scale: float, decimals: int) -> list[str]:
        return [
            spread.text(scale, decimals)
            if (spread := group.result(field))
            else ""
            if group.runs[0].finished
            else group.runs[0].record.status
            for group in groups
        ]

    rows = {}
    if any(validated := [group.final("validation_accuracy") for group in groups]):
        rows["validation accuracy, %"] = [spread.text(100) if spread else "" for spread in validated]
    if with_the_gap:
        rows["train minus held-out accuracy, points"] = list(map(gap, groups))
    rows |= {
        "test accuracy, %": results("test_accuracy", 100, 2),
        "seconds": results("train_seconds", 1, 1),
        "parameters": [f"{group.runs[0].record.parameters:,}" for group in groups],
        "findings": [found_in(group.runs[0]) for group in groups],
    } | compare.differences(groups)
    labels = [group.label for group in groups]
    if len(groups) > len(rows):
        table(["run", *rows], zip(labels, *rows.values(), strict=True))
    else:
        table(["setting", *labels], [(name, *values) for name, values in rows.items()])


@st.fragment
def noise_or_not(finished: list[Run], groups: list[SeedGroup]) -> None:
    titles = {group.runs[0].id: group.title for group in groups if len(group.runs) == 1}
    labels_by_id = {run.id: titles.get(run.id) or run.label for run in finished}
    by_label = {labels_by_id[run.id]: run for run in finished}
    leads = [labels_by_id[group.runs[0].id] for group in groups if group.runs[0].is_scored]
    second = list(by_label).index(leads[1]) if len(leads) > 1 else 1
    with st.container(horizontal=True):
        pair = [
            by_label[st.selectbox(label, by_label, at, width=260)]
            for label, at in (("This run", 0), ("against", second))
        ]
    with showing_errors():
        scored = [answers.of(run.model_path) for run in pair]
        paired, labels = Paired.of(*scored), mnist.labels("test")
        better = escape_markdown(labels_by_id[max(pair, key=lambda run: run.test_accuracy or 0).id])
        verdict = (
            f"{better} is better by more than noise"
            if paired.p_value < SIGNIFICANT
            else "The difference could be noise"
        )
        prose(
            f"**{verdict}:** {scored[0].accuracy:.2%} against {scored[1].accuracy:.2%}, with {paired.p_text} "
            "by McNemar's exact test on the images that only one of them gets right. That is about these two models. "
            "To judge their recipes, train several seeds of each."
        )
        columns, ranks = st.columns(2, gap="large"), list(range(max(map(len, paired))))
        ranks = figure.one_page(ranks, f"page.{pair[0].id}.{pair[1].id}", 16)
        for side, (column, run, only) in enumerate(zip(columns, pair, paired, strict=True)):
            with column:
                st.markdown(f"**{len(only):,} that only {escape_markdown(labels_by_id[run.id])} gets right**")
                shown = [only[rank] for rank in ranks if rank < len(only)]
                captions = [f"{labels[n]}, not {scored[1 - side].digits[n]}" for n in shown]
                figure.show(figures.test_images(shown, captions), f"only_{side}")


address.title("Compare runs")
chosen, everything = pick_runs()
chosen = list(filter(is_whole, chosen))
groups = compare.by_seed(chosen)
varied = compare.varied(groups)
groups = compare.by_what_differs(groups, varied)
with st.container(horizontal=True, vertical_alignment="bottom"):
    against = st.segmented_control("By", charts.AGAINST, required=True, **address.choice("by", charts.AGAINST))
    loss = st.selectbox(
        "Loss shown",
        LOSSES,
        format_func=lambda name: name.replace("Test", "Held-out"),
        width=220,
        **address.choice("curve", LOSSES),
    )
    shows_the_gap = st.toggle("Gap to training", **address.choice("gap", (False, True)))
    st.space("stretch")
    manage.buttons({run.folder: run for run in everything})
    if chosen:
        download("CSV", partial(compare.logs_as_csv, chosen), "runs.csv")
manage.warn_of_a_wiped_disk()
if not chosen:
    st.stop()

with st.container():
    one_after_another(chosen)
curves = st.container()
drawn = without_the_blown_up(groups) if varied else groups
if shows_the_gap and LOSSES[loss][0] == LOG:
    loss = AS_TRAINED  # as the training loss is
train_accuracy = "train_accuracy" if shows_the_gap else ""
train_loss = "train_loss" if shows_the_gap and loss == AS_TRAINED else ""
shown = [
    charts.overlay(
        titled("Test accuracy", groups), drawn, LOG, "{held_out}_accuracy", ACCURACY, against, train_accuracy
    ),
    charts.overlay(titled(loss, groups), drawn, *LOSSES[loss], LOSS, against, train_loss),
]
if len(varied) == 1:
    if all(run.recipe.epochs <= 1 for run in chosen) and not shows_the_gap:
        del shown[0]  # its one point for each run is in the next chart
    shown.insert(0, charts.accuracy_by_setting(titled("Test accuracy at the end", groups), groups, varied[0], drawn))
with curves:
    chart.show_in_a_row(shown)
if shows_the_gap:
    st.caption("Dashed is the mean over each epoch's training batches, with dropout and augmentation on.")
elif len(groups) < len(chosen):
    st.caption("A band, like a ±, is one standard deviation over the seeds.")

st.header("What differs", anchor=False)
settings_table(groups, shows_the_gap)
if not varied:
    chart.show_in_a_row(
        [
            charts.accuracy_against("Accuracy against size", groups, "parameters"),
            charts.accuracy_against("Accuracy against time", groups, "train_seconds"),
        ]
    )
    st.caption("The published times are from GPUs. Point at a mark for its source.")

if len(finished := [run for run in chosen if run.is_scored]) > 1:
    st.header("Is it more than noise?", anchor=False)
    noise_or_not(finished, groups)
