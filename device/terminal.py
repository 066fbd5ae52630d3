"""The door's half of the terminal: inputs and the reader's reports in, relay and events out.

Nothing here waits on the camera, the matcher or the disk.
"""

from collections.abc import Callable

from device import events
from device.debounce import Debounced
from device.door import Door, DoorEvent
from device.events import Event
from device.faults import FaultKind
from device.link import Loading, Looking, Matched, ReaderLink, Report, Seeing
from device.settings.door import DoorSettings
from device.store.roster import Roster
from device.wiring import Wiring
from drivers.protocols import Signal
from models.reasons import Reason

TICK_S = 0.01
MAX_DECISION_AGE_S = 1.0  # by then whoever placed the finger may have left
READER_SILENCE_S = 2.0
READER_START_S = 15.0  # a Pi takes several seconds to import OpenCV and open the camera

_SIGNALS: dict[type[Event], Signal] = {
    events.Ready: Signal.READY,
    events.Granted: Signal.GRANTED,
    events.Denied: Signal.DENIED,
    events.Retry: Signal.TRY_AGAIN,
    events.Enrolling: Signal.ENROLLING,
    events.EnrolRefused: Signal.TRY_AGAIN,
    events.FingerEnrolled: Signal.ENROLLED,
    events.Fault: Signal.FAULT,
}


class Terminal:
    def __init__(
        self,
        settings: DoorSettings,
        wiring: Wiring,
        reader: ReaderLink,
        roster: Roster,
        publish: Callable[[Event], None],
        now: float,
    ) -> None:
        self._door = Door(settings.unlock_s)
        self._wiring = wiring
        self._reader = reader
        self._roster = roster
        self._publish = publish
        self._admin_button = Debounced(wiring.admin_button)
        self._exit_button = Debounced(wiring.exit_button)
        self._door_contact = Debounced(wiring.door_contact)
        self._reader_due = now + READER_START_S
        self._reader_ready = False
        self._faults: frozenset[FaultKind] = frozenset()

    def tick(self, now: float) -> None:
        """Call every `TICK_S`."""
        self._drive(DoorEvent.TICK, now)
        self._poll_inputs(now)
        for report in self._reader.reports():
            self._hear(report, now)
        if now > self._reader_due:
            self._restart_reader(now)
        self._wiring.feedback.tick(now)

    def stop(self, now: float) -> None:
        """Lock the door. Safe to call twice."""
        self._drive(DoorEvent.STOP, now)

    def _poll_inputs(self, now: float) -> None:
        if self._exit_button.poll(now):
            self._emit(events.ExitPressed())
            self._drive(DoorEvent.EXIT, now)
        # A press that waited for a reader would start an enrolment that nobody is watching.
        if self._admin_button.poll(now) and self._reader_ready:
            self._reader.press_admin()
        if (shut := self._door_contact.poll(now)) is not None:
            self._emit(events.DoorMoved(open=not shut))

    def _hear(self, report: Report, now: float) -> None:
        match report:
            case Matched():
                self._admit(report, now)
            case Looking():
                self._wiring.feedback.show(Signal.WAIT)
            case Loading():
                self._reader_due = now + READER_START_S
            case Seeing(faults):
                self._reader_due = now + READER_SILENCE_S
                self._set_faults(faults)
                if not self._reader_ready and FaultKind.STORE not in faults:
                    self._reader_ready = True
                    self._emit(events.Ready(len(self._roster.fingers)))
            case Event():
                self._emit(report)

    def _admit(self, match: Matched, now: float) -> None:
        # The roster has the last word: the reader may not have heard of a removal yet.
        holder = self._roster.holder(match.finger_id)
        if holder is None:
            self._emit(events.Denied(Reason.UNKNOWN_FINGER))
        elif now - match.seen_at > MAX_DECISION_AGE_S:
            self._emit(events.Retry(Reason.TOO_LATE))
        else:
            self._emit(events.Granted(holder.person.name, holder.finger.name))
            self._drive(DoorEvent.GRANT, now)

    def _drive(self, event: DoorEvent, now: float) -> None:
        relay = self._wiring.relay
        released = self._door.handle(event, now)
        if released != relay.is_on:
            relay.switch(released)
            if released == relay.is_on:
                self._emit(events.RelayChanged(released))

    def _restart_reader(self, now: float) -> None:
        if FaultKind.STORE not in self._faults:  # which explains the silence
            self._set_faults(self._faults | {FaultKind.CAMERA})
        self._reader_due = now + READER_START_S
        self._reader_ready = False
        self._reader.restart()

    def _set_faults(self, faults: frozenset[FaultKind]) -> None:
        earlier, self._faults = self._faults, faults
        for kind in sorted(earlier - faults):
            self._emit(events.FaultCleared(kind))
        for kind in sorted(faults - earlier):
            self._emit(events.Fault(kind))

    def _emit(self, event: Event) -> None:
        self._publish(event)
        if isinstance(event, events.EnrolRefused) and event.ended:
            self._wiring.feedback.show(Signal.DENIED)
        elif isinstance(event, events.FaultCleared) and not self._faults:
            self._wiring.feedback.show(Signal.READY)
        elif signal := _SIGNALS.get(type(event)):
            self._wiring.feedback.show(signal)
