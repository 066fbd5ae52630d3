"""When the lock is released. Reads no clock and touches no pin."""

from enum import Enum, auto


class DoorEvent(Enum):
    GRANT = auto()
    EXIT = auto()
    TICK = auto()
    STOP = auto()


class Door:
    def __init__(self, unlock_s: float) -> None:
        self._unlock_s = unlock_s
        self._released_until = float("-inf")

    def handle(self, event: DoorEvent, now: float) -> bool:
        """Whether the lock is released after this event."""
        if event in (DoorEvent.GRANT, DoorEvent.EXIT):
            self._released_until = now + self._unlock_s
        elif event is DoorEvent.STOP:
            self._released_until = float("-inf")
        return now < self._released_until
