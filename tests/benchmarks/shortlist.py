"""How often the two-stage search loses a real finger among many generated ones.

    python -m tests.benchmarks.shortlist FINGERS CACHE.npy DIR...

Each generated anatomy gives four fingers: itself and its mirror images. Their strips take minutes
to draw, so they are kept in CACHE.npy.
"""

import sys
from pathlib import Path

import numpy as np

from models.generated.anatomy import grow_finger
from models.generated.placement import place
from models.strip import STRIP_HEIGHT, STRIP_WIDTH, unroll

PLACEMENTS = 3
MIRRORS = ((), (0,), (1,), (0, 1))


def generated_strips(anatomies, cache):
    if not cache.exists():
        strips = np.zeros((anatomies, PLACEMENTS, STRIP_HEIGHT, STRIP_WIDTH), np.uint8)
        rng = np.random.default_rng(0)
        for views in strips:
            finger = grow_finger(rng)
            for view in views:
                light, outline = place(finger, rng, 1.0, bright_surround=False)
                noise = rng.standard_normal(view.shape, np.float32)
                view[:] = np.clip(unroll(100 * light, outline) + 0.5 * noise + 0.5, 0, 255)
        np.save(cache, strips)
    return np.load(cache, mmap_mode="r")[:anatomies]
