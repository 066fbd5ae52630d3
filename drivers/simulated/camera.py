"""A camera that renders a scene under the LEDs and daylight, with noise, clipping and lag."""

import math
import random

import cv2
import numpy as np

from drivers.protocols import Clock, Shot
from drivers.simulated.parts import SimulatedLeds
from drivers.simulated.scene import Scene
from drivers.simulated.timeline import Timeline
from drivers.simulated.views import RIGHT_SHARE, short_px, view_of
from models.arrays import FRAME_HEIGHT, FRAME_WIDTH, Floats, Frame

FRAME_S = 1 / 40
EXPOSURE_LAG_FRAMES = 7  # as picamera2 is reported to have: three buffers, and four in the sensor
USUAL_DUTY, USUAL_EXPOSURE_US = 0.3, 5_000  # under these a picture looks as it was given
BLACK_LEVEL = 2.0
READ_NOISE = 0.5
ELECTRONS_PER_LEVEL = 150.0  # a sensor binned down to 320x240 collects this many
FULL_WELL = 1_000.0  # in levels; more adds neither light nor noise

_PIXELS = FRAME_HEIGHT * FRAME_WIDTH


class SimulatedCamera:
    shortest_us = 100
    highest_gain = 16.0

    def __init__(
        self, scene: Scene, leds: SimulatedLeds, clock: Clock, exposure_us: int = USUAL_EXPOSURE_US
    ) -> None:
        self._scene = scene
        self._leds = leds
        self._clock = clock
        self._rng = random.Random(0)
        # Each frame takes a random slice of this, which is far cheaper than fresh noise.
        self._noise = np.random.default_rng(0).standard_normal(3 * _PIXELS, np.float32)
        self._exposure = Timeline((exposure_us, 1.0))
        self._delivered = self._frames_by(clock.now())
        self._last: Frame | None = None
        self._subject: tuple[object, ...] = ()
        self._lighting: tuple[float, ...] = ()
        self._view = view_of(None, 0, None, "none")
        self._levels = self._spread = self._view.leds

    def set_exposure(self, exposure_us: int, gain: float) -> None:
        now = self._clock.now()
        self._exposure.forget_before(now - 1)
        self._exposure.set(now + EXPOSURE_LAG_FRAMES * FRAME_S, (exposure_us, gain))

    def capture(self, timeout_s: float) -> Shot | None:
        due_in = (self._delivered + 1) * FRAME_S - self._clock.now()
        if timeout_s > 0 and due_in > 0:
            self._clock.sleep(min(due_in, timeout_s))
        newest = self._frames_by(self._clock.now())
        if newest <= self._delivered:
            return None
        self._delivered = newest
        # Reading a frame out takes a whole period, so each one shows the recent past.
        ended_at = (newest - 1) * FRAME_S
        mode = self._scene.camera.at(ended_at)
        if mode == "hang":
            return None
        exposure_us, gain = self._exposure.at(ended_at)
        began_at = ended_at - exposure_us / 1e6
        if mode != "frozen" or self._last is None:
            self._last = self.render(began_at, 0 if mode == "black" else exposure_us, gain)
        return Shot(self._last, began_at, exposure_us, gain)

    def render(self, at: float, exposure_us: int, gain: float) -> Frame:
        scene, exposure = self._scene, exposure_us / USUAL_EXPOSURE_US
        finger, window, ambient = scene.finger.at(at), scene.window.at(at), scene.ambient.at(at)
        short = short_px(finger, at)
        if (subject := (finger, short, id(window), ambient.shadow)) != self._subject:
            self._subject, self._lighting = subject, ()
            self._view = view_of(finger, short, window, ambient.shadow)
        left, right = (exposure * duty / USUAL_DUTY for duty in self._leds.duty.at(at))
        swing = ambient.flicker * self._rng.uniform(-1, 1)
        outside = exposure * ambient.level_at(at) * (1 + swing)
        start = self._rng.randrange(len(self._noise) - _PIXELS)
        noise = self._noise[start : start + _PIXELS].reshape(FRAME_HEIGHT, FRAME_WIDTH)
        if finger is None and window is None and left == right:
            return self._bare_window(left, outside, gain, noise)
        if (lighting := (left, right, outside, exposure, gain)) != self._lighting:
            self._lighting = lighting
            seen = self._view.leds * (left + (right - left) * RIGHT_SHARE)
            seen = np.minimum(
                seen + outside * self._view.ambient + exposure * self._view.own, FULL_WELL
            )
            self._levels = gain * seen + np.float32(BLACK_LEVEL)
            variance = seen / ELECTRONS_PER_LEVEL + READ_NOISE**2
            self._spread = np.asarray(gain * np.sqrt(variance), np.float32)
        return np.asarray(cv2.add(self._levels, self._spread * noise, dtype=cv2.CV_8U), np.uint8)

    def _bare_window(self, leds: float, outside: float, gain: float, noise: Floats) -> Frame:
        """Most frames are of this, so it takes one pass, with the same noise all over."""
        lit = leds * float(self._view.leds[0, 0])
        middle = min(lit + outside * float(self._view.ambient[120, 160]), FULL_WELL)
        spread = gain * math.sqrt(middle / ELECTRONS_PER_LEVEL + READ_NOISE**2)
        floor = gain * lit + BLACK_LEVEL
        levels = cv2.addWeighted(self._view.ambient, gain * outside, noise, spread, floor)
        return np.asarray(cv2.convertScaleAbs(levels), np.uint8)

    @staticmethod
    def _frames_by(time: float) -> int:
        return math.floor(time / FRAME_S + 1e-6)
