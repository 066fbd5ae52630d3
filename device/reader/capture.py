"""From a stream of frames to one good frame for each placement. Touches no hardware."""

from dataclasses import dataclass
from enum import Enum, auto
from random import Random

import cv2
import numpy as np
from msgspec.structs import replace

from device.light import Light
from device.link import Looking
from device.reader.blink import Reading
from device.reader.challenge import Challenge
from device.reader.exposure import BLINDED_STEP, FIRST_DUTY, Exposure, end_levels
from device.reader.presence import DARK_LEVEL, Presence
from drivers.protocols import Shot
from models.arrays import Floats, Frame
from models.pose import misplacement
from models.quality import find_flaw, finger_level
from models.reasons import Reason
from models.sample import Sample
from models.window import is_dirty

ALERT_S = 0.7  # a hand's shadow comes before its finger, so the LEDs stay up this long after one
CAPTURE_S = 1.2  # a placement has this long to give a good frame
FIRST_LEVEL = 130.0  # aimed at for the median of the first frame, which leaves room for the joints
STILL = 0.012  # the mean relative change between frames, above which the finger is moving
BALANCINGS = 2  # for one placement: more would cost time for nothing that the matcher can see
CHALLENGES = 2  # for one placement: each is another guess for a replayed picture
SETTLE_S = 0.1
GLANCE_S = 0.25  # anything shorter is a tap, and gets no answer
# After these, a thing that stays is taken for part of the window, so that the reader cannot stick.
THING_SETTLED_S = 3.0
FINGER_SETTLED_S = 120.0
MARKED_BLINK_S = 1.0  # how often marks on the window are checked by the LEDs' light
_FROM_DAYLIGHT = (Reason.TOO_BRIGHT, Reason.NO_DETAIL, Reason.NO_FINGER, Reason.BLURRED)


class Phase(Enum):
    IDLE = auto()
    ALERT = auto()  # the window has darkened, perhaps only by a shadow
    EXPOSING = auto()
    AWAITING_LIFT = auto()


@dataclass(frozen=True)
class Captured:
    sample: Sample
    light: Light
    in_daylight: bool  # more of its light came from outside than from the LEDs

    def advice(self) -> Reason | None:
        """What would make a better placement, though this one can be matched."""
        return misplacement(self.sample) or (Reason.DAYLIGHT if self.in_daylight else None)


