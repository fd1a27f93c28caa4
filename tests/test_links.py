import base64
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import LabError
from core.recipes import recipe
from core.server import links
from tests.driving import SEVEN
from tests.strategies import recipes

tenths = st.integers(-500, 4000).map(lambda whole: whole / 10)
drawings = st.lists(st.lists(st.lists(tenths, min_size=2, max_size=2), min_size=1, max_size=30), max_size=5)


@given(drawings)
def test_a_drawing_comes_back_the_same(drawing):
    assert links.to_drawing(links.of_drawing(drawing)) == drawing


@given(recipes(), st.text(min_size=1, max_size=60))
def test_a_recipe_comes_back_the_same(network, name):
    chosen = network.changed({"name": name, "optimiser.lr": 1 / 3})
    assert links.to_recipe(links.of_recipe(chosen)) == chosen


def test_no_cut_or_altered_link_passes_for_another():
    mine = recipe.load("reader").changed({"seed": 3})
    for text, parse in ((links.of_recipe(mine), links.to_recipe), (links.of_drawing(SEVEN), links.to_drawing)):
        for at in range(1, len(text)):
            with pytest.raises(LabError):
                parse(text[:at])
            try:
                assert parse(text[:at] + ("A" if text[at] != "A" else "B") + text[at + 1 :]) == parse(
                    text
                )  # spare bits
            except LabError as error:
                assert str(error) == links.BROKEN


@pytest.mark.parametrize(
    "content",
    [b"[" * 10**5, b" " * 10**7 + b"[]", b"5", b'{"layers": 1}', b"[[[1]]]", b"[[[1, 1e90]]]", b"\xff"],
    ids=len,
)
@pytest.mark.parametrize("parse", [links.to_recipe, links.to_drawing])
def test_well_packed_nonsense_gets_a_message(content, parse):
    with pytest.raises(LabError):
        parse(base64.urlsafe_b64encode(zlib.compress(content)).decode())
