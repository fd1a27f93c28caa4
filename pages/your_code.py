"""Help with a learner's own training: a stuck loss, and how to have a script watched."""

import streamlit as st

from core import paths
from pages.widgets import address
from pages.widgets.stuck import stuck_at

address.title("Is your loss stuck?")
guess, watch = st.columns(2, gap="large")
with guess:
    st.header("What the number tells", anchor=False)
    stuck_at()
with watch:
    st.header("What the script tells", anchor=False)
    st.markdown("On your own machine, Digit Lab can run your PyTorch script unchanged, and name its silent mistakes.")
    st.code(f"{paths.COMMAND} watch train.py", "bash")
    st.markdown("Or, in a notebook:")
    st.code("import digitlab\n\nwith digitlab.watch() as run:\n    train(model)")
    st.markdown(
        "It finds a softmax too many, a missing `zero_grad()` or `eval()`, weights that never move, a test on the "
        "training data, and a dozen more, each with its line. The run appears on **Train**, and you can draw for a "
        "model that reads digits. This site never runs anyone's code."
    )
