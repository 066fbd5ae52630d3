"""The light under which a frame is taken. It is stored: a field may be added, not renamed."""

from msgspec import Struct


class Light(Struct, frozen=True):
    duty: float
    exposure_us: int
    gain: float

    @property
    def amount(self) -> float:
        """Pixel values are proportional to this."""
        return self.duty * self.exposure_us * self.gain
