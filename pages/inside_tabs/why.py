"""What drove the answer: an occlusion map, and the class maps."""

import streamlit as st

from core.inside import evidence, figures
from pages.inside_tabs import Subject
from pages.widgets import figure


def show(subject: Subject) -> None:
    hiding, classes = st.columns([1, 2], gap="large")
    with hiding:
        st.header("Hide a part", anchor=False)
        falls = evidence.occlusion(subject.entry.network, subject.image, subject.answer)
        figure.show(figures.heat(subject.image, falls[None], [""], 252), "occlusion")
        st.markdown(
            f"A {evidence.PATCH} × {evidence.PATCH} square is blacked out at each place in turn. Where it is orange, "
            f"the log-odds of **{subject.answer}** fall, by up to {falls.max():.1f}: that ink spoke for the answer. "
            "Blue ink spoke against it."
        )
    with classes:
        st.header("A map for each digit", anchor=False)
        maps = evidence.class_maps(subject.network, subject.activations)
        if maps is None:
            st.markdown("Only a network that ends in a global average has class maps. This one does not; `small` does.")
            return
        captions = [f"{digit}: score {scores.mean():.1f}".replace("-", "−") for digit, scores in enumerate(maps)]
        figure.show(figures.heat(subject.image, maps, captions, 130), "class_maps")
        st.markdown(
            f"This network ends in an average, so a digit's score is the mean of a {maps.shape[1]} × {maps.shape[1]} "
            "map: orange is evidence for it, blue against. The maps are stretched over the image, so places are rough."
        )
