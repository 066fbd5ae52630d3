"""Open the store for a terminal, which has to run even when that fails."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from device.errors import StoreError
from device.store.keeper import Keeper
from device.store.state import StateFolder

log = logging.getLogger(__name__)


@contextmanager
def keep_store(state: StateFolder) -> Iterator[Keeper | None]:
    """Hold the writer's lock. None means a damaged store, which is left exactly as it is."""
    with ExitStack() as stack:
        try:
            state.create_if_new()
            stack.enter_context(state.lock())
            keeper = Keeper(stack.enter_context(closing(state.open())))
        except StoreError as error:
            log.error("%s. No finger will open the door; the exit button still works.", error)
            keeper = None
        yield keeper
