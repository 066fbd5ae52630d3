"""The two-stage search: scan every short code, then compare the best few in full."""

from collections import Counter

import numpy as np

from models.arrays import Floats
from models.decision import Candidate
from models.veinmap.coarse import codes
from models.veinmap.correlate import correlate, spectra
from models.veinmap.template import RECORD, unpack_maps

SHORTLIST = 16  # placements compared in full; longer loses fewer fingers and takes longer
MOST_FROM_ONE_FINGER = 4  # leaves room for the cohort that the decision needs
_CONSIDERED = 8 * SHORTLIST
_SCAN_ROWS = 4096  # keeps the table of coarse scores inside the processor's cache


class VeinmapGallery:
    def __init__(self, components: Floats) -> None:
        self._components = components
        self._records = np.zeros(64, RECORD)
        self._owners: list[str] = []
        self._rows: dict[str, list[int]] = {}

    @property
    def placements(self) -> int:
        return len(self._owners)

    def add(self, finger_id: str, template: bytes) -> None:
        self.remove(finger_id)
        new = np.frombuffer(template, RECORD)
        start, end = self.placements, self.placements + len(new)
        if end > len(self._records):
            # Pages of zeros take no memory until they are written.
            grown = np.zeros(2 * end, RECORD)
            grown[:start] = self._records[:start]
            self._records = grown
        self._records[start:end] = new
        self._owners += [finger_id] * len(new)
        self._rows[finger_id] = list(range(start, end))

    def remove(self, finger_id: str) -> None:
        """The last rows fill the gaps, so the cost does not grow with the gallery."""
        for row in sorted(self._rows.pop(finger_id, []), reverse=True):
            owner = self._owners.pop()
            last = self.placements
            if row != last:
                self._records[row] = self._records[last]
                self._owners[row] = owner
                self._rows[owner][self._rows[owner].index(last)] = row
            self._records[last] = 0

    def search(self, probe: Floats) -> list[Candidate]:
        if not self._owners:
            return []
        rows = self._shortlist(probe)
        scores = correlate(probe, spectra(unpack_maps(self._records[rows])))
        best: dict[str, float] = {}
        for score, row in sorted(zip(scores.tolist(), rows, strict=True), reverse=True):
            best.setdefault(self._owners[row], score)
        return [Candidate(finger_id, score) for finger_id, score in best.items()]

    def _shortlist(self, probe: Floats) -> list[int]:
        if self.placements <= SHORTLIST:
            return list(range(self.placements))
        shifted = codes(probe, self._components, shifted=True)
        stored = self._records["code"][: self.placements]
        chunks = (stored[at : at + _SCAN_ROWS] for at in range(0, len(stored), _SCAN_ROWS))
        distances = -np.concatenate([(shifted @ chunk.T).max(axis=0) for chunk in chunks])
        nearest = np.argpartition(distances, min(_CONSIDERED, len(distances) - 1))[:_CONSIDERED]
        rows: list[int] = []
        taken: Counter[str] = Counter()
        for row in nearest[distances[nearest].argsort()].tolist():
            taken[self._owners[row]] += 1
            if taken[self._owners[row]] <= MOST_FROM_ONE_FINGER:
                rows.append(row)
            if len(rows) == SHORTLIST:
                break
        return rows
