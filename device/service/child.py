"""What runs in the reader's own process."""

import logging
import multiprocessing
import os
import signal
import threading
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from select import select

from device.control import submit
from device.errors import Failure, StoreError
from device.faults import FaultKind
from device.link import Loading, Seeing
from device.settings import Settings
from device.stopping import STOP_SIGNALS
from device.store.state import StateFolder
from drivers.clock import SystemClock
from drivers.protocols import HardwareError
from drivers.simulated.scene import Scene

FRAME_WAIT_S = 0.1
ORPHAN_GRACE_S = 1.0
START, PRESS = "start", "admin"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReaderJob:
    settings: Settings
    state: StateFolder
    scene: Scene
    clock: SystemClock


def run_reader(job: ReaderJob, door: Connection, inherited: Connection | None) -> None:
    """The door sends `START`, then `PRESS`, tasks, and None to end one. Its closing means stop."""
    if inherited:
        inherited.close()  # the door's own end, which would never be seen to close
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)  # these reach the whole group; the door goes first
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        _read(job, door)
    except (EOFError, ConnectionError):
        pass
    except (Failure, HardwareError) as error:
        log.error("The reader stopped: %s", error)
        if isinstance(error, StoreError):
            door.send(Seeing(frozenset({FaultKind.STORE})))


def _read(job: ReaderJob, door: Connection) -> None:
    from device.reader.assembly import open_reader  # keeps OpenCV out of the door process

    door.recv()
    writer = partial(submit, job.state)
    scene = job.scene if job.settings.camera.driver == "simulated" else None
    loading = partial(door.send, Loading())
    with open_reader(job.settings, job.state, writer, scene, job.clock, loading) as reader:
        while True:
            while select([door], [], [], 0)[0]:  # `poll` would build a selector for every frame
                message = door.recv()
                for report in reader.press_admin() if message == PRESS else reader.guide(message):
                    door.send(report)
            for report in reader.step(FRAME_WAIT_S):
                door.send(report)


def _die_with_parent() -> None:
    """A reader that is stuck in the camera would otherwise keep it from the next terminal."""
    if parent := multiprocessing.parent_process():
        parent.join()
        threading.Timer(ORPHAN_GRACE_S, os._exit, [1]).start()
