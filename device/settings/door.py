"""Settings of the door and of enrolment at it."""

from device.yaml_files import Strict, check_range


class DoorSettings(Strict, frozen=True):
    unlock_s: float = 5.0

    def __post_init__(self) -> None:
        check_range("door.unlock_s", self.unlock_s, 1, 60)


class EnrolmentSettings(Strict, frozen=True):
    timeout_s: float = 30.0

    def __post_init__(self) -> None:
        check_range("enrolment.timeout_s", self.timeout_s, 5, 300)
