"""The relay, buttons and feedback that the settings ask for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from device.errors import Failure
from device.settings.hardware import GpioSettings
from drivers.protocols import Button, Clock, Feedback, Relay
from drivers.simulated.parts import SimulatedButton, SimulatedFeedback, SimulatedRelay
from drivers.simulated.scene import Scene


@dataclass(frozen=True)
class Wiring:
    relay: Relay
    feedback: Feedback
    admin_button: Button
    exit_button: Button | None = None
    door_contact: Button | None = None  # closed while the door is shut
    tamper_switch: Button | None = None  # closed while the case is shut
    fire_loop: Button | None = None  # closed while there is no fire


def simulated_wiring(scene: Scene, clock: Clock) -> Wiring:
    return Wiring(
        relay=SimulatedRelay(),
        feedback=SimulatedFeedback(),
        admin_button=SimulatedButton(scene.admin_button, clock),
        exit_button=SimulatedButton(scene.exit_button, clock),
        door_contact=SimulatedButton(scene.door_shut, clock),
        tamper_switch=SimulatedButton(scene.case_shut, clock),
        fire_loop=SimulatedButton(scene.no_fire, clock),
    )


@contextmanager
def gpio_wiring(settings: GpioSettings) -> Iterator[Wiring]:
    from drivers import gpio

    with ExitStack() as stack:
        try:
            pins = gpio.lgpio_pins()
            stack.callback(pins.close)
            relay = gpio.GpioRelay(settings.relay_pin, pins)
            admin_button = gpio.GpioButton(settings.admin_button_pin, pins)
            optional_inputs = [
                None if pin is None else gpio.GpioButton(pin, pins)
                for pin in (
                    settings.exit_button_pin,
                    settings.door_contact_pin,
                    settings.tamper_pin,
                    settings.fire_pin,
                )
            ]
        except Exception as error:  # lgpio's own errors have no narrower base
            raise Failure(
                f"cannot use the pins ({error}); they need a Raspberry Pi with python3-lgpio"
            ) from error
        yield Wiring(relay, SimulatedFeedback(), admin_button, *optional_inputs)
