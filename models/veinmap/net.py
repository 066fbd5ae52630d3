"""The describing net, in plain numpy: each layer is one copy into patches and one matmul."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats

MAP_SHAPE = (16, 40, 8)  # cells across the finger, cells along it, values in a cell


@dataclass(frozen=True)
class Layer:
    inputs: int
    outputs: int
    size: int = 3
    stride: int = 1
    dilation: int = 1
    residual: bool = False
    rectified: bool = True

    @property
    def margin(self) -> int:
        return self.dilation * (self.size // 2)


LAYERS = (
    Layer(2, 16, size=5, stride=2),
    Layer(16, 32, stride=2),
    Layer(32, 32, residual=True),
    Layer(32, 32, dilation=2, residual=True),
    Layer(32, 32, residual=True),
    Layer(32, MAP_SHAPE[2], size=1, rectified=False),
)


def describe(normalised: Floats, weights: Mapping[str, Floats]) -> Floats:
    """A (64, 160, 2) normalised strip as a map of unit RMS."""
    x = normalised
    for index, layer in enumerate(LAYERS):
        y = _convolve(x, weights[f"kernel{index}"], layer)
        y += weights[f"bias{index}"]
        if layer.rectified:
            np.maximum(y, 0, out=y)
        if layer.residual:
            y += x
        x = y
    # No cell may outshout the rest, and a cell that saw nothing stays quiet.
    x /= np.sqrt(np.einsum("ijk,ijk->ij", x, x) + 1)[..., None]
    x /= np.sqrt(np.vdot(x, x) / x.size + np.float32(1e-12))
    return x


def _convolve(x: Floats, kernel: Floats, layer: Layer) -> Floats:
    height, width, depth = x.shape
    margin = layer.margin
    padded = np.zeros((height + 2 * margin, width + 2 * margin, depth), np.float32)
    padded[margin : margin + height, margin : margin + width] = x
    row, column, value = padded.strides
    cells = (height // layer.stride, width // layer.stride)
    steps = (row * layer.stride, column * layer.stride)
    taps = (row * layer.dilation, column * layer.dilation, value)
    patches: Floats = np.ndarray(
        (*cells, layer.size, layer.size, depth), np.float32, padded, strides=steps + taps
    )
    return (patches.reshape(-1, len(kernel)) @ kernel).reshape(*cells, -1)
