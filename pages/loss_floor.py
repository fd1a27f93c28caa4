"""Why a softmax before CrossEntropyLoss floors the loss at 1.461."""

import numpy as np
import streamlit as st

from core import mnist
from core.analysis import floor, published, twins
from core.charts import floor as floor_charts
from core.charts.bars import digit_bars
from core.charts.base import BLUE, RED, Axis
from core.inside import figures
from core.mnist import CLASSES
from core.models import model
from core.recipes import recipe
from core.runs.run import LOG
from core.server.scheduler import scheduler
from pages.widgets import address, chart, figure, learning
from pages.widgets.progress import live
from pages.widgets.stuck import stuck_at
from pages.widgets.text import PROSE_WIDTH, prose, showing_errors
from pages.widgets.visitor import visitor

PAIRINGS = """
| last layer and loss | verdict | least loss |
|---|---|---|
| logits, `CrossEntropyLoss` | :green-badge[harmless] | 0 |
| `log_softmax`, `NLLLoss` | :green-badge[harmless] | 0 |
| `log_softmax`, `CrossEntropyLoss` | :green-badge[harmless] | 0 |
| logits, `label_smoothing=0.2` | :green-badge[harmless] | {smoothed:.3f} |
| `softmax`, `CrossEntropyLoss` | :red-badge[wrong] | {least:.3f} |
| `softmax`, `NLLLoss` | :red-badge[wrong] | −1 |
"""


@st.fragment
def one_prediction() -> None:
    logits = np.zeros(CLASSES)
    logits[3] = 2
    logits[7] = st.slider(
        "Score for the true digit, 7 (its rival 3 scores 2, the rest 0)",
        step=0.5,
        **address.number("score", 6.0, -10.0, 15.0),
    )
    once = model.softmax(logits)
    cases = (
        ("Softmax once", once, floor.gradient_once, BLUE),
        ("Softmax twice", model.softmax(once), floor.gradient_twice, RED),
    )
    for column, (title, probs, gradient, colour) in zip(st.columns(2, gap="medium"), cases, strict=True):
        with column:
            chart.show(digit_bars(title, Axis("probability", "%", ".2%", (0, 1)), probs, colour))
            with st.container(horizontal=True):
                st.metric("Answer", int(probs.argmax()))
                st.metric("Loss", f"{-np.log(probs[7]):.4f}")
                st.metric("Gradient", f"{gradient(logits, 7)[7]:.2g}")


@st.fragment
def any_number_of_classes() -> None:
    words, picture = st.columns(2, gap="medium")
    with words:
        st.markdown(
            "1. `CrossEntropyLoss` expects raw scores. It takes their softmax $q$ and gives $-\\ln q_\\text{true}$.\n"
            "2. Here it is handed probabilities: at best 1 for the true class, and 0 for the other $K - 1$.\n"
            "3. The softmax of those gives the true class only $e / (e + K - 1)$.\n"
            "4. So the loss is never below $\\ln(e + K - 1) - 1$. A certain mistake costs exactly 1 more.\n\n"
            "The argmax is unharmed, since softmax keeps the order of its inputs. That is why the bug hides so well."
        )
        classes = st.number_input("Classes, K", width=200, **address.number("classes", CLASSES, 2, floor.MAX_CLASSES))
        with st.container(horizontal=True):
            st.metric("Floor", f"{floor.floor(classes):.4f}")
            st.metric("Ceiling", f"{floor.ceiling(classes):.4f}")
            st.metric("Most for one class", f"{100 * floor.top_probability(classes):.3g}%")
    with picture:
        chart.show(floor_charts.against_classes(classes))


title = st.container()
st.markdown(
    "These two runs differ in one layer: `classic` ends in a softmax, and `CrossEntropyLoss` then applies another. "
    "It gets most digits right, yet its loss never gets near zero."
)
queue, curves = st.container(), st.container(key="live")
with st.container(horizontal=True, vertical_alignment="bottom"):
    seed = st.number_input("Seed", width=150, **address.number("seed", 1, 0, recipe.MAX_SEED))
    missing = twins.still_to_train(visitor().runs(), seed)
    pressed = st.button("Train the twins again", icon=":material/play_arrow:")
    whose = st.empty()
if pressed:
    with showing_errors():
        for twin in missing:
            scheduler.submit(visitor().name, twin, "auto")
stored = visitor().runs()
own = twins.among(stored, seed)
shipped = twins.shipped()
with queue:
    live(stored)
with curves:
    watched = own or shipped
    lost = twins.lost_digit(watched)
    learning.show(watched, just_started=pressed, only=lost.digit if lost else None)
    if lost:
        prose(
            f"**Press Play, and follow the {lost.digit}s.** With the bug, the network reads none of them right until "
            f"step {lost.with_bug:,}; without it, it has begun to by step {lost.without:,}. A class that it is sure "
            "to be wrong about sends back next to no gradient."
        )

