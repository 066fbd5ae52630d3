"""`veingate run`: the door's loop on the main thread, and everything slow somewhere else."""

import signal
import sys
from contextlib import ExitStack, closing
from types import FrameType

from device.control import serving
from device.events import Event, event_line
from device.link import NoReader, ReaderLink
from device.service.child import STOP_SIGNALS, ReaderJob
from device.service.printer import Printer
from device.service.supervisor import ReaderProcess
from device.settings import Settings
from device.store.roster import Roster
from device.store.state import StateFolder
from device.terminal import TICK_S, Terminal
from device.terminal_store import keep_store
from device.wiring import gpio_wiring, simulated_wiring
from drivers.clock import SystemClock
from drivers.simulated.scene import Scene


def run_terminal(settings: Settings, state: StateFolder, scene: Scene, clock: SystemClock) -> None:
    """Runs until it is told to stop, and leaves the door locked however it ends."""
    stops: list[int] = []

    def note_stop(number: int, _: FrameType | None) -> None:
        stops.append(number)

    for number in STOP_SIGNALS:
        signal.signal(number, note_stop)

    with ExitStack() as stack:
        # The store's lock comes first, so that a second terminal never touches the pins.
        keeper = stack.enter_context(keep_store(state))
        if settings.gpio.driver == "simulated":
            wiring = simulated_wiring(scene, clock)
        else:
            wiring = stack.enter_context(gpio_wiring(settings.gpio))
        printer = stack.enter_context(closing(Printer(sys.stdout.fileno())))
        reader: ReaderLink = NoReader()
        if keeper:
            stack.enter_context(serving(state, keeper.apply))
            job = ReaderJob(settings, state, scene, clock)
            reader = stack.enter_context(closing(ReaderProcess(job)))

        def publish(event: Event) -> None:
            printer.print(event_line(event, clock.now(), clock.wall()))

        roster = keeper.roster if keeper else Roster()
        terminal = Terminal(settings.door, wiring, reader, roster, publish, clock.now())
        stack.callback(lambda: terminal.stop(clock.now()))
        while not stops:
            terminal.tick(clock.now())
            clock.sleep(TICK_S)
