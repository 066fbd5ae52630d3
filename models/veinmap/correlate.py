"""Compare maps at every shift that roll and depth of insertion can cause.

A Fourier transform across the finger turns the 17 shifts that way into one product for each
frequency, which is under a fifth of the arithmetic of trying them all.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from models.arrays import Floats
from models.veinmap.net import MAP_SHAPE

MAX_ACROSS = 8  # cells: 62 degrees of roll
MAX_ALONG = 12  # cells: 96 pixels of the frame

Spectra = NDArray[np.complex64]

_HEIGHT, _WIDTH, _DEPTH = MAP_SHAPE
_ACROSS = np.arange(-MAX_ACROSS, MAX_ACROSS + 1)
_ALONG = np.arange(-MAX_ALONG, MAX_ALONG + 1)
_OVERLAP = np.outer(_HEIGHT - abs(_ACROSS), _WIDTH - abs(_ALONG))
OVERLAP_WEIGHTS = (1 / (_DEPTH * np.sqrt(_OVERLAP * _HEIGHT * _WIDTH))).astype(np.float32)
"""(across, along). Gives chance agreement the same spread at every shift."""
_ROLLED_ONLY = OVERLAP_WEIGHTS * (abs(_ACROSS) > 1)[:, None]

# Half-integer frequencies need no special case for the constant and the highest term.
_PERIOD = _HEIGHT + MAX_ACROSS
_FREQUENCIES = 2 * np.pi * (np.arange(_PERIOD // 2) + 0.5) / _PERIOD
_PHASES = np.outer(_FREQUENCIES, np.arange(_HEIGHT))
_COSINES = np.cos(_PHASES).astype(np.float32)
_SINES = -np.sin(_PHASES).astype(np.float32)
_INVERSE = (np.exp(1j * np.outer(_ACROSS, _FREQUENCIES)) * 2 / _PERIOD).astype(np.complex64)


def spectra(maps: Floats) -> Spectra:
    """(n, 16, 40, 8) maps as (frequency, n, 320), ready to be compared many times."""
    rows = maps.reshape(len(maps), _HEIGHT, -1)
    transformed = np.empty((len(_FREQUENCIES), len(maps), _WIDTH * _DEPTH), np.complex64)
    transformed.real = (_COSINES @ rows).transpose(1, 0, 2)
    transformed.imag = (_SINES @ rows).transpose(1, 0, 2)
    return transformed


def correlate(probe: Floats, references: Spectra, weights: Floats = OVERLAP_WEIGHTS) -> Floats:
    """(n,) the best score of one map against each reference: 1 for the same map."""
    margin = MAX_ALONG * _DEPTH
    padded = np.zeros((len(_FREQUENCIES), _WIDTH * _DEPTH + 2 * margin), np.complex64)
    padded[:, margin:-margin] = spectra(probe[None])[:, 0].conj()
    shifted = np.ascontiguousarray(sliding_window_view(padded, _WIDTH * _DEPTH, 1)[:, ::_DEPTH])
    products = shifted @ references.transpose(0, 2, 1)
    sums = (_INVERSE @ products.reshape(len(_FREQUENCIES), -1)).real.reshape(_OVERLAP.size, -1)
    return np.asarray((sums * weights.reshape(-1, 1)).max(axis=0), np.float32)


def self_similarity(vein_map: Floats) -> float:
    """The map's best score against itself once rolled: low for veins, high for what repeats."""
    return float(correlate(vein_map, spectra(vein_map[None]), _ROLLED_ONLY)[0])
