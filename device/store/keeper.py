"""A terminal's hold on its store."""

from device.store.changes import Applied, Change
from device.store.database import Database
from device.store.roster import Roster
from device.store.writing import write


class Keeper:
    """The one writer. Its roster shows each change before that change is confirmed."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.roster = Roster()
        self.roster.refresh(db)

    def apply(self, change: Change) -> Applied:
        applied = write(self._db, change)
        self.roster.refresh(self._db)
        return applied
