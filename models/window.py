"""Dirt on the empty window. A clean one shows only the diffuser's smooth glow."""

import cv2
import numpy as np

from models.arrays import Frame

MIN_LEVEL = 40  # a darker frame is too noisy to judge
MARK_CONTRAST = 0.025  # about the faintest vein
GLOW_SIZE = 31  # at half size; wider finds softer smudges, and asks for a more even diffuser
MAX_MARKED = 0.003  # of the window: a few specks pass, a hair does not


def is_dirty(empty: Frame) -> bool:
    # Rows at the very top and bottom show the housing rather than a finger.
    half = cv2.pyrDown(empty[24:-24]).astype(np.float32)
    if half.mean() < MIN_LEVEL:
        return False
    glow = cv2.blur(half, (GLOW_SIZE, GLOW_SIZE))
    detail = half - glow
    detail -= cv2.blur(detail, (GLOW_SIZE, GLOW_SIZE))  # takes out the glow's own curvature
    marked = np.abs(detail) > MARK_CONTRAST * glow
    border = GLOW_SIZE // 2
    return bool(marked[border:-border, border:-border].mean() > MAX_MARKED)
