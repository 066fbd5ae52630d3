"""What happens in front of a simulated terminal, and when."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from drivers.simulated.timeline import Timeline

if TYPE_CHECKING:  # the door process runs without numpy
    from models.arrays import Floats, Frame

CameraMode = Literal["ok", "hang", "frozen", "black"]


@dataclass(frozen=True)
class Generated:
    """Drawn only when it is seen, so a long scenario holds no frames."""

    finger: int
    placement: int


@dataclass(frozen=True, eq=False)
class PlacedFinger:
    picture: "Frame | Generated"  # as it looks when well exposed
    arrived_at: float
    transmission: float = 1.0  # relative to a usual finger


@dataclass(frozen=True)
class Scene:
    finger: Timeline[PlacedFinger | None] = field(default_factory=lambda: Timeline(None))
    window: "Timeline[Floats | None]" = field(default_factory=lambda: Timeline(None))
    camera: Timeline[CameraMode] = field(default_factory=lambda: Timeline("ok"))
    admin_button: Timeline[bool] = field(default_factory=lambda: Timeline(False))
    exit_button: Timeline[bool] = field(default_factory=lambda: Timeline(False))
    door_shut: Timeline[bool] = field(default_factory=lambda: Timeline(True))
    case_shut: Timeline[bool] = field(default_factory=lambda: Timeline(True))
    no_fire: Timeline[bool] = field(default_factory=lambda: Timeline(True))
