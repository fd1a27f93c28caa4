"""Drawings and pictures, from the ink to the text."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

import digitlab
from core import mnist
from core.errors import LabError
from core.ink.paper import ink_in
from core.ink.pictures import Picture
from core.ink.reading import read
from core.ink.strokes import Drawing
from core.models import model
from tests.handwriting import DIGITS, HOUSE, arc, encoded, strokes_of, written

TEXT = "2750\n4836"
numbers = st.lists(st.text("0123456789", min_size=1, max_size=5), min_size=1, max_size=3).map("\n".join)


def reading(ink):
    if isinstance(ink, Image.Image):
        ink = encoded(ink)
    ink = Picture.open(io.BytesIO(ink)) if isinstance(ink, bytes) else Drawing(ink)
    result = read(ink, model.load(model.locate("reader"))).summary()
    return result["status"], result["text"]


@given(numbers, st.randoms(use_true_random=False), st.floats(1e-3, 1e3))
def test_drawn_numbers_are_read_in_order_whatever_the_order_and_scale_of_the_strokes(text, random, scale):
    strokes = [(np.array(stroke) * scale).tolist() for stroke in strokes_of(text)]
    random.shuffle(strokes)
    assert reading(strokes) == ("ok", text)


@given(numbers, st.integers(2, 18))
def test_written_numbers_are_read_with_any_pen(text, pen):
    assert reading(written(text, pen=pen)) == ("ok", text)


@given(st.lists(st.lists(st.lists(st.integers(-5, 5), min_size=2, max_size=2), max_size=4), max_size=8))
def test_any_strokes_get_an_answer(strokes):
    status, text = reading(strokes)
    assert (status == "blank") == (not any(strokes)) and (text or status != "ok")


def test_a_doodle_is_unsure_and_keeps_a_guess():
    status, text = reading(HOUSE)
    assert status == "unsure" and text in DIGITS


def turned_with_exif():
    exif = Image.Exif()
    exif[0x0112] = 8
    return encoded(written(TEXT).rotate(-90, expand=True), "JPEG", exif=exif)


FILES = {
    **{
        form: lambda form=form: encoded(written(TEXT), form)
        for form in ("JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
    },
    **{mode: lambda mode=mode: encoded(written(TEXT).convert(mode), "TIFF") for mode in ("1", "P", "CMYK", "F")},
    "16-bit": lambda: encoded(Image.fromarray(np.asarray(written(TEXT, 200, 30, "L"), np.uint16) * 257)),
    "CMYK JPEG": lambda: encoded(written(TEXT).convert("CMYK"), "JPEG"),
    "EXIF": turned_with_exif,
    "black on nothing": lambda: encoded(written(TEXT, (0, 0, 0, 0), "black", "RGBA")),
    "white on nothing": lambda: encoded(written(TEXT, (255, 255, 255, 0), "white", "RGBA")),
    "transparent GIF": lambda: encoded(written(TEXT, (0, 0, 0, 0), "black", "RGBA"), "GIF"),
    "see-through margin": lambda: encoded(ImageOps.expand(written(TEXT, mode="RGBA"), 30, (0, 0, 0, 0))),
    "chalk": lambda: encoded(written(TEXT, "#243b30", "#dddddd")),
    "yellow": lambda: encoded(written(TEXT, ink="gold")),
    "black border": lambda: encoded(ImageOps.expand(written(TEXT), 8, "black")),
    "on a dark table": lambda: encoded(ImageOps.expand(written(TEXT), 200, "#332211").rotate(4, fillcolor="#332211")),
    "framed": lambda: encoded(ImageOps.expand(ImageOps.expand(written(TEXT), 4, "black"), 90, "white")),
    "many strips": lambda: encoded(written(TEXT, (0, 0, 0, 0), "black", "RGBA").resize((4501, 3703), Image.NEAREST)),
    "48 megapixels": lambda: encoded(written(TEXT, mode="L").resize((8000, 6000), Image.NEAREST), "JPEG"),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_of_file_reads_the_same(kind):
    assert reading(FILES[kind]()) == ("ok", TEXT)


def photographed(image, lines=None, squared=False, tilt=3):
    """On paper with lines of that grey, under a hand's shadow, with specks and grain."""
    rng = np.random.default_rng(0)
    paper = Image.new("L", (image.width * 2, image.height * 2), 255)
    for place in range(0, max(paper.size), 71) if lines else ():
        ImageDraw.Draw(paper).line([(0, place), (paper.width, place)], lines, 2)
        if squared:
            ImageDraw.Draw(paper).line([(place, 0), (place, paper.height)], lines, 2)
    paper = ImageOps.crop(paper.rotate(tilt, Image.BILINEAR), (image.width // 2, image.height // 2)).crop(
        (0, 0, *image.size)
    )
    for speck in rng.uniform(0, image.size, (12, 2)):
        ImageDraw.Draw(paper).circle(tuple(speck), 1.5, 70)
    y, x = np.mgrid[: image.height, : image.width] / image.width
    light = (0.9 - 0.25 * y) * (1 - 0.45 / (1 + np.exp((0.6 - x - 0.3 * y) * 80)))
    levels = np.minimum(paper, image.convert("L")) * light + rng.normal(0, 3, light.shape)
    return encoded(Image.fromarray(levels.clip(0, 255).astype(np.uint8)), "JPEG")


@pytest.mark.parametrize("text", [TEXT, "3"])
@pytest.mark.parametrize(("lines", "squared"), [(None, False), (190, True), (130, False), (130, True), (70, False)])
def test_shadows_specks_and_paper_lines(text, lines, squared):
    assert reading(photographed(written(text, ink="#404060", pen=4), lines, squared)) == ("ok", text)


@pytest.mark.parametrize("digit", DIGITS)
@pytest.mark.parametrize("pen", [5, 18, 22, 26, 34])
def test_a_digit_cropped_to_its_ink_keeps_all_of_it(digit, pen):
    image = written(digit, mode="L", pen=pen)
    margin = 30 * (digit == "1")  # or there would be no paper at all
    left, top, right, bottom = ImageOps.invert(image).getbbox()
    cropped = image.crop((left - margin, top, right + margin, bottom))
    grey = np.asarray(cropped)
    assert ink_in(grey)[grey == 0].mean() > 0.99
    assert reading(cropped) == ("ok", digit)


@pytest.mark.parametrize("digit", DIGITS)
def test_a_broad_brush_with_a_rough_edge(digit):
    image = ImageOps.expand(written(digit, pen=32), 20, "white")
    for x, y in np.concatenate(strokes_of(digit))[::2] * 2 + 20:
        ImageDraw.Draw(image).line([(x - 22, y), (x + 22, y)], "black", 3)
    assert reading(image)[1] == digit


def test_digits_that_touch_are_cut_apart():
    assert reading(written("30", pitch=58, pen=8)) == ("ok", "30")


def test_mnists_own_images_read_as_pictures():
    test = mnist.load("test")
    texts = [reading(Image.fromarray(pixels[0]))[1] for pixels in test.pixels[:300]]
    assert np.mean(np.array(texts) == test.labels[:300].astype(str)) >= 0.99


@pytest.mark.parametrize(
    "picture",
    [
        Image.new("L", (1, 1)),
        Image.new("RGB", (3000, 2), "white"),
        Image.new("RGBA", (200, 200)),
        photographed(Image.new("L", (700, 500), 255), 150, True),
    ],
    ids=["one pixel", "a strip", "transparent", "squared paper"],
)
def test_a_blank_picture(picture):
    assert reading(picture) == ("blank", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: b"<html>", "not a picture"),
        (lambda: encoded(written(TEXT))[:2000], "truncated"),
        (lambda: encoded(written(TEXT), "JPEG")[:9000], "truncated"),
        (lambda: encoded(Image.new("1", (12_000, 12_000))), "120 megapixels"),
        (lambda: encoded(Image.new("1", (1, 70_000))), "65,535 pixels a side"),
    ],
)
def test_a_bad_picture_names_its_fault(content, message):
    with pytest.raises(LabError, match=message):
        reading(content())


