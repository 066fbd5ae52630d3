"""Dirt on the empty window. A clean one shows only the diffuser's smooth glow."""

import cv2
import numpy as np

from models.arrays import Floats, Frame

MIN_LEVEL = 40  # a darker frame is too noisy to judge
MARK_CONTRAST = 0.025  # about the faintest vein
GLOW_SIZE = 31  # at half size; wider finds softer smudges, and asks for a more even diffuser
MAX_MARKED = 0.003  # of the window: a few specks pass, a hair does not
SAME_MARK = 0.35  # dirt takes the same share of every light, to within this
_ROWS = slice(24, -24)  # those at the very top and bottom show the housing rather than a finger


def is_dirty(empty: Frame, by_leds: Floats | None = None) -> bool:
    """`by_leds` is the same view with the daylight taken out, in which a shadow leaves no mark."""
    if cv2.mean(empty[_ROWS])[0] < MIN_LEVEL:
        return False
    relief = _relief(empty)
    marked = np.abs(relief) > MARK_CONTRAST
    if by_leds is not None:
        unknown = np.isnan(by_leds)
        differs = _relief(np.where(unknown, np.float32(0), by_leds)) - relief
        marked &= np.abs(differs) < SAME_MARK * np.abs(relief)
        near = np.ones((2 * GLOW_SIZE, 2 * GLOW_SIZE), np.uint8)
        marked &= cv2.dilate(unknown[_ROWS][::2, ::2].astype(np.uint8), near) == 0
    border = GLOW_SIZE // 2
    return bool(marked[border:-border, border:-border].mean() > MAX_MARKED)


def _relief(view: Frame | Floats) -> Floats:
    half = cv2.pyrDown(view[_ROWS]).astype(np.float32)
    glow = cv2.blur(half, (GLOW_SIZE, GLOW_SIZE))
    detail = half - glow
    detail -= cv2.blur(detail, (GLOW_SIZE, GLOW_SIZE))  # takes out the glow's own curvature
    return np.asarray(detail / (glow + 1), np.float32)
