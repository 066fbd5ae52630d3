"""The control socket: how changes reach a running terminal, and the store when none runs."""

import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from msgspec import DecodeError, Struct, msgpack

from device.errors import Failure, Refused, Stale, StoreError
from device.store.changes import Applied, Change
from device.store.state import LOCK_POLL_S, LOCK_WAIT_S, Busy, StateFolder
from device.store.writing import write
from models.errors import BadInput

SOCKET_NAME = "control.sock"
MAX_MESSAGE_BYTES = 16 * 2**20
REQUEST_TIMEOUT_S = 2.0  # a client that stalls must not keep the others out
REPLY_TIMEOUT_S = 30.0

Writer = Callable[[Change], Applied]
_ERRORS = {kind.__name__: kind for kind in (Refused, Stale, StoreError, BadInput)}


class _Failed(Struct, frozen=True, tag=True):
    kind: str
    message: str


def submit(state: StateFolder, change: Change) -> Applied:
    """Make a change, whether or not a terminal is running."""
    state.create_if_new()
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            with state.lock(wait_s=0), closing(state.open()) as db:
                return write(db, change)
        except Busy:
            # The writer is a terminal, or else a command that will soon be done.
            with suppress(FileNotFoundError, ConnectionRefusedError):
                return _send(state, change)
            if time.monotonic() >= deadline:
                raise
        time.sleep(LOCK_POLL_S)


@contextmanager
def serving(state: StateFolder, writer: Writer) -> Iterator[None]:
    """Take changes one at a time, on a thread of their own. The caller holds the lock."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = REQUEST_TIMEOUT_S

        def handle(self) -> None:
            with suppress(OSError):  # the client has gone
                request = self.rfile.read(MAX_MESSAGE_BYTES)
                self.wfile.write(msgpack.encode(_answer(request, writer)))

    file = state.path / SOCKET_NAME
    file.unlink(missing_ok=True)
    with (
        _address(state) as address,
        socketserver.UnixStreamServer(address, Handler, bind_and_activate=False) as server,
    ):
        server.server_bind()
        os.chmod(file, 0o600)  # nobody can connect before it listens
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
            file.unlink(missing_ok=True)


def _answer(request: bytes, writer: Writer) -> Applied | _Failed:
    try:
        return writer(msgpack.decode(request, type=Change))
    except DecodeError as error:
        return _Failed(Refused.__name__, f"the terminal did not understand ({error}); restart it")
    except (Failure, BadInput) as error:
        return _Failed(type(error).__name__, str(error))


def _send(state: StateFolder, change: Change) -> Applied:
    with _address(state) as address, socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.settimeout(REPLY_TIMEOUT_S)
        try:
            connection.sendall(msgpack.encode(change))
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as stream:
                reply: Applied | _Failed = msgpack.decode(stream.read(), type=Applied | _Failed)
        except (OSError, DecodeError) as error:
            raise StoreError(
                "the terminal did not confirm the change; see `people list`"
            ) from error
    if isinstance(reply, _Failed):
        raise _ERRORS.get(reply.kind, Failure)(reply.message)
    return reply


@contextmanager
def _address(state: StateFolder) -> Iterator[str]:
    """A socket's address holds only 107 bytes, which the folder's own path may exceed."""
    with state.descriptor() as folder:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