RING = arc(30, 50, 28, 50, 0, 360)


@pytest.mark.parametrize(
    ("strokes", "text"),
    [
        *(([RING, [[30 + x, 50 - y], [30 - x, 50 + y]]], "0") for x, y in [(20, 35), (40, 70), (0, 60), (-25, 45)]),
        ([arc(30, 20, 20, 20, 0, 360), arc(30, 73, 26, 27, 0, 360)], "8"),
        ([DIGITS["5"][0], [[14, -14], [60, -16]]], "5"),
        ([*DIGITS["2"], *(np.array(stroke) * 0.3 + [80, 70] for stroke in DIGITS["7"])], "27"),
    ],
)
def test_slashes_floating_parts_and_small_digits(strokes, text):
    assert reading(strokes) == ("ok", text)


@pytest.mark.parametrize("mark", [[[112, 140]], arc(112, 138, 3, 3, 0, 360), [[-10, 90], [25, 90]]], ids=len)
def test_a_point_or_a_sign_makes_a_reading_unsure_and_says_why(mark):
    result = digitlab.read([*strokes_of("27"), mark])
    assert result[:2] == ("unsure", "27") and "a point, a sign" in result.reason


def test_a_clear_digit_is_sure_and_a_dot_is_none():
    assert min(digitlab.read(strokes).confidence for strokes in DIGITS.values()) > 0.99
    assert reading([[[150, 150], [150.5, 150.5]]]) == ("unsure", "")


def test_light_colours_count_beside_dark_ones():
    image = written("123", pen=12)
    for digit, colour in ((1, "yellow"), (2, "cyan")):
        ImageDraw.Draw(image).line([(2 * x, 2 * y) for x, y in strokes_of("123")[digit]], colour, 12, "curve")
    assert reading(image) == ("ok", "123")


def test_small_writing_on_a_page_on_a_dark_table():
    page = ImageOps.expand(written(TEXT, 190, 90, "L", pen=2, zoom=0.4), 120, 190).rotate(5, expand=True, fillcolor=50)
    table = np.asarray(ImageOps.expand(page, (200, 350, 180, 60), 50))
    assert reading(Image.fromarray(table.astype(np.uint8))) == ("ok", TEXT)


def test_three_zeros_that_touch():
    image = Image.new("L", (700, 320), 255)
    for left, digit in ((30, "1"), (170, "0"), (284, "0"), (398, "0")):
        ImageDraw.Draw(image).line([(2 * x + left, 2 * y + 60) for x, y in DIGITS[digit][0]], 0, 8, "curve")
    assert reading(image)[1] == "1000"
