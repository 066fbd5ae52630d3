"""How much light to use, and how to share it between the LEDs and the camera."""

from device.light import Light
from device.settings.hardware import CameraSettings, LedSettings
from models.arrays import Floats, quantile

MIN_DUTY = 0.005
MIN_EXPOSURE_US = 50
FIRST_DUTY = 0.3  # a finger's first frame; a rig should be built so that this suits most
# For the brightest part of the finger. Any level in this range matches equally well.
GOOD_LEVELS = (100.0, 235.0)
TARGET_LEVEL = 180.0
CLIPPED_LEVEL = 250.0
CLIPPED_STEP = 0.3  # clipping hides how far over a frame is, so this is a guess
MAX_STEP = 12.0


class Exposure:
    def __init__(self, camera: CameraSettings, leds: LedSettings) -> None:
        self._camera = camera
        self._max_duty = leds.max_duty
        self.first = self.at_duty(FIRST_DUTY)

    def at_duty(self, duty: float) -> Light:
        return self.light_for(duty * self._camera.exposure_us)

    def light_for(self, amount: float) -> Light:
        """The LEDs go first, as they act at once, and gain last, as it adds noise."""
        duty = min(max(amount / self._camera.exposure_us, MIN_DUTY), self._max_duty)
        exposure_us = round(min(max(amount / duty, MIN_EXPOSURE_US), self._camera.max_exposure_us))
        wanted_gain = amount / (duty * self._camera.max_exposure_us)
        return Light(duty, exposure_us, min(max(wanted_gain, 1.0), self._camera.max_gain))

    def corrected(self, light: Light, level: float) -> Light:
        """The light to try after `light` gave `level`: the same if it was good, or is the limit."""
        if GOOD_LEVELS[0] <= level <= GOOD_LEVELS[1]:
            return light
        step = CLIPPED_STEP if level >= CLIPPED_LEVEL else TARGET_LEVEL / max(level, 1)
        return self.light_for(light.amount * min(step, MAX_STEP))


def finger_level(strip: Floats) -> float:
    """The joints are brightest and must not clip. The rim, which often glares, may."""
    rim = len(strip) // 6
    return quantile(strip[rim:-rim:2, ::4], 0.97)
