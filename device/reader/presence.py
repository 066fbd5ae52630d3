"""Whether anything lies on the window, judged under a dim light."""

from device.light import Light
from device.reader.exposure import Exposure
from models.arrays import Frame, quantile

FIRST_IDLE_DUTY = 0.01
MAX_IDLE_DUTY = 0.05  # the LEDs burn at this all day
# Shares of the empty window's light. The gap between them stops one placement counting twice.
ARRIVED_BELOW = 0.55
LIFTED_ABOVE = 0.8
DRIFT = 0.005  # for each frame: how fast a dimming window is followed
DARK_LEVEL = 12.0


def window_level(frame: Frame) -> float:
    """The median of the band that any finger covers."""
    return quantile(frame[96:144:6, 40:280:8])


class Presence:
    """Learns the empty window from the brightest that it has lately seen.

    A finger that is already lying there at start-up is therefore no placement.
    """

    def __init__(self, exposure: Exposure) -> None:
        self._exposure = exposure
        self._brightest_light = exposure.at_duty(MAX_IDLE_DUTY)
        self.idle_light = exposure.at_duty(FIRST_IDLE_DUTY)
        self._empty = 0.0  # level for each unit of light

    def has_arrived(self, level: float) -> bool:
        """Take the level of a frame under `idle_light`."""
        passed = level / self.idle_light.amount
        lit = self._empty * self.idle_light.amount > DARK_LEVEL
        if lit and passed < ARRIVED_BELOW * self._empty:
            return True
        self._empty = max(passed, self._empty + DRIFT * (passed - self._empty))
        # Following the frame itself would chase a finger that is slowly coming down.
        wanted = self._exposure.corrected(self.idle_light, self._empty * self.idle_light.amount)
        light = min(wanted, self._brightest_light, key=lambda light: light.amount)
        if light != self.idle_light:
            self.idle_light = light
            self.forget()
        return False

    def is_empty(self, level: float, light: Light) -> bool:
        return level / light.amount > LIFTED_ABOVE * self._empty

    def forget(self) -> None:
        """Take whatever is seen next for the empty window."""
        self._empty = 0.0
