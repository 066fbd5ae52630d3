"""Real time."""

import ctypes
import time
from contextlib import suppress
from pathlib import Path

HARDWARE_CLOCKS = Path("/sys/class/rtc")
AGREEMENT_S = 60
_TIMEX_BYTES = 512  # more than any kernel's struct timex; all zeros asks and changes nothing
_SYNCHRONISED = range(5)  # adjtimex(2) gives 5, TIME_ERROR, when it is not, and -1 on failure


class SystemClock:
    """Counts from its creation. A copy sent to another process keeps the same zero."""

    def __init__(self) -> None:
        self._zero = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._zero

    def wall(self) -> float:
        return time.time()

    def is_trusted(self) -> bool:
        return _is_synchronised() or _agrees_with_hardware_clock()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def _is_synchronised() -> bool:
    return ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) in _SYNCHRONISED


def _agrees_with_hardware_clock() -> bool:
    """Without a battery it starts from 1970, while the system goes on from its last saved time."""
    for reading in HARDWARE_CLOCKS.glob("*/since_epoch"):
        with suppress(OSError, ValueError):  # a clock that lost power refuses to be read
            if abs(int(reading.read_text()) - time.time()) < AGREEMENT_S:
                return True
    return False
