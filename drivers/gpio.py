"""The relay and the buttons, through gpiozero."""

from gpiozero import Factory, InputDevice, OutputDevice


def lgpio_pins() -> Factory:
    """Named outright, because gpiozero otherwise falls back to another backend with a warning."""
    from gpiozero.pins.lgpio import LGPIOFactory

    return LGPIOFactory()


class GpioRelay:
    """Active high. gpiozero claims every output low, which would pulse an active-low relay."""

    def __init__(self, pin: int, pins: Factory) -> None:
        self._output = OutputDevice(pin, active_high=True, initial_value=False, pin_factory=pins)

    @property
    def is_on(self) -> bool:
        return bool(self._output.value)

    def switch(self, on: bool) -> None:
        self._output.value = on


class GpioButton:
    """Read by polling, so no edge can be lost and no callback thread can die."""

    def __init__(self, pin: int, pins: Factory) -> None:
        self._input = InputDevice(pin, pull_up=True, pin_factory=pins)

    @property
    def is_pressed(self) -> bool:
        return bool(self._input.is_active)
