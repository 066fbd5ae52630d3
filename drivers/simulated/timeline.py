"""A value that changes at known times."""

from bisect import bisect_right, insort
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Timeline(Generic[Value]):
    def __init__(self, initial: Value) -> None:
        self._changes = [(float("-inf"), initial)]

    def set(self, at: float, value: Value) -> None:
        insort(self._changes, (at, value), key=lambda change: change[0])

    def at(self, time: float) -> Value:
        since, latest = self._changes[-1]
        return latest if time >= since else self._changes[self._index(time)][1]

    def forget_before(self, time: float) -> None:
        del self._changes[: self._index(time)]

    def _index(self, time: float) -> int:
        return bisect_right(self._changes, time, key=lambda change: change[0]) - 1
