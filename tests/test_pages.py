"""The pages, where no browser is needed."""

import pytest

from tests.conftest import stored_copy
from tests.pages import open_page, words


@pytest.mark.parametrize(
    ("page", "address"),
    [
        ("draw", {"drawing": "eNqLjo7WMdAxiI3", "model": "smal", "source": "x"}),
        ("train", {"recipe": "eNpFjUEKwCAMBP", "run": "0123"}),
        ("loss_floor", {"classes": "1", "loss": "nan", "score": "x"}),
        ("compare", {"runs": "mlp,clas", "by": "sec"}),
    ],
)
def test_each_cut_or_altered_part_of_a_link_gets_a_message(page, address):
    assert ["link" in warning.value for warning in open_page(page, **address).warning] == [True] * len(address)


@pytest.mark.parametrize("tab", ["Layers", "Filters", "Why this answer", "Shift and rotate", "Mistakes", "Data"])
def test_each_tab_of_inside_opens_on_a_model_without_convs(tab):
    assert "read as **7**" in words(open_page("inside", model="mlp", tab=tab))


def test_filters_says_which_it_shows_and_what_the_rounded_products_add_up_to():
    page = open_page("inside", model="reader", tab="Filters")
    page.session_state.tab = "Filters"
    page.selectbox[-1].select_index(4).run()
    assert "Filters 0 to 63 of 160" in words(page) and "Rounded as shown" in words(page)


def test_a_run_that_a_link_has_named_can_be_picked_later():
    theirs = stored_copy("sprint", "ann")
    page = open_page("compare", runs=theirs.id)
    page.multiselect[0].set_value(["mlp"]).run()
    assert theirs.label in page.multiselect[0].options


def test_an_edited_preset_loses_its_description_and_has_a_way_back():
    page = open_page("train", recipe="lesson-zeros")
    assert "Broken on purpose" in words(page)
    page.session_state.draft.fields["init"] = "he"
    assert "Broken on purpose" not in words(page.run()) and page.session_state.draft.recipe().about == ""
    next(button for button in page.button if button.label == "Back to lesson-zeros").click().run()
    assert "Broken on purpose" in words(page)


def test_loss_floor_names_the_digit_that_the_bug_loses():
    assert "follow the 5s" in words(open_page("loss_floor"))


def test_inside_opens_on_a_moment():
    assert "as it was after 10 of its steps" in words(open_page("inside", model="starter", step="10"))
