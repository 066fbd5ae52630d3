"""What the store holds. These are its format: a field may be added, with a default, not renamed."""

from msgspec import Struct

from device.light import Light


class Person(Struct, frozen=True):
    name: str
    admin: bool


class Finger(Struct, frozen=True):
    person_id: str
    name: str
    enrolled_at: float  # Unix time, by a clock that may have been wrong


class Placement(Struct, frozen=True):
    """Enough to make any matcher's template again."""

    png: bytes  # whole rows of the frame, untouched
    top: int  # the frame's row at which they start
    light: Light | None  # unknown for a frame from a file
