"""Each door matcher against bob.bio.vein, in turns, on one core, in processor time.

    python -m venv peer && peer/bin/pip install bob.bio.vein 'scikit-learn<1.6' 'numpy<2' setuptools
    python -m tests.benchmarks.bob peer/bin/python [DIR]

The frames are DIR's first, or generated. Our times are the door's: they include the quality gate,
and veinmap's part beside the other matchers.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from models.evaluation.timing import PROBES, Bench
from models.folders import list_fingers
from models.images import read_frame
from models.matcher import DOOR_MATCHERS, load_matcher

TURNS = 9
FINGERS = 1000


def mean_ms(work, items):
    began = time.process_time()
    for item in items:
        work(item)
    return 1000 * (time.process_time() - began) / len(items)


def main(python, root=None):
    cv2.setNumThreads(1)
    benches = [Bench(load_matcher(name)) for name in DOOR_MATCHERS]
    frames = benches[0].frames
    if root:
        paths = [path for finger in list_fingers(Path(root)) for path in finger.images]
        frames = [read_frame(path) for path in paths[:PROBES]]
    for bench in benches:
        bench.fill(FINGERS)
    recognisers = [bench.recogniser for bench in benches]
    probes = [list(map(each.examine, frames)) for each in recognisers]

    turns = []
    with TemporaryDirectory() as folder:
        np.save(saved := Path(folder, "frames.npy"), frames)
        # -P, or this file would be imported as the library.
        command = [python, "-P", "-W", "ignore", Path(__file__).with_name("bob_peer.py"), saved]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
            for _ in range(TURNS):
                peer.stdin.write(b"\n")
                peer.stdin.flush()
                theirs = list(map(float, peer.stdout.readline().split()))
                ours = [
                    (mean_ms(each.examine, frames), mean_ms(each.identify, own))
                    for each, own in zip(recognisers, probes, strict=True)
                ]
                turns.append([theirs, *ours])

    (extraction, comparison), *ours = np.median(turns, axis=0)
    print(f"bob.bio.vein: {extraction:.0f} ms to extract, {comparison:.1f} ms to compare\n")
    print(f"| matcher | frame to features | times faster | search of {FINGERS:,} | comparisons |")
    print("|---" * 5 + "|")
    for name, (features, search) in zip(DOOR_MATCHERS, ours, strict=True):
        print(
            f"| `{name}` | {features:.2f} ms | {extraction / features:.0f} "
            f"| {search:.2f} ms | {search / comparison:.2f} |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
