"""The terminal's state, for whoever reports it."""

from device.control import give
from device.errors import Failure
from device.orders import GetStatus, Status
from device.store.state import StateFolder


def current_status(state: StateFolder) -> Status | None:
    """None while it is stopped, or has no store."""
    try:
        return give(state, GetStatus(), by="network")
    except Failure:
        return None
