"""Random recipes."""

from contextlib import suppress

from hypothesis import assume
from hypothesis import strategies as st

from core.errors import LabError
from core.recipes import recipe

convs = st.fixed_dictionaries(
    {
        "type": st.just("conv"),
        "channels": st.sampled_from([2, 4, 6]),
        "kernel": st.integers(1, 5),
        "show": st.booleans(),
    },
    optional={"stride": st.integers(1, 2), "padding": st.integers(0, 2), "bias": st.booleans(), "groups": st.just(2)},
)
anywhere = ["relu", "gelu", "silu", "tanh", "sigmoid", "batch_norm", "batch_norm", "dropout", "normalise"]


def of_type(*types):
    return st.sampled_from(types).map(lambda name: {"type": name})


@st.composite
def recipes(draw):
    layers = draw(st.sampled_from([[], [], [{"type": "edges", "padding": 1}]])).copy()
    layers += draw(st.lists(convs | of_type(*anywhere, "max_pool", "avg_pool", "dropout2d"), max_size=6))
    layers += [draw(of_type("flatten", "global_avg_pool")), {"type": "linear", "features": 10}]
    layers += draw(st.lists(of_type(*anywhere), max_size=2)) + draw(
        st.lists(of_type("softmax", "log_softmax"), max_size=1)
    )
    if draw(st.booleans()):  # a skip, somewhere that it fits
        place, over = draw(st.integers(1, len(layers))), draw(st.integers(1, 3))
        for start in range(place, 0, -1):
            with suppress(LabError):
                return recipe.validate({"layers": [*layers[:start], {"type": "skip", "over": over}, *layers[start:]]})
    try:
        return recipe.validate({"layers": layers})
    except LabError:
        assume(False)
