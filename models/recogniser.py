"""Frames to decisions, and the rules for what may be enrolled. The door, the commands and the
evaluation all go through here, so what is measured is what runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Frame
from models.decision import FALSE_GRANT_RATE, Decision, Verdict, decide
from models.matcher import Matcher
from models.quality import find_flaw
from models.reasons import Reason
from models.sample import Sample


@dataclass(frozen=True)
class Probe:
    """A frame that passed the quality gate."""

    sample: Sample
    features: Floats


@dataclass(frozen=True)
class Refusal:
    reason: Reason
    placement: int  # the index of the one at fault


class Recogniser:
    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.gallery = matcher.new_gallery()

    def examine(self, frame: Frame) -> Probe | Reason:
        sample = Sample.of(frame)
        return find_flaw(sample) or self.describe(sample)

    def describe(self, sample: Sample) -> Probe:
        """For a sample that has already passed the quality gate."""
        return Probe(sample, self.matcher.describe(sample))

    def identify(self, probe: Probe | Reason) -> Decision:
        if isinstance(probe, Reason):
            return Decision(Verdict.RETRY, probe)
        candidates = self.gallery.search(probe.features)
        return decide(candidates, self.gallery.placements, self.matcher.calibration)

    def is_enrolled(self, probe: Probe) -> bool:
        """A near miss counts: two templates that alike would confuse the door ever after."""
        return self.identify(probe).verdict is not Verdict.NO_MATCH

    def largest_agreeing(self, probes: Sequence[Probe]) -> list[int]:
        """The indices of the biggest group that is surely one finger; the earliest wins a tie.

        Placements rolled opposite ways share little, so agreement may pass through a third.
        """
        features = [probe.features for probe in probes]
        scores = np.array(list(self.matcher.compare(features, features)))
        linked = scores >= self.matcher.calibration.score_at(FALSE_GRANT_RATE)
        linked |= np.eye(len(probes), dtype=bool)
        reached = np.linalg.matrix_power(linked, len(probes))
        return [int(index) for index in np.flatnonzero(reached[reached.sum(axis=1).argmax()])]

    def vet(self, examined: Sequence[Probe | Reason]) -> list[Probe] | Refusal:
        """All of a new finger's placements, or why it cannot be enrolled from them."""
        probes = []
        for index, probe in enumerate(examined):
            if isinstance(probe, Reason):
                return Refusal(probe, index)
            if self.is_enrolled(probe):
                return Refusal(Reason.ALREADY_ENROLLED, index)
            probes.append(probe)
        strays = set(range(len(probes))) - set(self.largest_agreeing(probes))
        return Refusal(Reason.DISAGREES, min(strays)) if strays else probes

    def template(self, probes: Sequence[Probe]) -> bytes:
        return self.matcher.template([probe.features for probe in probes])
