"""From a stream of frames to one good frame for each placement. Touches no hardware."""

from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from device.light import Light
from device.reader.exposure import Exposure, finger_level
from device.reader.presence import DARK_LEVEL, Presence, window_level
from models.arrays import Floats, Frame
from models.quality import find_flaw
from models.reasons import Reason
from models.sample import Sample

CAPTURE_S = 1.2  # a placement has this long to give a good frame
STILL = 0.012  # the mean relative change between frames, above which the finger is moving
LIFTED_FRAMES = 3  # one bright frame is a wobble, not a lift
GLANCE_S = 0.3  # anything shorter is a passing shadow, and gets no answer
SETTLED_S = 3.0  # after this, something that is no finger is taken for part of the window


class Phase(Enum):
    IDLE = auto()
    EXPOSING = auto()
    AWAITING_LIFT = auto()


@dataclass(frozen=True)
class Captured:
    sample: Sample
    light: Light


class Capture:
    """Gives one result for a placement, then nothing until the window is empty again."""

    def __init__(self, exposure: Exposure) -> None:
        self._exposure = exposure
        self._presence = Presence(exposure)
        self.phase = Phase.IDLE
        self.light = self._presence.idle_light  # what the next frame must be taken under
        self._since = 0.0
        self._flaw: Reason | None = None
        self._previous: Floats | None = None
        self._empty_frames = 0
        self._dark_since: float | None = None

    def see(self, frame: Frame, now: float) -> Captured | Reason | None:
        level = window_level(frame)
        if self.phase is Phase.EXPOSING:
            return self._expose(frame, level, now)
        if self.phase is Phase.IDLE:
            self._watch(level, now)
        else:
            self._await_lift(level, now)
        # A finger left lying is dark too, under the idle light.
        if level >= DARK_LEVEL or (self.phase is not Phase.IDLE and self._flaw != Reason.TOO_DARK):
            self._dark_since = None
        elif self._dark_since is None:
            self._dark_since = now
        return None

    def abandon(self, now: float) -> None:
        """Give no result for the placement under way."""
        if self.phase is Phase.EXPOSING:
            self._enter(Phase.AWAITING_LIFT, now)

    def sees_no_light(self, now: float) -> bool:
        return self._dark_since is not None and now - self._dark_since > SETTLED_S / 2

    def _watch(self, level: float, now: float) -> None:
        if self._presence.has_arrived(level):
            self._flaw = self._previous = None
            self._enter(Phase.EXPOSING, now)
        else:
            self.light = self._presence.idle_light

    def _expose(self, frame: Frame, level: float, now: float) -> Captured | Reason | None:
        if self._presence.is_empty(level, self.light):
            glanced = now - self._since < GLANCE_S
            self._enter(Phase.IDLE, now)
            return None if glanced else Reason.LIFTED_EARLY
        result = self._judge(frame)
        self._flaw = None if isinstance(result, Captured) else result
        if self._flaw and now - self._since < CAPTURE_S:
            return None
        self._enter(Phase.AWAITING_LIFT, now)
        return result

    def _judge(self, frame: Frame) -> Captured | Reason:
        sample = Sample.of(frame)
        wanted = self._exposure.corrected(self.light, finger_level(sample.strip))
        if wanted != self.light:
            flaw = Reason.TOO_DARK if wanted.amount > self.light.amount else Reason.TOO_BRIGHT
            self.light, self._previous = wanted, None
            return flaw
        small = np.asarray(cv2.resize(frame, (40, 30), interpolation=cv2.INTER_AREA), np.float32)
        previous, self._previous = self._previous, small
        if previous is None or np.abs(small - previous).mean() > STILL * (small.mean() + 10):
            return Reason.MOVING
        return find_flaw(sample) or Captured(sample, self.light)

    def _await_lift(self, level: float, now: float) -> None:
        empty = self._presence.is_empty(level, self.light)
        self._empty_frames = self._empty_frames + 1 if empty else 0
        if self._empty_frames >= LIFTED_FRAMES:
            self._enter(Phase.IDLE, now)
        elif self._flaw is Reason.NO_FINGER and now - self._since > SETTLED_S:
            self._presence.forget()
            self._enter(Phase.IDLE, now)

    def _enter(self, phase: Phase, now: float) -> None:
        self.phase, self._since, self._empty_frames = phase, now, 0
        self.light = self._exposure.first if phase is Phase.EXPOSING else self._presence.idle_light
