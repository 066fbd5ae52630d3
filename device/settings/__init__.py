"""Every setting, its default and its limits."""

from pathlib import Path

from device.settings import building
from device.settings.door import DoorSettings, EnrolmentSettings
from device.settings.hardware import CameraSettings, GpioSettings, LedSettings, check_shared_pins
from device.settings.matching import MatcherSettings
from device.settings.records import BackupSettings, ClockSettings, LogSettings, PeopleSettings
from device.settings.web import WebSettings
from device.strict import Strict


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
    cards: building.CardSettings = building.CardSettings()
    osdp: building.OsdpSettings = building.OsdpSettings()
    mqtt: building.MqttSettings = building.MqttSettings()
    webhook: building.WebhookSettings = building.WebhookSettings()
    follower: building.FollowerSettings = building.FollowerSettings()
    web: WebSettings = WebSettings()

    def __post_init__(self) -> None:
        check_shared_pins(self.camera, self.leds, self.gpio)


def load_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    from device.yaml_files import read_yaml

    verbatim = "folder", "time_zone", "certificate", "key", *building.VERBATIM_KEYS
    return read_yaml(path, Settings, verbatim)
