"""The SQLite file: its schema, its transactions and everything that reads it."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from cryptography.exceptions import InvalidTag
from msgspec import msgpack

from device.errors import StoreError
from device.store.records import Finger, Person, Placement
from device.store.sealing import Sealer

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"vein")

# A row of people or fingers whose `sealed` is NULL is a tombstone.
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
BEGIN;
CREATE TABLE store (
    id TEXT NOT NULL, key_check BLOB NOT NULL, revision INTEGER NOT NULL DEFAULT 0,
    armed INTEGER NOT NULL, last_number INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE people (
    id TEXT PRIMARY KEY, revision INTEGER NOT NULL, name_key BLOB UNIQUE, sealed BLOB
);
CREATE TABLE fingers (
    id TEXT PRIMARY KEY, revision INTEGER NOT NULL, person_id TEXT NOT NULL REFERENCES people,
    sealed BLOB
);
CREATE TABLE placements (
    id TEXT PRIMARY KEY, finger_id TEXT NOT NULL REFERENCES fingers, sealed BLOB NOT NULL
);
CREATE TABLE templates (
    finger_id TEXT NOT NULL REFERENCES fingers, model TEXT NOT NULL, sealed BLOB NOT NULL,
    PRIMARY KEY (finger_id, model)
);
CREATE INDEX people_by_revision ON people (revision);
CREATE INDEX fingers_by_revision ON fingers (revision);
CREATE INDEX fingers_by_person ON fingers (person_id);
CREATE INDEX placements_by_finger ON placements (finger_id);
"""

Record = TypeVar("Record")


@dataclass(frozen=True)
class Update:
    """Records by id, with None for one that was removed."""

    revision: int
    armed: bool
    people: dict[str, Person | None]
    fingers: dict[str, Finger | None]


def create_database(path: Path, sealer: Sealer, armed: bool) -> None:
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(_SCHEMA)
        connection.execute(
            "INSERT INTO store (id, key_check, armed) VALUES (?, ?, ?)",
            (str(uuid.uuid4()), sealer.lookup(""), armed),
        )
        connection.commit()


class Database:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, sealer: Sealer) -> None:
        self.path = path
        self.sealer = sealer
        with self._errors_explained():
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._check()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str, *values: object) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self, kind: Literal["DEFERRED", "IMMEDIATE"] = "DEFERRED") -> Iterator[None]:
        with self._errors_explained(), self._connection:
            self.execute(f"BEGIN {kind}")
            yield

    def seal(self, record: object, row_id: str) -> bytes:
        return self.sealer.seal(msgpack.encode(record), row_id)

    def unseal(self, sealed: bytes, row_id: str, kind: type[Record]) -> Record:
        return msgpack.decode(self.sealer.unseal(sealed, row_id), type=kind)

    def changes_since(self, revision: int) -> Update:
        with self.transaction():
            [(latest, armed)] = self.execute("SELECT revision, armed FROM store")
            people = self._changed("people", Person, revision)
            return Update(latest, bool(armed), people, self._changed("fingers", Finger, revision))

    def placements(self, finger_id: str) -> list[Placement]:
        with self._errors_explained():
            rows = self.execute(
                "SELECT id, sealed FROM placements WHERE finger_id = ? ORDER BY rowid", finger_id
            )
            return [self.unseal(sealed, f"{finger_id}/{row}", Placement) for row, sealed in rows]

    def template(self, finger_id: str, model: str) -> bytes | None:
        """None if it has to be rebuilt. It is only a cache, so damage to it is no error."""
        with self._errors_explained():
            rows = self.execute(
                "SELECT sealed FROM templates WHERE finger_id = ? AND model = ?", finger_id, model
            )
        try:
            return self.sealer.unseal(rows[0][0], f"{finger_id}/{model}") if rows else None
        except InvalidTag:
            return None

    def _changed(self, table: str, kind: type[Record], since: int) -> dict[str, Record | None]:
        rows = self.execute(f"SELECT id, sealed FROM {table} WHERE revision > ?", since)
        return {row: self.unseal(sealed, row, kind) if sealed else None for row, sealed in rows}

    def _check(self) -> None:
        if self.execute("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise StoreError(f"{self.path} is empty or is not a store; put back a copy of it")
        [(version,)] = self.execute("PRAGMA user_version")
        if version != FORMAT_VERSION:
            raise StoreError(f"{self.path} has format {version}; upgrade veingate to open it")
        if self.execute("SELECT key_check FROM store") != [(self.sealer.lookup(""),)]:
            raise StoreError(f"the key beside {self.path} is not its own; put back the right one")
        # EXTRA also syncs the journal's deletion, without which a power cut can undo a commit.
        self.execute("PRAGMA synchronous = EXTRA")
        self.execute("PRAGMA secure_delete = ON")
        self.execute("PRAGMA foreign_keys = ON")

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: {error}") from error
        except InvalidTag as error:
            raise StoreError(f"{self.path} has a damaged record; put back a copy of it") from error
