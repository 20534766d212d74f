"""20M rows in 40 parts on a local Dask cluster: `python -m tests.benchmarks.cluster`."""

import subprocess
import sys
from pathlib import Path

from tests.benchmarks.jobs import BASICS, Job
from tests.benchmarks.speed import WORK, input_for
from tests.scale.services import dask_cluster

# This process has loaded Dask, and a child's peak memory starts at its parent's.
FROM_A_SMALL_PROCESS = """
import sys
from tests.benchmarks.speed import WORK, timed
print(*timed(sys.argv[1:], None, WORK / "run"))
"""


def measure(line):
    command = [Path(sys.executable).with_name("balance"), *line.split()]
    figures = subprocess.check_output([sys.executable, "-c", FROM_A_SMALL_PROCESS, *command])
    return "{:.1f} s, {:,.0f} MB".format(*map(float, figures.split()))


def main():
    names = {"in": input_for(Job("", "20m.parts", "")), "out": "out/", "test": "test/"}
    lines = {name: f"{line.format(**names)} -t y" for name, line in BASICS.items()}
    columns = [[measure(line) for line in lines.values()]]
    for workers in (1, 2):
        with dask_cluster(WORK, workers) as cluster:
            columns.append(
                [measure(f"{line} --scheduler {cluster.address}") for line in lines.values()]
            )
    print("| command | no cluster | one worker | two workers |\n|---|--:|--:|--:|")
    for row in zip(lines, *columns, strict=True):
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":
    main()
