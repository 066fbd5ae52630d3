"""Every way in which the store can change. They also travel over the control socket."""

from msgspec import Struct

from device.store.records import Placement


class Biometrics(Struct, frozen=True):
    placements: list[Placement]
    model: str
    template: bytes
    checked_at_revision: int  # the store as it was when this finger was found to be new


class _Change(Struct, frozen=True, tag=True):
    pass


class EnrolNamed(_Change, frozen=True):
    person: str
    finger: str
    admin: bool
    biometrics: Biometrics


class EnrolByButton(_Change, frozen=True):
    admin_id: str | None  # who allowed it; nobody does for the first admin
    biometrics: Biometrics


class Remove(_Change, frozen=True):
    person: str
    finger: str | None = None  # or the whole person


class Promote(_Change, frozen=True):
    person: str


class Arm(_Change, frozen=True):
    """Let the button alone enrol the first admin."""


class CacheTemplates(_Change, frozen=True):
    model: str
    templates: dict[str, bytes]  # by finger


Change = EnrolNamed | EnrolByButton | Remove | Promote | Arm | CacheTemplates


class Applied(Struct, frozen=True, tag=True):
    """The change is on the disk. Gives the names that it concerned, as they are stored."""

    person: str = ""
    finger: str = ""
