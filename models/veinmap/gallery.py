"""The two-stage search: scan every short code, then compare the best few in full."""

from collections import Counter

import numpy as np

from models.arrays import Floats
from models.decision import Candidate
from models.rows import Rows, highest
from models.veinmap.coarse import codes
from models.veinmap.correlate import correlate, spectra
from models.veinmap.template import RECORD, unpack_maps

SHORTLIST = 16  # placements compared in full; longer loses fewer fingers and takes longer
MOST_FROM_ONE_FINGER = 4  # leaves room for the cohort that the decision needs
_CONSIDERED = 8 * SHORTLIST
_SCAN_ROWS = 4096  # keeps the table of coarse scores inside the processor's cache


class VeinmapGallery(Rows):
    def __init__(self, components: Floats) -> None:
        super().__init__(RECORD)
        self._components = components

    @property
    def placements(self) -> int:
        return len(self.owners)

    def search(self, probe: Floats) -> list[Candidate]:
        if not self.owners:
            return []
        rows = self._shortlist(probe)
        return self.candidates(rows, correlate(probe, spectra(unpack_maps(self.records[rows]))))

    def _shortlist(self, probe: Floats) -> list[int]:
        if self.placements <= SHORTLIST:
            return list(range(self.placements))
        shifted = codes(probe, self._components, shifted=True)
        stored = self.records["code"]
        chunks = (stored[at : at + _SCAN_ROWS] for at in range(0, len(stored), _SCAN_ROWS))
        scores = np.concatenate([(shifted @ chunk.T).max(axis=0) for chunk in chunks])
        rows: list[int] = []
        taken: Counter[str] = Counter()
        for row in highest(scores, _CONSIDERED).tolist():
            taken[self.owners[row]] += 1
            if taken[self.owners[row]] <= MOST_FROM_ONE_FINGER:
                rows.append(row)
            if len(rows) == SHORTLIST:
                break
        return rows
