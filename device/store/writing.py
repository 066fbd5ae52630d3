"""Apply one change, wholly or not at all. The caller holds the state folder's lock."""

import time
import uuid
from typing import assert_never

from device.errors import Refused, Stale
from device.store.changes import (
    Applied,
    Arm,
    Biometrics,
    CacheTemplates,
    Change,
    EnrolByButton,
    EnrolNamed,
    Promote,
    Remove,
)
from device.store.database import Database
from device.store.names import clean_name, fold_name
from device.store.records import Finger, Person

BUTTON_FINGER_NAME = "finger 1"
_REVISION = "(SELECT revision FROM store)"


def write(db: Database, change: Change) -> Applied:
    with db.transaction("IMMEDIATE"):
        db.execute("UPDATE store SET revision = revision + 1")
        match change:
            case EnrolNamed():
                return _enrol(db, change)
            case EnrolByButton():
                return _enrol_by_button(db, change)
            case Remove():
                return _remove(db, change)
            case Promote():
                person_id, person = _existing_person(db, change.person)
                _put_person(db, person_id, Person(person.name, admin=True))
                return Applied(person.name)
            case Arm():
                if db.execute("SELECT 1 FROM people WHERE sealed NOT NULL LIMIT 1"):
                    raise Refused("only an empty store can be armed; use `people promote`")
                db.execute("UPDATE store SET armed = 1")
                return Applied()
            case CacheTemplates():
                for finger_id, template in change.templates.items():
                    _put_template(db, finger_id, change.model, template)
                return Applied()
            case _:
                assert_never(change)


def _enrol(db: Database, change: EnrolNamed) -> Applied:
    newcomer = str(uuid.uuid4()), Person(clean_name(change.person), admin=False)
    person_id, person = _find_person(db, change.person) or newcomer
    finger = Finger(person_id, clean_name(change.finger), time.time())
    if _find_finger(db, person_id, finger.name):
        raise Refused(
            f"{person.name} already has a finger named {finger.name}; "
            "choose another name, or remove that finger first"
        )
    _put_person(db, person_id, Person(person.name, person.admin or change.admin))
    _put_finger(db, finger, change.biometrics)
    db.execute("UPDATE store SET armed = 0")
    return Applied(person.name, finger.name)


def _enrol_by_button(db: Database, change: EnrolByButton) -> Applied:
    """The permission is checked again here, because it may have ended since the press."""
    [(armed, number)] = db.execute("SELECT armed, last_number + 1 FROM store")
    if change.admin_id is None:
        if not armed:
            raise Refused("the store is not armed for a first admin")
    elif not db.execute("SELECT 1 FROM people WHERE id = ? AND sealed NOT NULL", change.admin_id):
        raise Refused("the admin who allowed this enrolment has been removed")
    while _find_person(db, f"Person {number}"):
        number += 1
    db.execute("UPDATE store SET last_number = ?", number)
    first = change.admin_id is None
    return _enrol(db, EnrolNamed(f"Person {number}", BUTTON_FINGER_NAME, first, change.biometrics))


def _remove(db: Database, change: Remove) -> Applied:
    person_id, person = _existing_person(db, change.person)
    if change.finger is not None:
        found = _find_finger(db, person_id, change.finger)
        if not found:
            raise Refused(f"{person.name} has no finger named {clean_name(change.finger)}")
        _erase_finger(db, found[0])
        return Applied(person.name, found[1].name)
    for finger_id, _ in _fingers_of(db, person_id):
        _erase_finger(db, finger_id)
    db.execute(
        f"UPDATE people SET name_key = NULL, sealed = NULL, revision = {_REVISION} WHERE id = ?",
        person_id,
    )
    return Applied(person.name)


def _find_person(db: Database, name: str) -> tuple[str, Person] | None:
    key = db.sealer.lookup(fold_name(name))
    rows = db.execute("SELECT id, sealed FROM people WHERE name_key = ?", key)
    return next(((row, db.unseal(sealed, row, Person)) for row, sealed in rows), None)


def _existing_person(db: Database, name: str) -> tuple[str, Person]:
    if found := _find_person(db, name):
        return found
    raise Refused(f"nobody is named {clean_name(name)}; see `people list`")


def _fingers_of(db: Database, person_id: str) -> list[tuple[str, Finger]]:
    rows = db.execute(
        "SELECT id, sealed FROM fingers WHERE person_id = ? AND sealed NOT NULL", person_id
    )
    return [(row, db.unseal(sealed, row, Finger)) for row, sealed in rows]


def _find_finger(db: Database, person_id: str, name: str) -> tuple[str, Finger] | None:
    fingers = _fingers_of(db, person_id)
    return next((pair for pair in fingers if fold_name(pair[1].name) == fold_name(name)), None)


def _put_person(db: Database, person_id: str, person: Person) -> None:
    db.execute(
        f"INSERT INTO people VALUES (?, {_REVISION}, ?, ?) ON CONFLICT (id) DO UPDATE SET "
        "revision = excluded.revision, name_key = excluded.name_key, sealed = excluded.sealed",
        person_id,
        db.sealer.lookup(fold_name(person.name)),
        db.seal(person, person_id),
    )


def _put_finger(db: Database, finger: Finger, biometrics: Biometrics) -> None:
    if db.execute(
        "SELECT 1 FROM fingers WHERE revision > ? AND sealed NOT NULL LIMIT 1",
        biometrics.checked_at_revision,
    ):
        raise Stale("another finger was being enrolled at the same moment; try again")
    finger_id = str(uuid.uuid4())
    db.execute(
        f"INSERT INTO fingers VALUES (?, {_REVISION}, ?, ?)",
        finger_id,
        finger.person_id,
        db.seal(finger, finger_id),
    )
    for placement in biometrics.placements:
        row = str(uuid.uuid4())
        sealed = db.seal(placement, f"{finger_id}/{row}")
        db.execute("INSERT INTO placements VALUES (?, ?, ?)", row, finger_id, sealed)
    _put_template(db, finger_id, biometrics.model, biometrics.template)


def _put_template(db: Database, finger_id: str, model: str, template: bytes) -> None:
    """Replaces the finger's other templates. One rebuilt while it was being removed is dropped."""
    db.execute("DELETE FROM templates WHERE finger_id = ?", finger_id)
    db.execute(
        "INSERT INTO templates SELECT id, ?, ? FROM fingers WHERE id = ? AND sealed NOT NULL",
        model,
        db.sealer.seal(template, f"{finger_id}/{model}"),
        finger_id,
    )


def _erase_finger(db: Database, finger_id: str) -> None:
    db.execute("DELETE FROM placements WHERE finger_id = ?", finger_id)
    db.execute("DELETE FROM templates WHERE finger_id = ?", finger_id)
    db.execute(f"UPDATE fingers SET sealed = NULL, revision = {_REVISION} WHERE id = ?", finger_id)
