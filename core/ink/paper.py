"""Tell ink from paper, through uneven light, shadows and ruled lines."""

import cv2
import numpy as np
from numpy.typing import NDArray

from core.ink.decode import Grey

Strength = NDArray[np.float32]  # how much darker than the paper around it each pixel is, 0 to 1
Mask = NDArray[np.uint8]  # 1 on ink

FAINTEST_INK = 0.07
# Shares of the strongest ink: a mark counts if it is strong somewhere, and reaches as far as it is weak.
STRONG, WEAK = 0.56, 0.33
EDGE = 0.52  # of the strength of the stroke itself


def _dark_on_light(grey: Grey) -> Grey:
    """Ink is the finest thing that departs from the local median one way only. A page on a table is coarser."""
    scale = min(256 / max(grey.shape), 1)
    small = cv2.resize(grey, [max(round(side * scale), 1) for side in grey.shape[::-1]], interpolation=cv2.INTER_AREA)
    for share in (0.02, 0.05, 0.14, 0.4, 0.99):
        departure = small.astype(np.float32) - cv2.medianBlur(small, int(max(small.shape) * share) | 1)
        limit = 1500 * share  # or the few pixels at the corners of a page outweigh fine writing
        cubes = departure.clip(-limit, limit) ** 3
        if (np.abs(departure) > 10).mean() > 0.004 and abs(cubes.sum()) > 0.7 * np.abs(cubes).sum():
            break
    return 255 - grey if cubes.sum() > 0 else grey


def _peak(strength: Strength) -> float:
    """The level of the strongest ink, past a few stray pixels."""
    counts = np.bincount((strength * 255).astype(np.uint8).ravel(), minlength=256)[::-1].cumsum()
    return 1 - int(counts.searchsorted(max(strength.shape) / 6)) / 255


def _without_holes(narrow: Strength, wide: Strength, level: float) -> Strength:
    """A narrow window takes the spot where broad strokes meet for a shadow. A mark that is mostly ink is all ink."""
    dark, found = wide > level, narrow > level
    count, labels = cv2.connectedComponents(dark.astype(np.uint8))
    marks = np.asarray(labels, np.int32)
    mostly_ink = np.bincount(marks[dark], found[dark], count) > 0.7 * np.bincount(marks[dark], minlength=count)
    return np.where(mostly_ink[marks] & ~found, wide, narrow)