class Capture:
    """Gives one result for a placement, then nothing until the window is empty again."""

    def __init__(
        self, exposure: Exposure, rows: Floats | None = None, rng: Random | None = None
    ) -> None:
        """`rows` is the empty window's recorded profile. Without `rng`, there is no challenge."""
        self._rng = rng
        self._challenge: Challenge | None = None
        self._failed_challenges = 0
        self._trusting = True
        self._rows = rows
        self._exposure = exposure
        self.presence = Presence(exposure)
        self.phase = Phase.IDLE
        self.light = self.presence.light  # what the next frame must be taken under
        self.shows_window = False  # whether the last frame was of the empty window, evenly lit
        self._since = self._covered_at = 0.0
        self._daylight = 0.0
        self._flaw: Reason | None = None
        self._previous: Floats | None = None
        self._balancings = 0
        self._marked = False

    @property
    def sees_no_light(self) -> bool:
        return self.presence.is_unlit

    def see(self, shot: Shot, now: float) -> Captured | Reason | Looking | None:
        """Take a frame that was exposed under `light`."""
        reading = Reading.of(shot, self.light)
        self.shows_window = False
        match self.phase:
            case Phase.IDLE:
                self._watch(reading, now)
            case Phase.ALERT:
                return self._confirm(shot.frame, reading, now)
            case Phase.EXPOSING:
                return self._expose(shot.frame, reading, now)
            case Phase.AWAITING_LIFT:
                self._await_lift(reading, now)
        return None

    def sees_dirt(self, frame: Frame) -> bool:
        """For a frame that `shows_window`. Marks count until a blink shows them to be shadows."""
        known, self._marked = self._marked, is_dirty(frame, rows=self._rows)
        if not self._marked:
            return False
        self.presence.blink_sooner(MARKED_BLINK_S if known else 0)
        blink = self.presence.last_blink
        return not known or blink is None or is_dirty(frame, blink.picture(), self._rows)

    def abandon(self, now: float) -> None:
        """Give no result for the placement under way."""
        if self.phase in (Phase.ALERT, Phase.EXPOSING):
            self._rest(Phase.AWAITING_LIFT, now)

    def _watch(self, reading: Reading, now: float) -> None:
        blinking = self.light != self.presence.idle_light
        if not self.presence.may_have_arrived(reading, now):
            self.shows_window = not blinking and not reading.is_clipped
            self.light = self.presence.light
            return
        self.phase, self._since, self._daylight = Phase.ALERT, now, self.presence.daylight
        self._flaw, self._previous, self._balancings = None, None, 0
        self._failed_challenges, self._trusting = 0, True
        # The idle frame tells how thin a thin finger is. For the rest it is too dark to say.
        total = (self.light.duty + self._daylight) * self.light.sensitivity
        usual = self._exposure.at_duty(FIRST_DUTY).amount
        step = min(FIRST_LEVEL / max(reading.level - 2, 1), usual / total)
        self.light = self._exposure.scaled(self.light, step, self._daylight)

    def _confirm(self, frame: Frame, reading: Reading, now: float) -> Looking | None:
        if self.presence.is_covered(reading):
            self.phase, self._since = Phase.EXPOSING, now
            self._expose(frame, reading, now)  # no result yet: stillness takes two frames
            return Looking()
        if now - self._since > ALERT_S:
            self._rest(Phase.IDLE, now)
        elif reading.is_clipped:
            self.light = self._exposure.scaled(self.light, BLINDED_STEP, self._daylight)
        return None

    def _expose(self, frame: Frame, reading: Reading, now: float) -> Captured | Reason | None:
        result: Captured | Reason
        if challenge := self._challenge:
            self._challenge, self._previous, self.light = None, None, challenge.first
            result = challenge.judge(frame) or self._captured(challenge.sample)
            self._failed_challenges += result is Reason.NOT_LIVE
        elif reading.is_clipped:
            self.light = self._exposure.scaled(self.light, BLINDED_STEP, self._daylight)
            result, self._previous = Reason.TOO_BRIGHT, None
        elif self.presence.is_covered(reading):
            self._covered_at = now
            judged = self._judge(frame, now)
            if isinstance(judged, Challenge):
                self._challenge, self.light = judged, judged.light
                return None
            result = judged
        else:
            held_s = self._covered_at - self._since
            self._rest(Phase.IDLE, now)
            return Reason.LIFTED_EARLY if held_s >= GLANCE_S else None
        self._flaw = None if isinstance(result, Captured) else result
        if self._flaw and now - self._since < CAPTURE_S and self._failed_challenges < CHALLENGES:
            return None
        if self._flaw in _FROM_DAYLIGHT and self._in_daylight:
            result = Reason.DAYLIGHT
        if not challenge and reading.level < DARK_LEVEL:  # under the most light: is there any?
            self.presence.forget()
            self._rest(Phase.IDLE, now)
        else:
            self._rest(Phase.AWAITING_LIFT, now)
        return result

    def _judge(self, frame: Frame, now: float) -> Captured | Challenge | Reason:
        sample = Sample.of(frame)
        wanted = self._better_light(end_levels(sample.strip))
        if wanted != self.light:
            flaw = Reason.TOO_DARK if wanted.amount > self.light.amount else Reason.TOO_BRIGHT
            self.light, self._previous = wanted, None
            return flaw
        # After a long wait for the light it is probably at rest, and the challenge can show that.
        settled = (
            self._rng and self._previous is None and self._trusting and now - self._since > SETTLE_S
        )
        if not (still := self._is_still(frame)) and not settled:
            return Reason.MOVING
        if failed := find_flaw(sample):
            return failed
        if not self._rng:
            return self._captured(sample)
        self._trusting = False
        return Challenge(
            sample, self.light, self._daylight, self._exposure.max_duty, self._rng, still
        )

    def _captured(self, sample: Sample) -> Captured:
        total = self.light.amount * (1 + self._daylight / self.light.duty)
        empty = total * (self.presence.response or 0)
        passed = finger_level(sample) / empty if empty else None
        return Captured(sample, replace(self.light, passed=passed), self._in_daylight)

    def _better_light(self, ends: tuple[float, float]) -> Light:
        light = self._exposure.balanced(self.light, ends, self._daylight)
        # Only the first balancing is worth waiting for the camera.
        allowed = BALANCINGS if light and light.sensitivity == self.light.sensitivity else 1
        if light and self._balancings < allowed:
            self._balancings += 1
            return light
        return self._exposure.corrected(self.light, max(ends), self._daylight)

    def _is_still(self, frame: Frame) -> bool:
        small = np.asarray(cv2.resize(frame, (40, 30), interpolation=cv2.INTER_AREA), np.float32)
        small /= small.mean() + 10 * self.light.gain  # flicker and noise are no movement
        previous, self._previous = self._previous, small
        return previous is not None and float(np.abs(small - previous).mean()) <= STILL

    @property
    def _in_daylight(self) -> bool:
        return self._daylight > self.light.duty

    def _await_lift(self, reading: Reading, now: float) -> None:
        settled_s = THING_SETTLED_S if self._flaw is Reason.NO_FINGER else FINGER_SETTLED_S
        if self.presence.has_left(reading, now):
            self._rest(Phase.IDLE, now)
        elif now - self._since > settled_s:
            self.presence.forget()
            self._rest(Phase.IDLE, now)
        self.light = self.presence.light

    def _rest(self, phase: Phase, now: float) -> None:
        self.phase, self._since, self._challenge = phase, now, None
        self.presence.resume()
        self.light = self.presence.light
