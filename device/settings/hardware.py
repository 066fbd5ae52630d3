"""Settings of the camera, the LEDs and the pins."""

from typing import Literal

from device.yaml_files import Strict, check_range

FIRST_QUIET_PIN = 9  # lower ones are pulled up at power-on
SERIAL_PINS = (14, 15)


class CameraSettings(Strict, frozen=True):
    driver: Literal["simulated"] = "simulated"
    exposure_us: int = 5_000
    max_exposure_us: int = 20_000
    max_gain: float = 4.0

    def __post_init__(self) -> None:
        check_range("camera.exposure_us", self.exposure_us, 100, 50_000)
        check_range("camera.max_exposure_us", self.max_exposure_us, self.exposure_us, 50_000)
        check_range("camera.max_gain", self.max_gain, 1, 16)


class LedSettings(Strict, frozen=True):
    max_duty: float = 0.8

    def __post_init__(self) -> None:
        check_range("leds.max_duty", self.max_duty, 0.05, 1)


class GpioSettings(Strict, frozen=True):
    """Pins have BCM numbers."""

    driver: Literal["simulated", "lgpio"] = "simulated"
    relay_pin: int = 17
    admin_button_pin: int = 27
    exit_button_pin: int | None = None
    door_contact_pin: int | None = None
    tamper_pin: int | None = None
    fire_pin: int | None = None

    def __post_init__(self) -> None:
        used: dict[int, str] = {}
        for name in self.__struct_fields__:
            pin = getattr(self, name)
            if name.endswith("_pin") and pin is not None:
                check_range(f"gpio.{name}", pin, 2, 27)
                if used.setdefault(pin, name) != name:
                    raise ValueError(f"gpio.{name} and gpio.{used[pin]} are both {pin}; move one")
        if self.relay_pin < FIRST_QUIET_PIN or self.relay_pin in SERIAL_PINS:
            raise ValueError(
                f"gpio.relay_pin is {self.relay_pin}, which goes high while a Pi boots "
                "and would open the door; use 17"
            )
