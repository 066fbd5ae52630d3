"""A primary's answers to its followers. Touches no network."""

from msgspec import structs

from device.control import Writer
from device.doors.messages import Answer, Ask, Batch, FingerCopy, StartOver, Unpaired
from device.doors.pairing import open_ask, seal_answer
from device.store.database import Database
from device.store.door_changes import HearFollower
from device.store.records import BUILT_IN_RULES, SITE_ID, Cursor, Follower, Group, Site
from device.store.roster import Roster

PAGE_FINGERS = 40  # about 3.5 MB; a removal waits for at most one page


def answer(db: Database, roster: Roster, writer: Writer, link: str, message: bytes) -> bytes | None:
    """None for anything that did not come from the follower on this link."""
    roster.refresh(db)
    follower = next((f for f in roster.followers.values() if f.link == link), None)
    if not follower or not (opened := open_ask(follower, message)):
        return None
    ask, theirs = opened
    return seal_answer(
        follower, theirs, Answer(ask.nonce, _body(db, roster, writer, follower, ask, theirs))
    )


def _body(
    db: Database, roster: Roster, writer: Writer, follower: Follower, ask: Ask, theirs: bytes
) -> Batch | StartOver | Unpaired:
    if follower.unpaired:
        return Unpaired()
    diverged = ask.after.epoch != roster.site.epoch or ask.after.revision > roster.revision
    if diverged or (follower.epoch != roster.site.epoch and not ask.recollection):
        return StartOver(roster.site.epoch)
    if ask.recollection or not follower.public_key:
        writer(HearFollower(follower.link, theirs, ask.recollection))
    with db.reading():
        return _batch(db, ask.after)


def _batch(db: Database, after: Cursor) -> Batch:
    rules = {**BUILT_IN_RULES, **db.select("rules", "sealed NOT NULL")}
    site = rules[SITE_ID]
    assert isinstance(site, Site)
    page = db.execute(
        "SELECT revision, id FROM fingers WHERE revision >= ? AND (revision, id) > (?, ?) "
        "AND sealed NOT NULL ORDER BY revision, id LIMIT ?",
        after.finger[0],
        *after.finger,
        PAGE_FINGERS,
    )
    ids = "SELECT id FROM fingers WHERE revision > ? AND (sealed IS NULL) = ?"
    return Batch(
        after=after,
        reaches=structs.replace(
            after, revision=db.revision, finger=page[-1] if page else after.finger
        ),
        people=db.select("people", "revision > ?", after.revision),
        groups={row: rule for row, rule in rules.items() if isinstance(rule, Group)},
        holidays=site.holidays,
        removed_fingers={row for (row,) in db.execute(ids, after.revision, True)},
        fingers=[_finger(db, row) for _, row in page],
        more=len(page) == PAGE_FINGERS,
        all_fingers=None if after.revision else {row for (row,) in db.execute(ids, 0, False)},
    )


def _finger(db: Database, row: str) -> FingerCopy:
    models = (
        model for (model,) in db.execute("SELECT model FROM templates WHERE finger_id = ?", row)
    )
    templates = {model: template for model in models if (template := db.template(row, model))}
    return FingerCopy(row, db.select("fingers", "id = ?", row)[row], db.placements(row), templates)
