"""A new follower takes many fingers through Mosquitto with TLS, and then hears of removals.

    python -m tests.benchmarks.doors [FINGERS]

Every finger is one generated finger's real placements and template, so the sizes are true.
"""

import statistics
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from device.control import give, submit
from device.orders import GetStatus
from device.store.changes import Biometrics, EnrolNamed, Remove
from device.store.state import StateFolder
from device.store.writing import write
from tests.helpers import command, save_finger
from tests.processes import Mosquitto, Program, until

REMOVALS = 20


def fill(state, count, folder):
    command(state, "enrol", "p0", "--finger", "index", *save_finger(folder / "finger", 1))
    with closing(state.open()) as db:
        [(finger_id, model)] = db.execute("SELECT finger_id, model FROM templates")
        finger = Biometrics(db.placements(finger_id), model, db.template(finger_id, model), 10**9)
        db.execute("PRAGMA synchronous = OFF")
        for number in range(1, count):
            write(db, EnrolNamed(f"p{number}", "index", False, finger), "benchmark", time.time())
        db.execute("DELETE FROM outbox")


def main(folder, count):
    primary, follower = StateFolder(folder / "main"), StateFolder(folder / "shop")
    fill(primary, count, folder)
    command(follower, "doors", "join", command(primary, "doors", "pair", "shop").stdout)
    with ExitStack() as stack:

        def running(thing):
            stack.callback(thing.stop)
            return thing

        settings = {"mqtt": running(Mosquitto(folder)).settings()}
        for door in (primary, follower):
            running(Program(door, "run", settings=settings)).expect("ready")
        began = time.monotonic()
        for door in (primary, follower):
            running(Program(door, "network", settings=settings))
        while give(follower, GetStatus()).fingers < count:
            time.sleep(0.1)
        copy_s, megabytes = time.monotonic() - began, follower.database_file.stat().st_size / 1e6
        began = time.monotonic()
        with closing(primary.open()) as db:
            db.copy_to(folder / "copy")
        floor_s = time.monotonic() - began
        print(f"{count:,} fingers, {megabytes:.0f} MB: {copy_s:.1f} s")
        print(f"that is {copy_s / floor_s:.0f} times a local copy of the store")
        time.sleep(5)
        delays = []
        for number in range(min(REMOVALS, count)):
            began = time.monotonic()
            submit(primary, Remove(f"p{number}"))
            until(lambda: give(follower, GetStatus()).fingers < count - number, 0.005)  # noqa: B023
            delays.append(time.monotonic() - began)
            time.sleep(0.37)
        print(f"a removal: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
