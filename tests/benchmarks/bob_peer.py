"""bob.bio.vein's side of `peers.py`, run by that library's own python.

For each line on standard input it extracts one more frame, compares it with the one before, and
prints both times in milliseconds of processor time.
"""

import sys
import time
from itertools import cycle

import numpy as np
from bob.bio.vein import algorithm, extractor, preprocessor


def main(frames):
    prepare = preprocessor.Preprocessor(
        preprocessor.NoCrop(),
        preprocessor.TomesLeeMask(),
        preprocessor.HuangNormalization(),
        preprocessor.NoFilter(),
    )
    curvature, miura = extractor.MaximumCurvature(), algorithm.MiuraMatch(ch=30, cw=30)

    def extract(frame):
        return curvature(prepare(frame))

    features = extract(frames[-1])
    for _, frame in zip(sys.stdin, cycle(frames)):
        began = time.process_time()
        before, features = features, extract(frame)
        extracted = time.process_time()
        miura.score(before, features)
        print(1000 * (extracted - began), 1000 * (time.process_time() - extracted), flush=True)


if __name__ == "__main__":
    main(np.load(sys.argv[1]))
