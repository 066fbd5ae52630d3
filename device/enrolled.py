"""The enrolled fingers as the matcher holds them, kept in step with the store."""

from collections.abc import Sequence
from contextlib import suppress

from device.control import Writer
from device.errors import Failure
from device.learning import learn, needs_usual_light
from device.light import Light
from device.settings.matching import MatcherSettings
from device.store.changes import Biometrics, CacheTemplates
from device.store.database import Database
from device.store.learnt import habit_of, learnt_placements
from device.store.records import Placement
from device.store.roster import Roster
from models.decision import Decision, Verdict
from models.matcher import Matcher
from models.progress import Progress, silent
from models.reasons import Reason
from models.recogniser import Probe, Recogniser
from models.sample import Sample, crop_to_png, frame_from_png

_CACHE_BATCH = 50  # templates in one write
_DEFAULTS = MatcherSettings()


class Enrolled:
    def __init__(
        self,
        db: Database,
        matcher: Matcher,
        writer: Writer | None = None,
        settings: MatcherSettings = _DEFAULTS,
    ) -> None:
        """Without a writer, nothing is learnt, and rebuilt templates are not cached."""
        self.roster = Roster()
        self.recogniser = Recogniser(matcher, settings.false_grant_rate)
        self._settings = settings
        self._db = db
        self._writer = writer

    def sync(self, progress: Progress = silent) -> None:
        rebuilt: dict[str, bytes] = {}
        for finger_id in progress(self.roster.refresh(self._db), "Loading fingers"):
            self.recogniser.remove(finger_id)
            template = self._db.template(finger_id, self.recogniser.model)
            if template is None:
                placements = self._db.placements(finger_id)
                if not placements:  # removed
                    continue
                template = rebuilt[finger_id] = self.recogniser.template(self._probes(placements))
            self.recogniser.add(finger_id, template)
            if len(rebuilt) == _CACHE_BATCH:
                self._cache(rebuilt)
                rebuilt = {}
        self._cache(rebuilt)

    def identify(self, probe: Probe | Reason, light: Light | None = None) -> Decision:
        """`light` is unknown for a file."""
        decision = self.recogniser.identify(
            probe, self._learnt if self._settings.learning else None
        )
        if not (light and decision.finger_id and self._settings.light_need):
            return decision
        if needs_usual_light(habit_of(self._db, decision.finger_id), light):
            return decision
        return Decision(Verdict.RETRY, Reason.WRONG_LIGHT, decision.score)

    def learn(self, finger_id: str, sample: Sample, light: Light, wall: float) -> None:
        if self._writer:
            kept = sample if self._settings.learning else None
            learn(self._db, self._writer, finger_id, light, kept, wall)

    def biometrics(self, probes: Sequence[Probe], lights: Sequence[Light | None]) -> Biometrics:
        """What to store for a finger that has been vetted since the last `sync`."""
        placements = [
            Placement(*crop_to_png(probe.sample), light)
            for probe, light in zip(probes, lights, strict=True)
        ]
        template = self.recogniser.template(probes)
        return Biometrics(placements, self.recogniser.model, template, self.roster.revision)

    def _learnt(self, finger_id: str) -> list[Probe]:
        return self._probes(learnt_placements(self._db, finger_id))

    def _probes(self, placements: list[Placement]) -> list[Probe]:
        samples = (Sample.of(frame_from_png(kept.png, kept.top)) for kept in placements)
        return [self.recogniser.describe(sample) for sample in samples]

    def _cache(self, templates: dict[str, bytes]) -> None:
        if templates and self._writer:
            with suppress(Failure):  # a full disk must not keep people out
                self._writer(CacheTemplates(self.recogniser.model, templates))
