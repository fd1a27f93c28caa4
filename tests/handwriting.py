"""Digits for the tests, as strokes and as pictures. They owe nothing to the styles that training synthesises."""

import io

import numpy as np
import pillow_heif
from PIL import Image, ImageDraw


def arc(x, y, radius_x, radius_y, start, end):
    angles = np.radians(np.linspace(start, end, 24))
    return np.stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)], axis=1).tolist()


# Each is 60 wide and 100 tall. The 4, 5, 7 and 8 are in two strokes, and those of the 4 and the 5 do not touch.
DIGITS = {
    "0": [arc(30, 50, 28, 50, 0, 360)],
    "1": [[[34, 0], [28, 100]]],
    "2": [[*arc(30, 25, 26, 25, 190, 390), [2, 100], [60, 98]]],
    "3": [[*arc(27, 24, 26, 24, 210, 450), *arc(27, 74, 31, 26, 270, 510)]],
    "4": [[[14, 0], [2, 55], [42, 55]], [[54, 8], [50, 100]]],
    "5": [[[10, 4], [6, 44], *arc(26, 70, 31, 30, 240, 500)], [[22, 2], [62, 0]]],
    "6": [[*arc(48, 65, 45, 65, 270, 180), *arc(30, 74, 27, 26, 180, -170)]],
    "7": [[[0, 2], [58, 0], [22, 100]], [[18, 52], [60, 50]]],
    "8": [arc(30, 23, 22, 23, 0, 360), arc(30, 73, 28, 27, 0, 360)],
    "9": [[*arc(28, 26, 26, 26, 360, 0), [50, 100]]],
}
HOUSE = [
    [(60, 150), (60, 270), (260, 270), (260, 150), (60, 150), (160, 50), (260, 150)],
    [(140, 270), (140, 200), (185, 200), (185, 270)],
]


def strokes_of(text, pitch=85):
    return [
        (np.array(stroke) + np.array([40 + column * pitch, 40 + row * 160 + column * 4])).tolist()
        for row, line in enumerate(text.split("\n"))
        for column, digit in enumerate(line)
        for stroke in DIGITS[digit]
    ]


def written(text, paper="white", ink="black", mode="RGB", pen=6, zoom=2, pitch=85):
    strokes = [np.array(stroke) * zoom for stroke in strokes_of(text, pitch)]
    image = Image.new(mode, tuple((np.concatenate(strokes).max(0) + 40 * zoom).astype(int)), paper)
    for stroke in strokes:
        ImageDraw.Draw(image).line([tuple(point) for point in stroke], ink, pen, "curve")
    return image


def encoded(image, form="PNG", **options):
    pillow_heif.register_heif_opener()
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()
