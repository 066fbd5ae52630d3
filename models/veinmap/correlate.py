"""Compare maps at every shift that roll and depth of insertion can cause."""

import numpy as np

from models.arrays import Floats
from models.correlation import Correlator, Spectra
from models.veinmap.net import MAP_SHAPE

MAX_ACROSS = 8  # cells: 62 degrees of roll
MAX_ALONG = 12  # cells: 96 pixels of the frame

_HEIGHT, _WIDTH, _DEPTH = MAP_SHAPE
CORRELATOR = Correlator(MAP_SHAPE, (MAX_ACROSS, MAX_ALONG))
_WEIGHTS = (1 / (_DEPTH * np.sqrt(CORRELATOR.overlaps * _HEIGHT * _WIDTH))).astype(np.float32)
OVERLAP_WEIGHTS = _WEIGHTS.reshape(2 * MAX_ACROSS + 1, -1)
"""(across, along). Gives chance agreement the same spread at every shift."""
_ROLLED_ONLY = _WEIGHTS * (abs(CORRELATOR.shifts[:, 0]) > 1)

spectra = CORRELATOR.spectra


def correlate(probe: Floats, references: Spectra, weights: Floats = OVERLAP_WEIGHTS) -> Floats:
    """(n,) the best score of one map against each reference: 1 for the same map."""
    sums = CORRELATOR.sums(probe, references)
    return np.asarray((sums * weights.reshape(-1, 1)).max(axis=0), np.float32)


def self_similarity(vein_map: Floats) -> float:
    """The map's best score against itself once rolled: low for veins, high for what repeats."""
    return float(correlate(vein_map, spectra(vein_map[None]), _ROLLED_ONLY)[0])
