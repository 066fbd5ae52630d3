import pytest
from gpiozero.pins.mock import MockFactory

from device.link import NoReader
from device.settings import DoorSettings, GpioSettings
from device.store.roster import Roster
from device.terminal import Terminal
from device.wiring import gpio_wiring
from drivers import gpio


@pytest.fixture
def pins(monkeypatch):
    factory = MockFactory()
    monkeypatch.setattr(gpio, "lgpio_pins", lambda: factory)
    yield factory
    factory.reset()


def levels(pin):
    return [bool(entry.state) for entry in pin.states]


def test_the_relay_is_never_high_until_it_is_switched(pins):
    relay = gpio.GpioRelay(17, pins)
    assert not any(levels(pins.pin(17)))
    relay.switch(True)
    assert relay.is_on
    assert pins.pin(17).state


def test_the_exit_buttons_pin_pulses_the_relays_pin(pins):
    with gpio_wiring(GpioSettings(driver="lgpio", exit_button_pin=22)) as wiring:
        terminal = Terminal(DoorSettings(), wiring, NoReader(), Roster(), lambda event: None, 0)
        pins.pin(22).drive_low()
        for tick in range(600):
            terminal.tick(tick / 100)
        assert levels(pins.pin(17)) == [False, True, False]
        assert wiring.door_contact is None
