"""The test images that the model gets wrong."""

import streamlit as st

from core import mnist
from core.charts.bars import digit_bars
from core.charts.base import BLUE, Axis, colour
from core.inside import figures
from core.models import answers
from pages.inside_tabs import Subject
from pages.widgets import address, chart, figure, latest


def _look_at(index: int) -> None:
    latest.use(latest.TEST)
    address.set_bound("image", index)
    address.set_bound("tab", "Why this answer")


def show(subject: Subject) -> None:
    if subject.entry.run and subject.entry.run.is_sealed:
        st.info("This run is homework. Its mistakes on the test set are shown once it has been handed in.")
        return
    scored, labels = answers.of(subject.entry.path), mnist.labels("test")
    cell_key = f"confused.{subject.entry.id}"
    counts, chosen = scored.confusion(), st.session_state.get(cell_key)
    matrix, images = st.columns([2, 3], gap="large")
    with matrix:
        st.header(f"{(~scored.right).sum():,} of {len(labels):,} are wrong", anchor=False)
        cells = {"part": "confusion", "counts": counts.tolist(), "chosen": chosen}
        figure.show(cells, "confusion", figure.into(cell_key))
    with images:
        found = scored.most_confident((labels == chosen[0]) & (scored.digits == chosen[1]) if chosen else ~scored.right)
        heading = (
            f"{len(found):,} labelled {chosen[0]} and read as {chosen[1]}" if chosen else "The most confident errors"
        )
        st.header(heading, anchor=False)
        gallery = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            shown = figure.one_page(found, f"page.{subject.entry.id}.{chosen}", figures.MAX_PICTURES)
            if chosen:
                st.button("All errors", on_click=st.session_state.pop, args=(cell_key, None))
        captions = [f"{labels[n]} as {scored.digits[n]}\n{scored.confidence[n]:.1%}" for n in shown]
        with gallery:
            figure.show(figures.test_images(shown, captions), "errors", _look_at)
        st.caption("Pick a cell to see its images, and an image to see what drove that answer.")
    accuracy = counts.diagonal() / counts.sum(1)
    y = Axis("accuracy", "~%", ".2%", (max(int(accuracy.min() * 100) - 1, 0) / 100, 1))
    chart.show(digit_bars("Accuracy per digit", y, accuracy, colour(subject.entry.run) if subject.entry.run else BLUE))
