"""Who is enrolled, held in memory so that opening the door never waits for the disk."""

from dataclasses import dataclass

from device.store.database import Database
from device.store.records import Finger, Person


@dataclass(frozen=True)
class Holder:
    person: Person
    finger: Finger


class Roster:
    """One thread refreshes it; any thread may call `holder`."""

    def __init__(self) -> None:
        self.revision = 0
        self.armed = False
        self.people: dict[str, Person] = {}
        self.fingers: dict[str, Finger] = {}

    def refresh(self, db: Database) -> list[str]:
        """Catch up with the store, and return the ids of the fingers that changed."""
        update = db.changes_since(self.revision)
        for person_id, person in update.people.items():
            if person:
                self.people[person_id] = person
            else:
                self.people.pop(person_id, None)
        for finger_id, finger in update.fingers.items():
            if finger:
                self.fingers[finger_id] = finger
            else:
                self.fingers.pop(finger_id, None)
        self.revision, self.armed = update.revision, update.armed
        return list(update.fingers)

    def holder(self, finger_id: str | None) -> Holder | None:
        finger = self.fingers.get(finger_id) if finger_id else None
        person = self.people.get(finger.person_id) if finger else None
        return Holder(person, finger) if person and finger else None

    def has_admin_finger(self) -> bool:
        return any(self.people[finger.person_id].admin for finger in self.fingers.values())
