import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from core import mnist, paths
from core.errors import LabError
from core.ink import strokes
from tests.driving import SEVEN
from training.handwriting.ink_graph import InkGraph

drawings = st.lists(
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)), min_size=1, max_size=8), min_size=1, max_size=3
)


def centre_of_mass(images):
    y, x = np.mgrid[:28, :28]
    return np.array([(images * axis).sum() / images.sum() for axis in (x, y)])


@given(drawings, st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_size_and_place_make_no_difference(drawing, scale, offset):
    arrays = strokes.checked(drawing)
    moved = [(stroke + offset) * scale for stroke in arrays]
    np.testing.assert_allclose(strokes.draw(moved).centred, strokes.draw(arrays).centred, atol=0.01)


def test_a_digit_is_scaled_and_centred_as_mnists_are():
    image = strokes.draw(strokes.checked([[*SEVEN[0], (250, 270)]])).centred
    assert centre_of_mass(image) == pytest.approx(centre_of_mass(mnist.load("test").images()), abs=0.15)
    assert np.ptp(np.flatnonzero(image[0, 0].max(1) > 0.5)) + 1 == pytest.approx(20, abs=1)


def test_the_graph_draws_what_pillow_draws():
    points = np.array([[6, 5, 0], [20, 7, 1], [11, 23, 1], [4, 15, 0], [24, 16, 1]], np.float32)
    feed = {"points": points, "brush": np.array([3], np.float32), "fit": np.zeros(1, np.float32)}
    image = strokes._ink_graph().run(["image"], feed)[0]
    large = Image.new("L", (28 * 30,) * 2)
    pen = ImageDraw.Draw(large)
    for part in (points[:3], points[3:]):
        pen.line([tuple(point) for point in part[:, :2] * 30], 255, 90)
    for point in points[:, :2] * 30:
        pen.circle(tuple(point), 45, 255)
    assert np.abs(image[0, 0] - np.asarray(large.reduce(30)) / 255).mean() < 0.005

    feed["fit"] += 1
    source = InkGraph()(*map(torch.tensor, feed.values()))[0]
    np.testing.assert_allclose(strokes._ink_graph().run(["image"], feed)[0], source, atol=1e-4)
    assert b".py" not in paths.INK_GRAPH.read_bytes()


@pytest.mark.parametrize(
    ("drawing", "message"),
    [
        ("7", 'needs "strokes": a list'),
        ([[1, 2]], "Stroke 1 is not a list of"),
        ([[[0, 0]], [[1, 2], [3]]], "Stroke 2 is not a list of"),
        ([[["a", "b"]]], "Stroke 1 is not a list of"),
        ([[[float("nan"), 0]]], "not a finite number"),
        ([[[0, 0]] * 20_001], "at most 20,000 points"),
    ],
)
def test_bad_strokes_name_their_fault(drawing, message):
    with pytest.raises(LabError, match=message):
        strokes.checked(drawing)


def test_a_very_dense_drawing_looks_like_a_sparse_one():
    def seven(points):
        return [np.linspace((0, 0), (60, 0), points), np.linspace((60, 0), (20, 99), points), np.array([[70.0, 70]])]

    np.testing.assert_allclose(strokes.draw(seven(9_000)).centred, strokes.draw(seven(2)).centred, atol=0.01)
