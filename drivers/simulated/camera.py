"""A camera that renders a scene under the LEDs, with noise, clipping and control lag."""

import math
from functools import lru_cache

import cv2
import numpy as np

from drivers.protocols import Clock, Shot
from drivers.simulated.parts import SimulatedLeds
from drivers.simulated.scene import Generated, PlacedFinger, Scene
from drivers.simulated.timeline import Timeline
from models.arrays import FRAME_HEIGHT, FRAME_WIDTH, Floats, Frame
from models.generated.placement import generated_frame

FRAME_S = 1 / 40
EXPOSURE_LAG_FRAMES = 4
USUAL_LIGHT = 0.3 * 5_000  # duty times microseconds, under which a picture looks as it was given
EMPTY_WINDOW_LEVEL = 4_400.0  # the diffuser under that light: 40 times a usual finger
BLACK_LEVEL = 2.0
READ_NOISE = 0.5
ELECTRONS_PER_LEVEL = 150.0  # a sensor binned down to 320x240 collects this many
SLIDE_S = 0.1  # a finger comes to rest this long after it arrives
SLIDE_PX_PER_S = 600

_PIXELS = FRAME_HEIGHT * FRAME_WIDTH


class SimulatedCamera:
    def __init__(self, scene: Scene, leds: SimulatedLeds, clock: Clock, seed: int = 0) -> None:
        self._scene = scene
        self._leds = leds
        self._clock = clock
        self._rng = np.random.default_rng(seed)
        # Each frame takes a random slice of this, which is far cheaper than fresh noise.
        self._noise = self._rng.standard_normal(3 * _PIXELS, np.float32)
        self._exposure = Timeline((10_000, 1.0))
        self._delivered = self._frames_by(clock.now())
        self._last: Frame | None = None
        self._view: tuple[object, ...] = ()
        self._levels: Floats = np.zeros((FRAME_HEIGHT, FRAME_WIDTH), np.float32)
        self._spread = self._levels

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
            duty = 0.0 if mode == "black" else self._leds.duty.at(began_at)
            self._last = self._render(began_at, duty * exposure_us, gain)
        return Shot(self._last, began_at, exposure_us, gain)

    def _render(self, at: float, light: float, gain: float) -> Frame:
        finger, window = self._scene.finger.at(at), self._scene.window.at(at)
        to_go_s = max(finger.arrived_at + SLIDE_S - at, 0) if finger else 0
        short_px = round(to_go_s * SLIDE_PX_PER_S)
        view = (finger, id(window), short_px, light, gain)
        if view != self._view:
            self._view = view
            seen = _radiance(finger, short_px) * (light / USUAL_LIGHT)
            seen = np.minimum(seen if window is None else seen * window, 1_000)
            variance = seen / ELECTRONS_PER_LEVEL + READ_NOISE**2
            self._levels = gain * seen + np.float32(BLACK_LEVEL)
            self._spread = np.asarray(gain * np.sqrt(variance), np.float32)
        start = self._rng.integers(len(self._noise) - _PIXELS)
        noise = self._noise[start : start + _PIXELS].reshape(FRAME_HEIGHT, FRAME_WIDTH)
        return np.asarray(cv2.add(self._levels, self._spread * noise, dtype=cv2.CV_8U), np.uint8)

    @staticmethod
    def _frames_by(time: float) -> int:
        return math.floor(time / FRAME_S + 1e-6)


def _radiance(finger: PlacedFinger | None, short_px: int) -> Floats:
    """Pixel values under the usual light, before the sensor clips them."""
    if finger is None:
        return np.full((FRAME_HEIGHT, FRAME_WIDTH), EMPTY_WINDOW_LEVEL, np.float32)
    picture = _drawn(finger.picture) if isinstance(finger.picture, Generated) else finger.picture
    slid = np.pad(picture[:, short_px:], ((0, 0), (0, short_px)), mode="edge")
    return slid.astype(np.float32) * np.float32(finger.transmission)


@lru_cache(maxsize=1)
def _drawn(picture: Generated) -> Frame:
    return generated_frame(picture.finger, picture.placement)
