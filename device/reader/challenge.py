"""Do the veins in a frame come from the terminal's own LEDs?

The LEDs are turned up or down at random for one more frame. The veins' contrast must follow, which
that of a frozen, replayed or self-lit picture does not, even if it lets some of the light through.
"""

import math
from random import Random

import cv2
import numpy as np
from msgspec.structs import replace

from device.light import Light
from device.reader.exposure import CLIPPED_LEVEL, MIN_DUTY
from models.arrays import Floats, Frame, quantile
from models.reasons import Reason
from models.sample import Sample
from models.strip import unroll

STEPS = (1.5, 2.5)  # the range of the factor, either way
# The change seen, as a power of the one expected. Wide, as a camera may not be quite linear.
FOLLOWS = (0.4, 1.6)
MIN_LED_SHARE = 0.25  # of all the light; below this, daylight would hide the change
SAME_PICTURE = 0.6  # the correlation of the two frames' detail, below which the finger moved
SURELY_STILL = 0.9  # asked for where nothing else has shown that it is still
_INNER = (slice(8, -8), slice(8, -8))


class Challenge:
    def __init__(
        self,
        sample: Sample,
        light: Light,
        daylight: float,
        max_duty: float,
        rng: Random,
        still: bool,
    ) -> None:
        self.sample = sample
        self.first = light
        self._daylight = daylight
        self._likeness = SAME_PICTURE if still else SURELY_STILL
        level = quantile(sample.strip[_INNER])
        room = min(max_duty / light.duty, CLIPPED_LEVEL / (level + 1), STEPS[1])
        up = room >= STEPS[0] and (rng.random() < 0.5 or light.duty < MIN_DUTY * STEPS[0])
        step = rng.uniform(STEPS[0], room) if up else 1 / rng.uniform(*STEPS)
        self.light = replace(light, duty=light.duty * step)

    def judge(self, frame: Frame) -> Reason | None:
        """Why a frame taken under `light` does not show that it followed."""
        if self.first.duty < MIN_LED_SHARE * (self.first.duty + self._daylight):
            return Reason.DAYLIGHT
        strips = self.sample.strip[_INNER], unroll(frame, self.sample.outline)[_INNER]
        unclipped = cv2.dilate(np.maximum(*strips), np.ones((9, 9), np.uint8)) < CLIPPED_LEVEL
        if unclipped.mean() < 0.1:
            return Reason.TOO_BRIGHT
        before, after = (_detail(strip)[unclipped] for strip in strips)
        sizes = [float(np.linalg.norm(detail)) + 1e-6 for detail in (before, after)]
        if not before @ after > self._likeness * sizes[0] * sizes[1]:
            return Reason.MOVING
        expected = (self.light.duty + self._daylight) / (self.first.duty + self._daylight)
        if not FOLLOWS[0] <= math.log(sizes[1] / sizes[0]) / math.log(expected) <= FOLLOWS[1]:
            return Reason.NOT_LIVE
        return None


def _detail(strip: Floats) -> Floats:
    """At the scale of veins, which leaves out most of the noise."""
    return np.asarray(cv2.GaussianBlur(strip, (7, 7), 1.5) - cv2.blur(strip, (11, 11)), np.float32)
