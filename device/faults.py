"""What can be wrong with a terminal."""

from enum import StrEnum


class FaultKind(StrEnum):
    CAMERA = "camera"  # no fresh frames: the camera or the reader has hung, frozen or died
    NO_LIGHT = "no_light"
    DIRTY_WINDOW = "dirty_window"
    STORE = "store"
    DISK = "disk"  # full or read-only
    ROLLED_BACK = "rolled_back"  # the store is older than it was
    CLOCK = "clock"
    BACKUP_OVERDUE = "backup_overdue"
    CARD_READER = "card_reader"  # or keypad: unplugged
    PANEL = "panel"  # no secure channel to it
    STALE = "stale"  # a follower, too long without its primary
