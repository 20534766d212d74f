"""Times whole processes in turn, checks what they wrote, and prints a Markdown table.

This process stays small and imports no numeric library: a child's peak memory starts at its own.
"""

import argparse
import compileall
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.jobs import GROUPS, TARGETS

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
WORK = Path(os.environ.get("BALANCE_BENCH_DIR", ROOT / ".bench"))
PUBLIC = Path(os.environ.get("BALANCE_TEST_DATA", ROOT.parent / "shared" / "data"))
PATIENCE_SECONDS = 10  # a contender that has used this much is not run again
# Peers miss these counts, or clean by other rules (see docs/methods.md).
OWN_COUNTS = re.compile("split-|nearmiss-3|iht|adasyn|svm|kmeans|tomek|enn|allknn|cnn|oss|ncr")


def input_for(job):
    if job.data.startswith("real/"):
        return PUBLIC / job.data
    if not (path := WORK / job.data).exists():
        subprocess.run([sys.executable, "-m", "tests.benchmarks.data", path], check=True)
    return path


def commands(job, path, target):
    source, suffix = "-" if job.piped else str(path), job.output or path.suffix
    names = {"in": source, "out": f"out{suffix}", "test": f"test{suffix}"}
    ours = [word.format(**names) for word in job.arguments.split()]
    lines = {"balance": [Path(sys.executable).with_name("balance"), *ours, "-t", target]}
    job_words = [job.name, source, target, names["out"]]
    for peer in job.peers.split():
        script = [HERE / "lean.py"] if peer == "lean" else [HERE / "peers.py", peer]
        lines[peer] = [sys.executable, *script, *job_words]
    return lines


def timed(command, piped_from, folder):
    """Seconds, and the peak megabytes of the largest process."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    started = time.perf_counter()
    feed = piped_from and subprocess.Popen(["cat", piped_from], stdout=subprocess.PIPE)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, stdin=feed and feed.stdout, stdout=log, stderr=log, cwd=folder
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{command} failed:\n{(folder / 'log').read_text()}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def check(job, written):
    """Every contender wrote the same class counts or, where rules differ, the same classes."""
    ours = written["balance"]
    for peer, theirs in written.items():
        assert ours.keys() == theirs.keys() and ("{out}" in job.arguments) == bool(ours), (
            job,
            peer,
        )
        for name in ours:
            pairs = list(zip(ours[name], theirs[name], strict=True))
            if not OWN_COUNTS.search(job.name):
                assert all(abs(a - b) <= 1 for a, b in pairs), (job, peer, pairs)
    if job.name in ("undersample", "oversample", "smote"):
        assert len(set(ours["out"])) == 1, (job, ours)


def run(job, path, repeats, peers):
    target = TARGETS.get(path.name.split(".")[0], "y")
    lines = commands(job, path, target)
    lines = {name: line for name, line in lines.items() if re.search(f"balance|{peers}", name)}
    runs, written, folder = {name: [] for name in lines}, {}, WORK / "run"
    for _ in range(repeats):
        for name, command in lines.items():
            if sum(seconds for seconds, _ in runs[name]) < PATIENCE_SECONDS:
                runs[name].append(timed(command, path if job.piped else None, folder))
            if name not in written:
                checker = [sys.executable, HERE / "check.py", target]
                written[name] = json.loads(subprocess.check_output(checker, cwd=folder))
    check(job, written)
    return {
        name: [median(figures) for figures in zip(*own, strict=True)] for name, own in runs.items()
    }


def row(job, results):
    def cell(name):
        return "{:.2f} s, {:,.0f} MB".format(*results[name]) if name in results else ""

    data = job.data.removeprefix("real/") + (" piped" if job.piped else "")
    data += f" to {job.output[1:]}" if job.output else ""
    cells = [job.name, data, *map(cell, ("balance", "pandas", "polars", "lean"))]
    if peers := [seconds for name, (seconds, _) in results.items() if name != "balance"]:
        cells.append(f"{min(peers) / results['balance'][0]:.1f}x")
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", help=f"any of {', '.join(GROUPS)}, memory; default: all"
    )
    parser.add_argument("--only", default="", help="a pattern for 'JOB DATA'")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peers", default="", help="a pattern for those to run, such as lean")
    options = parser.parse_args()
    # As an installed package has it, and as the peers' libraries do.
    compileall.compile_dir(ROOT / "balance_cli", quiet=1)
    WORK.mkdir(exist_ok=True)
    for group in options.groups or [*GROUPS, "memory"]:
        if group == "memory":
            subprocess.run([sys.executable, "-m", "tests.benchmarks.in_memory"], check=True)
            continue
        print(f"\n### {group}\n\n| job | data | balance | usual | tuned | lean | lead |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for job in GROUPS[group]:
            if (
                re.search(options.only, f"{job.name} {job.data}")
                and (path := input_for(job)).exists()
            ):
                print(row(job, run(job, path, options.repeats, options.peers)), flush=True)


if __name__ == "__main__":
    main()
