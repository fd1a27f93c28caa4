"""The verdict on an attempt at a mystery. Its findings wait until they are asked for."""

import streamlit as st

from core.analysis import mysteries
from core.runs.run import Run


def keeps_its_secret(run: Run) -> bool:
    return mysteries.is_an_attempt(run) and st.session_state.get("revealed") != run.id


def verdict(run: Run) -> None:
    conditions = mysteries.conditions(run) if run.finished else []
    is_mended = run.finished and all(is_met for is_met, _ in conditions)
    badge = ":green-badge[:material/check: Mended]" if is_mended else ":orange-badge[Not mended yet]"
    marks = [f":gray-badge[:material/{'check' if is_met else 'close'}: {words}]" for is_met, words in conditions]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"{badge} {' '.join(marks)}", width="content")
        if run.record.findings and keeps_its_secret(run):
            st.button("Reveal", on_click=lambda: st.session_state.update(revealed=run.id))
        if is_mended and (following := mysteries.after(run.recipe.name)):
            st.page_link("pages/train.py", label="Next mystery", query_params={"recipe": following})