def _strength(grey: Grey, page: Mask) -> Strength:
    """Closing wipes out what is narrower than its window. The smallest that wipes out the ink keeps the shadows."""
    # In a photo, what is dark along the edge is the table. On a perfectly even page, it is a digit cropped close.
    even_page = (grey >= grey.max() - 1).mean() > 0.25
    candidates = []
    for share in (0.025, 0.06, 0.14, 0.32):
        window = int(max(grey.shape) * share) | 1
        edged = np.pad(grey, window // 2, "symmetric" if even_page else "edge")
        paper = cv2.morphologyEx(edged, cv2.MORPH_CLOSE, np.ones((window, window), np.uint8))
        paper = paper[window // 2 :, window // 2 :][: grey.shape[0], : grey.shape[1]].astype(np.float32)
        darker = (paper - grey) * page
        candidates.append(darker / np.maximum(paper, paper.max() / 3 + 1))  # dark surrounds are mostly noise
    peaks = [_peak(candidate) for candidate in candidates]
    enough = next(index for index, peak in enumerate(peaks) if peak >= 0.8 * max(peaks))
    chosen = min(enough + 1, len(candidates) - 1)  # one more, for where strokes meet
    # The rough edge of a broad brush passes for thin ink, but then a wider window finds much more that is as dark.
    areas = [int((candidate > 0.8 * peaks[enough]).sum()) for candidate in candidates]
    while chosen + 1 < len(candidates) and areas[chosen + 1] > 1.15 * areas[chosen] > 1.5 * areas[chosen - 1]:
        chosen += 1
    return _without_holes(candidates[chosen], candidates[-1], STRONG * peaks[chosen])


def _ruled_lines(strength: Strength, level: float) -> Mask:
    """Thin, straight, nearly level lines that cross the whole picture."""
    height, width = strength.shape
    thickest = max(round(0.035 * min(max(height, width), 2 * min(height, width))), 3)
    marked = (strength > level).astype(np.uint8)
    window = np.ones(((thickest + 1) | 1, 1), np.uint8)  # an even one would shift the result, and leave slivers
    thin = marked - cv2.morphologyEx(marked, cv2.MORPH_OPEN, window)
    found = np.zeros_like(marked)
    if thin.any(0).mean() < 0.7:
        return found
    # Shear the picture by each slope in turn: a ruled line then fills a row.
    columns = min(width, 96)
    narrow = cv2.dilate(cv2.resize(thin * 255, (columns, height), interpolation=cv2.INTER_AREA), np.ones((3, 1)))
    narrow = (narrow > 60).astype(np.uint8)
    spare = width // 10 + 1  # rows above and below, for lines that leave through the top or the bottom
    for rise in np.arange(-0.2 * width, 0.2 * width, max(width / 400, 1)):
        shear = np.array([[1, 0, 0], [rise / columns, 1, -rise / 2 - spare]])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        rows = cv2.warpAffine(narrow, shear, (columns, height + 2 * spare), flags=flags, borderValue=(2,))  # 2: outside
        on_a_line = rows == 1
        filled, ends = on_a_line.sum(1), columns // 12 + 1
        ruled = (filled > 0.72 * columns) & on_a_line[:, :ends].any(1) & on_a_line[:, -ends:].any(1)
        if (np.diff(np.flatnonzero(ruled)) > thickest).any():  # several at this slope, so cut-off ones count too
            ruled |= filled > np.maximum(0.85 * (rows < 2).sum(1), 0.1 * columns)
        for row in np.flatnonzero(ruled) - spare:
            cv2.line(found, (0, round(row - rise / 2)), (width, round(row + rise / 2)), 1, 3)
    return found


def _without_level_lines(strength: Strength) -> Strength:
    peak = _peak(strength)
    lines = _ruled_lines(strength, 0.8 * WEAK * peak) > 0
    if not lines.any():
        return strength
    rest = np.where(lines, 0, strength).astype(np.float32)
    line_level = float(np.median((strength * lines).max(0)))
    count = max(float(np.median((np.diff(lines, axis=0, prepend=False) & lines).sum(0))), 1)
    inked_rows = rest.max(1) > STRONG * peak
    cropped = inked_rows[:3].any() or inked_rows[-3:].any() or not inked_rows.any()
    if line_level > 0.75 * peak and count == 1 and cropped:
        return strength  # the bar of a closely cropped 7, or the whole of a 1
    # A stroke that crosses a line has ink on both sides of it; one that runs along it is darker than it.
    band = int(np.median(lines.sum(0)) / count)
    crossing = cv2.morphologyEx(rest, cv2.MORPH_CLOSE, np.ones(((band + 3) | 1, 2 * band + 1), np.uint8))
    darker = np.where(strength > 1.25 * line_level, strength, 0)
    return np.maximum(np.minimum(crossing, strength), darker).astype(np.float32)


def _page(grey: Grey) -> Mask:
    """A light, written-on page that lies on a darker table, short of its torn edge. Otherwise the whole picture."""
    light = (grey > 0.55 * np.percentile(grey[::4, ::4], 95)).astype(np.uint8)
    outlines = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if outlines:
        outline = max(outlines, key=cv2.contourArea)
        left, top, width, height = cv2.boundingRect(outline)
        free_sides = sum(room > 0 for room in (left, top, grey.shape[1] - left - width, grey.shape[0] - top - height))
        area, hull = cv2.contourArea(outline), cv2.contourArea(cv2.convexHull(outline))
        if free_sides > 2 and area > max(0.85 * hull, 0.7 * int(light.sum())):
            margin = np.ones((max(max(grey.shape) // 80, 7) | 1,) * 2, np.uint8)
            page = np.asarray(cv2.erode(cv2.fillPoly(np.zeros_like(grey), [outline], 1), margin), np.uint8)
            if page.mean() > 0.05 and np.ptp(grey[page > 0]) > 40:
                return page
    return np.ones_like(grey)


def ink_in(grey: Grey) -> Mask:
    ink = np.zeros_like(grey)
    if np.ptp(grey) >= 8:
        smooth = np.asarray(cv2.GaussianBlur(_dark_on_light(grey), (0, 0), max(max(grey.shape) / 900, 0.8)), np.uint8)
        left, top, width, height = cv2.boundingRect(page := _page(smooth))
        box = np.s_[top : top + height, left : left + width]
        ink[box] = _ink_on(smooth[box], page[box])
    return ink


def _ink_on(grey: Grey, page: Mask) -> Mask:
    strength = _strength(grey, page)
    sample = strength[::3, ::3]
    grain = float(np.percentile(sample, 30))  # closing follows the grain's peaks, so bare paper is above zero
    noise = grain - float(np.percentile(sample, 12))
    strength = np.maximum(strength - grain - noise, 0)
    if _peak(strength) > FAINTEST_INK:
        strength = _without_level_lines(np.ascontiguousarray(_without_level_lines(strength).T)).T
    peak = _peak(strength)
    if peak < max(FAINTEST_INK, min(8 * noise, 0.4)):
        return np.zeros_like(grey)
    # A stroke ends where it falls to about half of its own strength, so that small holes stay open.
    nearby = cv2.dilate(np.ascontiguousarray(strength), np.ones((5, 5), np.uint8))
    count, marks = cv2.connectedComponents((strength > np.maximum(EDGE * nearby, WEAK * peak)).astype(np.uint8))
    strong = np.bincount(marks[(strength > STRONG * peak) & (marks > 0)], minlength=count) > 0
    return strong.astype(np.uint8)[np.asarray(marks, np.int32)]
