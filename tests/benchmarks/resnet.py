"""Frame to decision against one ResNet-18 pass on 64x128, in turns, on one core.

python -m tests.benchmarks.resnet [FINGERS...]
"""

import os
import sys
from statistics import median

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import torch
from torch import nn

from models.evaluation.timing import Bench, median_ms
from models.matcher import load_matcher

TURNS = 9


def convolution(inputs, outputs, size, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(True), convolution(outputs, outputs, 3)
        )
        self.skip = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x):
        return self.body(x).add_(self.skip(x)).relu_()


def resnet18():
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [convolution(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    net = nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head).eval()
    assert sum(weights.numel() for weights in net.parameters()) == 11_689_512
    return net


@torch.inference_mode()
def main(sizes):
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    peer, strips = resnet18(), list(torch.randn(20, 1, 3, 64, 128))
    bench = Bench(load_matcher("veinmap"))
    for fingers in sorted(sizes):
        bench.fill(fingers)
        turns = [
            (median_ms(bench.frame_to_decision, bench.frames, 1), median_ms(peer, strips, 1))
            for _ in range(TURNS)
        ]
        ours, theirs = map(median, zip(*turns, strict=True))
        print(
            f"{fingers:,} fingers: {ours:.2f} ms, ResNet-18 {theirs:.2f} ms, {theirs / ours:.2f}x"
        )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1000])
