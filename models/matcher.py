"""What the terminal and the evaluation need from a matcher."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from models.arrays import Floats
from models.decision import Calibration, Candidate
from models.errors import BadInput
from models.sample import Sample
from models.veinmap.matcher import Veinmap


class Gallery(Protocol):
    """Templates in memory, changed one finger at a time."""

    @property
    def placements(self) -> int:
        """How many stored placements a probe is tried against."""

    def add(self, finger_id: str, template: bytes) -> None: ...

    def remove(self, finger_id: str) -> None:
        """Does nothing if the finger is absent."""

    def search(self, probe: Floats) -> list[Candidate]:
        """The likeliest fingers, each once, best first."""


class Matcher(Protocol):
    @property
    def model(self) -> str:
        """Changes whenever templates made earlier stop being valid."""

    @property
    def calibration(self) -> Calibration: ...

    def describe(self, sample: Sample) -> Floats: ...

    def compare(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Iterator[Floats]:
        """For each probe, its score against every reference. Higher is closer."""

    def self_similarity(self, features: Floats) -> float:
        """The score that they give against a wrongly aligned copy of themselves."""

    def template(self, placements: Sequence[Floats]) -> bytes: ...

    def new_gallery(self) -> Gallery: ...


def load_matcher(name: str) -> Matcher:
    if name == "veinmap":
        return Veinmap()
    raise BadInput(f"there is no matcher named {name!r}; use veinmap")
