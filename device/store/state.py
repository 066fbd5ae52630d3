"""The state folder: the database, its key, and the lock that admits one writer."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from device.errors import Failure, StoreError
from device.store.database import Database, create_database
from device.store.sealing import KEY_BYTES, Sealer

LOCK_WAIT_S = 5.0  # far longer than any one command holds it
LOCK_POLL_S = 0.01


class Busy(Failure):
    """Another process is the writer."""


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def database_file(self) -> Path:
        return self.path / "store.db"

    @property
    def key_file(self) -> Path:
        return self.path / "store.key"

    @contextmanager
    def lock(self, wait_s: float = LOCK_WAIT_S) -> Iterator[None]:
        """Be the writer. The folder itself is locked, which works on a read-only disk too."""
        with _os_errors_explained():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.descriptor() as folder:
            deadline = time.monotonic() + wait_s
            while True:
                try:
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise Busy(f"{self.path} is in use by another veingate") from None
                    time.sleep(LOCK_POLL_S)
            yield

    @contextmanager
    def descriptor(self) -> Iterator[int]:
        with _os_errors_explained():
            folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield folder
        finally:
            os.close(folder)

    def create_if_new(self, armed: bool = False) -> None:
        """Make a store only where there has never been one: half of a store is a lost store."""
        with _os_errors_explained():
            if self.key_file.exists():
                return
            with self.lock(), self.descriptor() as folder:
                if self.key_file.exists():
                    return
                # The key takes its name last, so a cut at any point leaves a start or a whole.
                new_key = self.key_file.with_name("store.key.new")
                if not self.database_file.exists():
                    self._create_database(new_key, armed, folder)
                if new_key.exists():
                    new_key.rename(self.key_file)
                    os.fsync(folder)

    def open(self) -> Database:
        self.create_if_new()
        with _os_errors_explained():
            for file in (self.key_file, self.database_file):
                if not file.exists():
                    raise StoreError(f"{file} is missing; put back a copy of it")
            key = self.key_file.read_bytes()
        return Database(self.database_file, Sealer(key))

    def _create_database(self, new_key: Path, armed: bool, folder: int) -> None:
        if not any(self.path.iterdir()):
            self.path.chmod(0o700)
        key = os.urandom(KEY_BYTES)
        new_database = self.database_file.with_name("store.db.new")
        _write_private(new_key, key)
        _write_private(new_database, b"")
        create_database(new_database, Sealer(key), armed)
        os.fsync(folder)
        new_database.rename(self.database_file)
        os.fsync(folder)


def _write_private(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _os_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"{error.filename or 'the state folder'}: {error.strerror}") from error
