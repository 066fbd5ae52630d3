"""What follows from a placement: the delay, the rules for that person, and then the door."""

from device import events
from device.access.rules import holds_open_s, objection
from device.announcer import Announcer
from device.clerk import Clerk
from device.door.alarms import AlarmKind
from device.door.controller import DoorController
from device.door.delay import Delay
from device.door.lock import Cause
from device.settings.door import DoorSettings
from device.store.roster import Holder
from models.reasons import Reason

MAX_DECISION_AGE_S = 1.0  # by then whoever placed the finger may have left
# A good frame was compared and did not match, so each of these was a try at the lock.
NON_MATCHES = (Reason.UNKNOWN_FINGER, Reason.BORDERLINE, Reason.AMBIGUOUS, Reason.NOT_ADMIN)


class Admission:
    def __init__(
        self,
        settings: DoorSettings,
        door: DoorController,
        clerk: Clerk,
        announcer: Announcer,
        now: float,
    ) -> None:
        self.delay = Delay(settings, clerk.misses, now)
        self._door = door
        self._clerk = clerk
        self._roster = clerk.roster
        self._emit = announcer.emit
        self._keyholder_id = ""
        self._schedule_off_until = now

    def admit(self, finger_id: str, seen_at: float, now: float) -> None:
        if now - seen_at > MAX_DECISION_AGE_S:
            self._emit(events.Retry(Reason.TOO_LATE))
            self._notice_duress(self._roster.holder(finger_id))
        elif holder := self.check(finger_id, now):
            self._emit(events.Granted(holder.person.name, holder.finger.name), holder)
            self._door.let_pass(Cause.GRANT, now)
            hold_s = holds_open_s(holder.person, self._roster, self._clerk.moment())
            if (
                hold_s > self._door.lock.left_s(Cause.SCHEDULE, now)
                and now >= self._schedule_off_until
            ):
                self._keyholder_id = holder.finger.person_id
                self._door.lock.release(Cause.SCHEDULE, now + hold_s)

    def check(self, finger_id: str, now: float) -> Holder | None:
        """The finger's holder if they are allowed now. A refusal is announced."""
        # The roster has the last word: the reader may not have heard of a removal yet.
        holder = self._roster.holder(finger_id)
        self._notice_duress(holder)
        if holder is None or self.delay.left_s(now):
            self.refuse(events.Denied(Reason.UNKNOWN_FINGER), now)
            return None
        if reason := objection(holder.person, self._roster, self._clerk.moment()):
            self._emit(events.Denied(reason, holder.person.name, holder.finger.name), holder)
            return None
        self.delay.clear(now)
        return holder

    def refuse(self, event: events.Denied | events.Retry | events.EnrolRefused, now: float) -> None:
        if event.reason not in NON_MATCHES:
            self._emit(event)
        elif self.delay.left_s(now):
            # One answer for every finger, so that nothing can be learnt during the delay.
            self._emit(
                event if isinstance(event, events.EnrolRefused) else events.Denied(Reason.DELAYED)
            )
        else:
            self._emit(event)
            if seconds := self.delay.miss(now):
                self._emit(events.Delaying(seconds))

    def relock(self, now: float) -> None:
        if left_s := self._door.lock.left_s(Cause.SCHEDULE, now):
            self._schedule_off_until = now + left_s
        self._door.lock.end(Cause.GRANT, Cause.HOLD, Cause.SCHEDULE)

    def follow_lockdown(self) -> None:
        if (lockdown := self._roster.lockdown) != self._door.lock.lockdown:
            self._door.lock.set_lockdown(lockdown)
            self._emit(events.Lockdown(lockdown))

    def tick(self, now: float) -> None:
        lock = self._door.lock
        if lock.left_s(Cause.SCHEDULE, now):  # the clock, the hours or the keyholder may change
            keyholder = self._roster.person(self._keyholder_id)
            if not keyholder or not holds_open_s(keyholder, self._roster, self._clerk.moment()):
                lock.end(Cause.SCHEDULE)
        self._clerk.misses = self.delay.misses(now)

    def _notice_duress(self, holder: Holder | None) -> None:
        if holder and holder.finger.duress:
            self._door.duress = True
            self._emit(events.Alarm(AlarmKind.DURESS, holder.person.name), holder)
