"""Go back in a model's training, and see how its answer came about."""

import streamlit as st

from core.mnist import Images
from core.models.catalogue import Entry
from pages.widgets import address, figure

END = "all"


def pick(final: Entry) -> Entry:
    """The model after the chosen number of steps."""
    choices = {str(entry.step): entry for entry in final.earlier()} | {END: final}
    if len(choices) == 1:
        if final.run and final.run.record.format > 1:
            st.caption("This run has kept no earlier weights: its network is too large for that.")
        address.keep("step", "")
        return final
    key = f"step.{final.id}"
    wanted = address.arriving("step", str) or st.session_state.get(key, END)
    st.session_state[key] = wanted if wanted in choices else END
    step = st.select_slider("Steps of training", list(choices), key=key, persist_state="session")
    address.keep("step", "" if step == END else step)
    return choices[step]


def answers_over_time(final: Entry, shown: Entry, image: Images) -> None:
    if earlier := final.earlier():
        rows = [
            {"step": END if entry is final else entry.step, "probs": entry.network.probs(image)[0].round(3).tolist()}
            for entry in (*earlier, final)
        ]
        chosen = END if shown.step is None else shown.step
        figure.show({"part": "answers", "rows": rows, "chosen": chosen}, "answers_over_time")
