"""Why a placement was not accepted. Scripts read the names; people read the advice."""

from enum import StrEnum


class Reason(StrEnum):
    NO_FINGER = "no_finger"
    TOO_DARK = "too_dark"
    TOO_BRIGHT = "too_bright"
    NO_DETAIL = "no_detail"
    BLURRED = "blurred"
    PATTERNED = "patterned"
    COVERED = "covered"
    NOT_IN = "not_in"
    NOT_FLAT = "not_flat"
    DAYLIGHT = "daylight"
    MOVING = "moving"
    LIFTED_EARLY = "lifted_early"
    UNKNOWN_FINGER = "unknown_finger"
    BORDERLINE = "borderline"
    AMBIGUOUS = "ambiguous"
    TOO_LATE = "too_late"
    DISAGREES = "disagrees"
    ALREADY_ENROLLED = "already_enrolled"
    DIRTY_WINDOW = "dirty_window"
    NOT_ADMIN = "not_admin"
    NO_ADMIN = "no_admin"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    NOT_SAVED = "not_saved"
    SUSPENDED = "suspended"
    NOT_STARTED = "not_started"
    EXPIRED = "expired"
    OUTSIDE_HOURS = "outside_hours"
    CLOCK_UNKNOWN = "clock_unknown"
    LOCKDOWN = "lockdown"
    DELAYED = "delayed"
    NOT_LIVE = "not_live"
    WRONG_LIGHT = "wrong_light"
    UNKNOWN_CODE = "unknown_code"
    WRONG_DOOR = "wrong_door"
    STALE = "stale"
    FOLLOWER = "follower"
    NO_CARD = "no_card"
    PANEL_AWAY = "panel_away"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Reason.NO_FINGER: "no finger seen; lay it flat across the whole window",
    Reason.TOO_DARK: "too dark; take off any glove, and check the LEDs",
    Reason.TOO_BRIGHT: "too bright; cover the window with the finger, and shade it from daylight",
    Reason.NO_DETAIL: "too little vein detail; press less, or try another finger",
    Reason.BLURRED: "blurred; lay the finger down, and check the window and the focus",
    Reason.PATTERNED: "stripes or a weave show; take off any plaster, and check the LEDs",
    Reason.COVERED: "something hides part of the finger; take off any plaster or ring",
    Reason.NOT_IN: "the finger ends inside the window; push it further in",
    Reason.NOT_FLAT: "the finger is askew or raised; lay it flat and straight in the guide",
    Reason.DAYLIGHT: "too much daylight; shade the reader",
    Reason.MOVING: "the finger moved; hold it still",
    Reason.LIFTED_EARLY: "lifted too soon; hold it until the signal",
    Reason.UNKNOWN_FINGER: "this finger is not enrolled",
    Reason.BORDERLINE: "not close enough to be sure; lay the finger flat and try again",
    Reason.AMBIGUOUS: "more than one finger fits; clean the window and try again",
    Reason.TOO_LATE: "the decision came too late to be trusted; try again",
    Reason.DISAGREES: "does not match the other placements; use the same finger, lying flat",
    Reason.ALREADY_ENROLLED: "this finger is already enrolled; use another",
    Reason.DIRTY_WINDOW: "the window is dirty; clean it and try again",
    Reason.NOT_ADMIN: "enrolment needs an admin's finger first",
    Reason.NO_ADMIN: "there is no admin; run `veingate arm` or `veingate people promote`",
    Reason.CANCELLED: "cancelled by the button",
    Reason.TIMED_OUT: "nobody placed a finger in time; press the button to start again",
    Reason.NOT_SAVED: "the finger could not be stored; the terminal's messages say why",
    Reason.SUSPENDED: "access is suspended; ask an admin",
    Reason.NOT_STARTED: "access has not started yet",
    Reason.EXPIRED: "access has ended; ask an admin",
    Reason.OUTSIDE_HOURS: "known, but not at this time",
    Reason.CLOCK_UNKNOWN: "the terminal does not know the time, so it cannot apply a schedule",
    Reason.LOCKDOWN: "the door is locked down",
    Reason.DELAYED: "too many tries did not match; wait, then try again",
    Reason.NOT_LIVE: "the picture did not follow the LEDs; use a bare finger, and shade it",
    Reason.WRONG_LIGHT: "it passes far more or less light than this finger did; use a bare finger",
    Reason.UNKNOWN_CODE: "this card or PIN is not known",
    Reason.WRONG_DOOR: "known, but not at this door",
    Reason.STALE: "this door has lost its primary for too long, and admits only admins",
    Reason.FOLLOWER: "this door follows a primary; enrol there",
    Reason.NO_CARD: "known, but with no card number that the panel can take; ask an admin",
    Reason.PANEL_AWAY: "the access panel did not answer; try again",
}