with showing_errors():  # a damaged twin leaves the shipped pair
    pair = own if twins.can_tell_the_story(own) else shipped
if pair is own:
    whose.markdown(f"These are your twins of seed {seed}: the fix gains **{100 * twins.gain(own):.2f} points**.")
elif own:
    whose.markdown(f"Above are your twins of seed {seed}. Until both finish, the rest is of the shipped pair.")
else:
    whose.markdown(f"This page shows the shipped pair, of seed 0. Train them to see your own, of seed {seed}.")
buggy, (first, *_, last) = pair[0], pair[0].rows(LOG)
with title:
    address.title(f"Why the loss stops at {last['test_loss']:.2f}")

st.header("The cause: softmax twice", anchor="cause")
one_prediction()
any_number_of_classes()

st.header(f"Why {last['test_loss']:.2f}, and not {floor.floor():.3f}", anchor="errors")
images = twins.per_image(model.load(buggy.model_path))
chart.show_in_a_row(
    [
        floor_charts.floor_plus_errors(buggy),
        floor_charts.per_image_losses(images.losses, buggy),
    ]
)
prose(
    "The only way down is to be certain, so nearly every image ends on the floor or on the ceiling: the two spikes. "
    f"Their mean is the floor plus the error rate, {floor.floor():.4f} + {1 - last['test_accuracy']:.4f} = "
    f"{floor.saturated_loss(last['test_accuracy']):.4f}, against {last['test_loss']:.4f} measured. "
    f"With one softmax, the same answers have a cross-entropy of {last['test_cross_entropy']:.3f}.\n\n"
    f"The training loss stays higher, at {last['train_loss']:.2f}, because dropout is on while it is measured: "
    f"the network then gets {1 - last['train_accuracy']:.1%} wrong."
)

st.header("The cost: it stops learning where it is most wrong", anchor="cost")
picture, examples = st.columns(2, gap="medium")
stuck, labels = images.stuck(), mnist.labels("test")
with picture:
    chart.show(floor_charts.gradients())
with examples:
    st.markdown(f"**{len(stuck)} test images get p(true) below {twins.STUCK_BELOW:.1%}.** Some, and their gradients:")
    shown = images.some_stuck(21)
    captions = [f"{labels[n]} as {images.probs[n].argmax()}\n{images.gradient(n):.1g}" for n in shown]
    figure.show(figures.test_images(shown, captions), "stuck_images")
seeds, with_bug, without, gain = twins.over_seeds()
prose(
    "The optimiser is handed the gradient, and the extra softmax multiplies that by p(true). Without it, "
    "each of these mistakes would push its true score up with a gradient of about −1. With it, they teach nothing.\n\n"
    f"Over {seeds} seeds, the accuracy is {with_bug.text(100)}% with the bug and "
    f"{without.text(100)}% without: **the fix gains {gain.text(100)} points** "
    "(mean and standard deviation)."
)

printed = published.figures()["classic"].printed_loss
batch_size = buggy.recipe.batch_size
batches = len(labels) // batch_size
st.header(f"A printed loss of {printed}?", anchor="printed")
st.latex(
    rf"\frac{{{batches} \text{{ batch means}} \times {first['test_loss']:.3f}}}{{{len(labels)} \text{{ images}}}}"
    rf" = {batches * first['test_loss'] / len(labels):.4f}",
    width="content",
)
prose(
    f"The tutorial's published log gives an average test loss of {printed} after one epoch, far below the floor. "
    f"Our run's loss was then {first['test_loss']:.3f}. Add up its {batches} batch means and divide by the number of "
    "images, and you get almost that figure: a mean divided twice. "
    ":orange-badge[Inference] The numbers fit, but this is our reading of them, not its author's."
)

st.header("The fix", anchor="fix")
st.code(
    "- return self.fc2(x).softmax(1)\n+ return self.fc2(x)",
    "diff",
    width=PROSE_WIDTH,
)
prose("Give the loss raw scores, and apply softmax only where you need probabilities, as the exported model does.")
st.markdown(PAIRINGS.format(smoothed=floor.least_loss(CLASSES, 0.2), least=floor.floor()), width=PROSE_WIDTH)
prose(
    "A second `log_softmax` changes nothing. Label smoothing has a floor too, but it is no fault: the target itself "
    "is unsure, and a wrong answer still gets its full gradient."
)

st.header("Is your own loss stuck?", anchor="stuck")
stuck_at()
st.page_link("pages/your_code.py", label="Let Digit Lab check your script", icon=":material/code:")
