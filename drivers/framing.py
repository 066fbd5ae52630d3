"""Turn, mirror and crop a camera's picture, so that the finger lies across 320x240 pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 320, 240


@dataclass(frozen=True)
class Framing:
    """Applied in this order, so the crop is of the picture as it is finally seen."""

    rotate: int = 0  # degrees clockwise
    flip: bool = False  # left for right
    crop: tuple[float, float, float, float] = (0, 0, 100, 100)  # percent: left, top, right, bottom

    @property
    def stream_size(self) -> tuple[int, int]:
        """What to ask of the camera, so that its own scaler leaves nothing to resample."""
        left, top, right, bottom = self.crop
        width = 2 * round(50 * WIDTH / (right - left))
        height = 2 * round(50 * HEIGHT / (bottom - top))
        return (height, width) if self.rotate % 180 else (width, height)

    def frame(self, yuv: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """`yuv` has the luma first, with padding to its right and the colour planes below."""
        width, height = self.stream_size
        picture = np.rot90(yuv[:height, :width], -self.rotate // 90)
        if self.flip:
            picture = picture[:, ::-1]
        height, width = picture.shape
        left = min(round(self.crop[0] * width / 100), width - WIDTH)
        top = min(round(self.crop[1] * height / 100), height - HEIGHT)
        return np.ascontiguousarray(picture[top : top + HEIGHT, left : left + WIDTH])
