"""The door as it is now, and the orders that work it."""

from contextlib import suppress

from flask import Blueprint, abort, request
from werkzeug import Response

from device import control, orders
from device.errors import Failure
from device.log.reading import Filter
from device.store.changes import SetLockdown
from device.web.guard import polled
from device.web.pages.log import newest
from device.web.visit import go, page, visit
from device.web.words import for_the_page
from models.errors import BadInput

routes = Blueprint("door", __name__)

RECENT = 10
HOLDS = {15: "15 minutes", 60: "1 hour", 120: "2 hours", 240: "4 hours", 480: "8 hours"}


@routes.get("/")
def status() -> Response:
    return page("door.html", **_now())


@routes.get("/door/live")
@polled
def live() -> Response:
    return page("door_live.html", **_now())


@routes.post("/door/<action>")
def act(action: str) -> Response:
    current = visit()
    state, by = current.office.state, current.by
    try:
        match action:
            case "unlock":
                control.give(state, orders.Unlock(), by)
            case "hold":
                control.give(state, orders.HoldOpen(60 * request.form.get("minutes", 0, int)), by)
            case "lock":
                control.give(state, orders.Relock(), by)
            case "lockdown" | "end-lockdown":
                current.submit(SetLockdown(action == "lockdown"))
            case "clear":
                control.clear(state, by)
            case _:
                abort(404)
    except (BadInput, Failure) as error:
        current.tell(for_the_page(error), "bad")
    return go(".status")


def _now() -> dict[str, object]:
    current, status, recent = visit(), None, None
    with suppress(Failure):
        status = control.give(current.office.state, orders.GetStatus(), current.by)
    with suppress(Failure):  # a damaged log must not hide the lockdown button
        recent = newest(Filter(), RECENT)
    roster = current.directory.roster
    lockdown = status.lockdown if status else roster.lockdown
    return {
        "status": status,
        "roster": roster,
        "lockdown": lockdown,
        "recent": recent,
        "holds": HOLDS,
    }
