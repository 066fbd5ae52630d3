"""The relay, the buttons and the lamps, through lgpio.

Not through gpiozero, which claims every output low, so that an active-low relay clicks, and lets
it float when it closes.
"""

from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from drivers.protocols import HardwareError

DEVICES = Path("/dev")
HEADER_LABEL = "pinctrl-"  # the header's chip, whose number differs between models and kernels


class Output:
    """Claimed already off, in one call, and pulled toward off in case it is ever let go."""

    def __init__(self, lgpio: Any, chip: int, pin: int, active_high: bool) -> None:
        self._lgpio, self._line, self._active_high = lgpio, (chip, pin), active_high
        pull = lgpio.SET_PULL_DOWN if active_high else lgpio.SET_PULL_UP
        lgpio.gpio_claim_output(chip, pin, int(not active_high), pull)

    @property
    def is_on(self) -> bool:
        return bool(self._lgpio.gpio_read(*self._line)) == self._active_high

    def switch(self, on: bool) -> None:
        self._lgpio.gpio_write(*self._line, int(on == self._active_high))


class Input:
    """Read by polling, so no edge can be lost and no callback thread can die."""

    def __init__(self, lgpio: Any, chip: int, pin: int) -> None:
        self._lgpio, self._line = lgpio, (chip, pin)
        lgpio.gpio_claim_input(chip, pin, lgpio.SET_PULL_UP)

    @property
    def is_pressed(self) -> bool:
        return not self._lgpio.gpio_read(*self._line)


class Pins:
    """The Pi's header. Closing it turns every output off."""

    def __init__(self) -> None:
        self._lgpio = _import_lgpio()
        self._chip = self._open_header()
        self._outputs: list[Output] = []

    def output(self, pin: int, active_high: bool = True) -> Output:
        with self._claiming(pin):
            self._outputs.append(Output(self._lgpio, self._chip, pin, active_high))
        return self._outputs[-1]

    def button(self, pin: int) -> Input:
        with self._claiming(pin):
            return Input(self._lgpio, self._chip, pin)

    def close(self) -> None:
        for output in self._outputs:
            output.switch(False)
        self._lgpio.gpiochip_close(self._chip)

    def _open_header(self) -> int:
        for device in sorted(DEVICES.glob("gpiochip[0-9]*")):
            with suppress(self._lgpio.error):
                chip: int = self._lgpio.gpiochip_open(int(device.name.removeprefix("gpiochip")))
                if self._lgpio.gpio_get_chip_info(chip)[3].startswith(HEADER_LABEL):
                    return chip
                self._lgpio.gpiochip_close(chip)
        raise HardwareError(
            "cannot open the pins; they need a Raspberry Pi, and a user in the group gpio"
        )

    @contextmanager
    def _claiming(self, pin: int) -> Iterator[None]:
        try:
            yield
        except self._lgpio.error as error:
            raise HardwareError(
                f"cannot use GPIO{pin} ({error}); stop the program, or remove the overlay in "
                "config.txt, that holds it"
            ) from error


def _import_lgpio() -> Any:
    try:
        # The import makes a pipe in the working folder, and fails where it may not.
        with TemporaryDirectory() as folder, chdir(folder):
            import lgpio
    except ImportError as error:
        raise HardwareError(
            f"cannot use the pins ({error}); they need a Raspberry Pi with python3-lgpio"
        ) from error
    return lgpio
