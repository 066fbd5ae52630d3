"""Build a reader from its settings, and put it away again."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from device.control import Writer
from device.enrolled import Enrolled
from device.reader.optics import Optics
from device.reader.reader import Reader
from device.settings import Settings
from device.store.state import StateFolder
from drivers.protocols import Clock
from drivers.simulated.camera import SimulatedCamera
from drivers.simulated.parts import SimulatedLeds
from drivers.simulated.scene import Scene
from models.matcher import load_matcher
from models.progress import Progress, silent


@contextmanager
def open_reader(
    settings: Settings,
    state: StateFolder,
    writer: Writer,
    scene: Scene,
    clock: Clock,
    progress: Progress = silent,
) -> Iterator[Reader]:
    with closing(state.open()) as db:
        enrolled = Enrolled(db, load_matcher(settings.matcher.name), writer)
        enrolled.sync(progress)
        leds = SimulatedLeds(clock)
        optics = Optics(SimulatedCamera(scene, leds, clock), leds, clock)
        try:
            yield Reader(settings, optics, enrolled, writer, clock)
        finally:
            optics.go_dark()
