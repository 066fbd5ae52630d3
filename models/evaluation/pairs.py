"""The pairs protocol: every image against every other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.arrays import Floats
from models.errors import BadInput
from models.evaluation.rates import equal_error_rate, fnmr_at_fmr
from models.folders import list_fingers
from models.images import read_frame
from models.matcher import Matcher
from models.progress import Progress, silent
from models.quality import shows_finger
from models.sample import Sample

MAX_IMAGES = 20_000  # the table of scores grows with the square of this
LOWEST_SCORE = -1.0
_BLOCK = 96  # references at a time, which then stay in the processor's cache


@dataclass(frozen=True)
class PairScores:
    paths: list[str]  # sorted, relative to the folder
    scores: Floats  # probe by reference; each pair is scored once and mirrored
    unusable: int


@dataclass(frozen=True)
class PairsResult:
    images: int
    unusable: int
    genuine_pairs: int
    impostor_pairs: int
    eer: float
    fnmr_at_fmr_1e3: float
    fnmr_at_fmr_1e4: float


def score_pairs(root: Path, matcher: Matcher, progress: Progress = silent) -> PairScores:
    """Only a frame with no finger in it is unusable: the rest of the quality gate is the door's."""
    fingers = [finger.images for finger in list_fingers(root) if finger.images]
    paths = sorted(path.relative_to(root).as_posix() for images in fingers for path in images)
    if len(fingers) < 2 or len(paths) == len(fingers):
        raise BadInput(f"{root}: needs two fingers, and two images of one of them")
    if len(paths) > MAX_IMAGES:
        raise BadInput(f"{root}: has {len(paths)} images; the pairs protocol takes {MAX_IMAGES}")
    features, unusable = [], []
    for index, path in enumerate(progress(paths, "Describing")):
        sample = Sample.of(read_frame(root / path))
        features.append(matcher.describe(sample))
        if not shows_finger(sample):
            unusable.append(index)
    scores = np.zeros((len(paths), len(paths)), np.float32)
    for start in progress(range(0, len(paths), _BLOCK), "Comparing"):
        rows = matcher.compare(features[start:], features[start : start + _BLOCK])
        scores[start:, start : start + _BLOCK] = list(rows)
    scores = np.where(np.tri(len(paths), dtype=bool), scores, scores.T)
    scores[unusable, :] = scores[:, unusable] = LOWEST_SCORE
    return PairScores(paths, scores, len(unusable))


def summarise(table: PairScores) -> PairsResult:
    _, fingers = np.unique([path.rpartition("/")[0] for path in table.paths], return_inverse=True)
    once = np.tri(len(fingers), k=-1, dtype=bool)
    same = fingers[:, None] == fingers
    genuine, impostor = table.scores[once & same], table.scores[once & ~same]
    return PairsResult(
        images=len(table.paths),
        unusable=table.unusable,
        genuine_pairs=len(genuine),
        impostor_pairs=len(impostor),
        eer=equal_error_rate(genuine, impostor),
        fnmr_at_fmr_1e3=fnmr_at_fmr(genuine, impostor, 1e-3),
        fnmr_at_fmr_1e4=fnmr_at_fmr(genuine, impostor, 1e-4),
    )
