"""The arrays that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FRAME_WIDTH = 320
FRAME_HEIGHT = 240

Frame = NDArray[np.uint8]
"""(240, 320) grey pixels, with the finger lying from side to side."""

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Bits = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Records = NDArray[np.void]

Features = Any
"""What a matcher makes of one frame. Only that matcher knows their layout."""


def quantile(values: Frame | Floats, share: float = 0.5) -> float:
    """The value with this share of the others below it. np.quantile is far slower on so few."""
    index = int(share * values.size)
    return float(np.partition(values, index, axis=None)[index])
