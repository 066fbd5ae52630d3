"""The enrolled fingers as the matcher holds them, kept in step with the store."""

from collections.abc import Sequence
from contextlib import suppress

from device.control import Writer
from device.errors import Failure
from device.light import Light
from device.store.changes import Biometrics, CacheTemplates
from device.store.database import Database
from device.store.records import Placement
from device.store.roster import Roster
from models.matcher import Matcher
from models.progress import Progress, silent
from models.recogniser import Probe, Recogniser
from models.sample import Sample, crop_to_png, frame_from_png

_CACHE_BATCH = 50  # templates in one write


class Enrolled:
    def __init__(self, db: Database, matcher: Matcher, writer: Writer | None = None) -> None:
        """Without a writer, templates that had to be rebuilt are not cached."""
        self.roster = Roster()
        self.recogniser = Recogniser(matcher)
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
                template = rebuilt[finger_id] = self._rebuild(placements)
            self.recogniser.add(finger_id, template)
            if len(rebuilt) == _CACHE_BATCH:
                self._cache(rebuilt)
                rebuilt = {}
        self._cache(rebuilt)

    def biometrics(self, probes: Sequence[Probe], lights: Sequence[Light | None]) -> Biometrics:
        """What to store for a finger that has been vetted since the last `sync`."""
        placements = [
            Placement(*crop_to_png(probe.sample), light)
            for probe, light in zip(probes, lights, strict=True)
        ]
        template = self.recogniser.template(probes)
        return Biometrics(placements, self.recogniser.model, template, self.roster.revision)

    def _rebuild(self, placements: list[Placement]) -> bytes:
        samples = (Sample.of(frame_from_png(kept.png, kept.top)) for kept in placements)
        return self.recogniser.template([self.recogniser.describe(sample) for sample in samples])

    def _cache(self, templates: dict[str, bytes]) -> None:
        if templates and self._writer:
            with suppress(Failure):  # a full disk must not keep people out
                self._writer(CacheTemplates(self.recogniser.model, templates))
