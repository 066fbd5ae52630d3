"""Names for the arrays that pass between stages."""

import numpy as np
from numpy.typing import NDArray

FRAME_WIDTH = 320
FRAME_HEIGHT = 240

Frame = NDArray[np.uint8]
"""(240, 320) grey pixels, with the finger lying from side to side."""

Floats = NDArray[np.float32]
