"""An OSDP panel's LED and buzzer commands, as beats of a feedback pattern."""

from osdp import LEDColor, commands
from osdp.enums import BuzzerControlCode, TemporaryLEDControlCode

_COUNT_S = 0.1  # OSDP's unit of time
_LETTERS = {LEDColor.Black: ".", LEDColor.Green: "g", LEDColor.Red: "r"}  # the rest are amber

_Blink = commands.TemporaryLEDParams | commands.PermanentLEDParams


class PanelLamps:
    def __init__(self) -> None:
        self._permanent: tuple[_Blink, float] | None = None
        self._temporary: tuple[commands.TemporaryLEDParams, float] | None = None
        self._buzzer: tuple[commands.Buzzer, float] | None = None

    def obey(self, command: commands.LED | commands.Buzzer, now: float) -> None:
        if isinstance(command, commands.Buzzer):
            sounding = command.control_code is BuzzerControlCode.DefaultTone
            self._buzzer = (command, now) if sounding else None
            return
        if command.permanent:
            self._permanent = command.permanent, now
        if command.temporary:
            cancelled = command.temporary.control_code is TemporaryLEDControlCode.Cancel
            self._temporary = None if cancelled else (command.temporary, now)

    def beat(self, now: float) -> str:
        letter = self._colour(now)
        if not self._sounds(now):
            return letter
        return "!" if letter == "." else letter.upper()

    def _colour(self, now: float) -> str:
        showing = self._permanent
        if self._temporary and now - self._temporary[1] < self._temporary[0].timer_count * _COUNT_S:
            showing = self._temporary
        if showing is None:
            return "."
        blink, since = showing
        on = _is_on(blink.on_count, blink.off_count, now - since)
        return _LETTERS.get(blink.on_color if on else blink.off_color, "a")

    def _sounds(self, now: float) -> bool:
        if self._buzzer is None:
            return False
        tone, since = self._buzzer
        length_s = tone.rep_count * (tone.on_count + tone.off_count) * _COUNT_S or float("inf")
        return (
            now - since < length_s
            and tone.on_count > 0
            and _is_on(tone.on_count, tone.off_count, now - since)
        )


def _is_on(on_count: int, off_count: int, elapsed_s: float) -> bool:
    return not off_count or elapsed_s / _COUNT_S % (on_count + off_count) < on_count
