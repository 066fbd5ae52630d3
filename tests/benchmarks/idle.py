"""The share of one core that an idle terminal uses, simulated camera included.

python -m tests.benchmarks.idle [--seconds 60]
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.helpers import PROGRAM


def cpu_s(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    with (
        TemporaryDirectory() as state,
        subprocess.Popen([*PROGRAM, "--state", state, "run"], stdout=subprocess.PIPE) as door,
    ):
        next(line for line in door.stdout if json.loads(line)["event"] == "ready")
        lists = Path(f"/proc/{door.pid}/task").glob("*/children")
        children = " ".join(file.read_text() for file in lists).split()
        groups = {"door": [door.pid], "reader": children}
        before = {name: sum(map(cpu_s, pids)) for name, pids in groups.items()}
        time.sleep(seconds)
        shares = {n: (sum(map(cpu_s, pids)) - before[n]) / seconds for n, pids in groups.items()}
        door.terminate()
    for name, share in (*shares.items(), ("together", sum(shares.values()))):
        print(f"{name}: {share:.2%} of a core")


if __name__ == "__main__":
    main()
