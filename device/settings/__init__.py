"""Every setting, its default and its limits."""

from pathlib import Path

from device.settings.door import DoorSettings, EnrolmentSettings
from device.settings.hardware import CameraSettings, GpioSettings, LedSettings, check_shared_pins
from device.settings.matching import MatcherSettings
from device.settings.records import BackupSettings, ClockSettings, LogSettings, PeopleSettings
from device.yaml_files import Strict, read_yaml


class Settings(Strict, frozen=True):
    door: DoorSettings = DoorSettings()
    enrolment: EnrolmentSettings = EnrolmentSettings()
    matcher: MatcherSettings = MatcherSettings()
    camera: CameraSettings = CameraSettings()
    leds: LedSettings = LedSettings()
    gpio: GpioSettings = GpioSettings()
    clock: ClockSettings = ClockSettings()
    people: PeopleSettings = PeopleSettings()
    log: LogSettings = LogSettings()
    backup: BackupSettings = BackupSettings()

    def __post_init__(self) -> None:
        check_shared_pins(self.camera, self.leds, self.gpio)


def load_settings(path: Path | None) -> Settings:
    return read_yaml(path, Settings, verbatim=("folder", "time_zone")) if path else Settings()
