"""What the terminal and the evaluation need from a matcher, and the matchers by name."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from models.arrays import Features, Floats
from models.decision import Candidate
from models.errors import BadInput
from models.kang.door import Hybrid
from models.kang.method import Kang
from models.kang.recipe import STRATEGIES, Recipe
from models.paper_weights import PaperWeights
from models.sample import Sample
from models.veinmap.matcher import Veinmap
from models.xi.centres import Comparator, PfsAmongPeers, PfsPhgtog, Phgtog
from models.xi.comparators import COMPARATORS
from models.xi.pyramids import PARTS

DOOR_MATCHERS = ("veinmap", "phgtog", "pfs-phgtog", "hybrid")
AMONG_PEERS = "pfs-phgtog:peers"


class Method(Protocol):
    """Enough to be evaluated."""

    def describe(self, sample: Sample) -> Features: ...

    def compare(
        self, probes: Sequence[Features], references: Sequence[Features]
    ) -> Iterator[Floats]:
        """For each probe, its score against every reference. Higher is closer, and above -1."""


class Gallery(Protocol):
    """Templates in memory, changed one finger at a time."""

    def add(self, finger_id: str, template: bytes) -> None: ...

    def remove(self, finger_id: str) -> None:
        """Does nothing if the finger is absent."""

    def search(self, probe: Features) -> list[Candidate]:
        """The likeliest fingers, each once, best first."""


class Matcher(Method, Protocol):
    """Enough to run a door."""

    @property
    def model(self) -> str:
        """Changes whenever templates made earlier stop being valid."""

    @property
    def min_score(self) -> float:
        """It never grants below this. The decision asks for more."""

    def template(self, placements: Sequence[Features]) -> bytes:
        """From one finger's placements alone, so that no other enrolment can outdate it."""

    def new_gallery(self) -> Gallery: ...


def load_matcher(name: str, weights: PaperWeights | None = None) -> Matcher:
    match name:
        case "veinmap":
            return Veinmap()
        case "phgtog":
            return Phgtog(weights or PaperWeights())
        case "pfs-phgtog":
            return PfsPhgtog(weights or PaperWeights())
        case "hybrid":
            return Hybrid(weights or PaperWeights())
    raise BadInput(f"there is no door matcher named {name!r}; use {', '.join(DOOR_MATCHERS)}")


def load_method(name: str, weights: PaperWeights | None = None) -> Method:
    """A door matcher, or one of the papers' parts, comparators and combinations."""
    if name in DOOR_MATCHERS:
        return load_matcher(name, weights)
    if name in COMPARATORS:
        return Comparator(name)
    weights = weights or PaperWeights()
    if name in PARTS:
        return Phgtog(weights, name)
    if name == AMONG_PEERS:
        return PfsAmongPeers(weights)
    if name.partition(":")[0] in STRATEGIES:
        return Kang(Recipe.named(name), weights)
    known = ", ".join([*DOOR_MATCHERS, *PARTS, *COMPARATORS, AMONG_PEERS])
    raise BadInput(
        f"there is no matcher named {name!r}; use {known}, or a combination such as hybrid:hog+amv"
    )
