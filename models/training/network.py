"""The net and the score in torch, and their export to plain arrays."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from models.arrays import Floats
from models.veinmap.correlate import MAX_ACROSS, MAX_ALONG, OVERLAP_WEIGHTS
from models.veinmap.net import LAYERS, MAP_SHAPE, Layer


class VeinNet(nn.Module):
    """(n, 2, 64, 160) normalised strips to (n, 8, 16, 40) maps."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(_convolution(layer) for layer in LAYERS)
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.outputs) for layer in LAYERS)

    def forward(self, x: Tensor) -> Tensor:
        for layer, convolution, norm in zip(LAYERS, self.convolutions, self.norms, strict=True):
            y = norm(convolution(x))
            y = y.relu() if layer.rectified else y
            x = x + y if layer.residual else y
        x = x.float()
        cells = x * (x.square().sum(1, keepdim=True) + 1).rsqrt()
        return cells * cells.square().mean((1, 2, 3), keepdim=True).rsqrt()

    def export(self) -> dict[str, Floats]:
        """Batch norm folded in, and each kernel as a (row, column, input) by output matrix."""
        self.eval()
        arrays = {}
        for index, (convolution, norm) in enumerate(
            zip(self.convolutions, self.norms, strict=True)
        ):
            fused = fuse_conv_bn_eval(convolution, norm)  # type: ignore[type-var, arg-type]
            folded = fused.state_dict()
            arrays[f"kernel{index}"] = folded["weight"].permute(2, 3, 1, 0).flatten(0, 2).numpy()
            arrays[f"bias{index}"] = folded["bias"].numpy()
        return arrays


def _convolution(layer: Layer) -> nn.Conv2d:
    return nn.Conv2d(
        layer.inputs,
        layer.outputs,
        layer.size,
        layer.stride,
        layer.margin,
        layer.dilation,
        bias=False,
    )


def scores(probes: Tensor, references: Tensor) -> Tensor:
    """(probe, reference) best correlation over all shifts, as the terminal computes it."""
    size = (MAP_SHAPE[0] + MAX_ACROSS, MAP_SHAPE[1] + MAX_ALONG)
    left, right = (torch.fft.rfft2(maps, size).permute(2, 3, 0, 1) for maps in (probes, references))
    spectrum = left.contiguous() @ right.conj().transpose(2, 3).resolve_conj().contiguous()
    across = torch.fft.ifft(spectrum, dim=0)[torch.arange(-MAX_ACROSS, MAX_ACROSS + 1)]
    sums = torch.fft.irfft(across, size[1], dim=1)[:, torch.arange(-MAX_ALONG, MAX_ALONG + 1)]
    best: Tensor = (sums * torch.from_numpy(OVERLAP_WEIGHTS)[..., None, None]).flatten(0, 1)
    return best.max(0).values
