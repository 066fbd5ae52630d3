"""Hand an order from the control socket's thread to the door's, and its answer back."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait

from device.errors import Failure
from device.orders import Order, Status

MAX_WAIT_S = 2.0  # an order to unlock must not be obeyed long after it was given


class OrderQueue:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Order, str, Future[Status]]] = deque()

    def give(self, order: Order, by: str) -> Status:
        answer: Future[Status] = Future()
        self._waiting.append((order, by, answer))
        wait([answer], MAX_WAIT_S)
        if answer.cancel():
            raise Failure("the terminal did not take the order in time; nothing was done")
        return answer.result()

    def serve(self, obey: Callable[[Order, str, float], Status], now: float) -> None:
        while self._waiting:
            order, by, answer = self._waiting.popleft()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(obey(order, by, now))
                except Failure as refusal:
                    answer.set_exception(refusal)
