"""Strangers let in when a simulated fault is there at enrolment and afterwards.

    python -m tests.benchmarks.dirt DIR [MATCHER [FAULT...]]

Fingers are enrolled as from files, so the door's look at the empty window plays no part.
"""

import sys
from pathlib import Path

from models.folders import list_fingers
from models.images import read_frame
from models.matcher import load_matcher
from models.recogniser import Recogniser, Refusal
from tests.faults import FAULTS, with_fault

SIZES = (1, 5, 20, 100)
ENROLLED = 100


def measure(fault, frames, matcher):
    examine = Recogniser(matcher).examine
    members = [[examine(with_fault(fault, f)) for f in finger[:4]] for finger in frames[:ENROLLED]]
    strangers = [examine(with_fault(fault, finger[0])) for finger in frames[ENROLLED:]]
    cells = []
    for size in SIZES:
        false_grants = attempts = enrolled = admitted = 0
        for start in range(0, ENROLLED, size):
            recogniser = Recogniser(matcher)
            for index in range(start, start + size):
                vetted = recogniser.vet(members[index][:3])
                if not isinstance(vetted, Refusal):
                    recogniser.add(str(index), recogniser.template(vetted))
                    enrolled += 1
            false_grants += sum(recogniser.identify(s).finger_id is not None for s in strangers)
            attempts += len(strangers)
            admitted += sum(
                recogniser.identify(members[index][3]).finger_id == str(index)
                for index in range(start, start + size)
            )
        cells.append(f"{false_grants} of {attempts:,}")
    return [fault, *cells, str(enrolled), str(admitted)]


def main(root, name="veinmap", *faults):
    fingers = [finger for finger in list_fingers(root) if len(finger.images) > 3]
    if len(fingers) <= ENROLLED:
        sys.exit(f"{root} needs more than {ENROLLED} fingers of four images or more")
    frames = [[read_frame(path) for path in finger.images[:4]] for finger in fingers]
    matcher = load_matcher(name)
    print("| fault |", " | ".join(f"gallery of {size}" for size in SIZES), "| enrolled | let in |")
    print("|---" * (len(SIZES) + 3) + "|")
    for fault in faults or FAULTS:
        print("|", " | ".join(measure(fault, frames, matcher)), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
