"""After any failure, old outputs are intact or new ones are complete."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from balance_cli.runtime import limits
from tests.support import COMMAND, balance, blobs, fails, lines, needs_posix, read, snapshot, write

TRUSTED = "in.csv -t y --assume-train"


@pytest.fixture(autouse=True)
def data(in_scratch_folder):
    write("in.csv", blobs(3000, 300).round(3))


def limited(kind, size):
    import resource

    return lambda: resource.setrlimit(getattr(resource, kind), (size, size))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", "/"])
@needs_posix
def test_a_full_disk_changes_nothing(suffix):
    line = f"split in.csv -t y --train a{suffix} --test b{suffix} --test-size 0.9"
    balance(line)
    full = limited("RLIMIT_FSIZE", 30_000)
    assert ".tmp" not in fails(f"{line} --seed 1", "cannot write", preexec_fn=full)


def stalled():
    """A run that has staged one output and is stuck writing the other to a pipe."""
    line = f"oversample {TRUSTED} -o out.csv --count 1=90000 --lineage -"
    process = subprocess.Popen(
        COMMAND + line.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.read(1)
    assert list(Path().glob(".out.csv.*.tmp"))
    return process


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
@needs_posix
def test_a_signal_leaves_the_old_outputs(stop):
    balance(f"oversample {TRUSTED} -o out.csv")
    before, stop = snapshot(), signal.Signals[stop]
    with stalled() as process:
        process.send_signal(stop)
        process.stdout.read()
        assert process.wait(30) in (128 + stop, -signal.SIGKILL) and process.stderr.read() == b""
    after = snapshot()
    assert after == before or (stop == signal.SIGKILL and before.items() <= after.items())


@needs_posix
@pytest.mark.slow
def test_ctrl_c_stops_a_neighbour_search_in_its_course():
    write("in.parquet", blobs(150_000, 100_000, columns=40, gap=0).astype("float32"))
    line = "undersample in.parquet -t y --assume-train -o out.parquet --method nearmiss-1"
    screen, device = os.openpty()  # progress shows only on a terminal
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(COMMAND + line.split(), stderr=device, env=env) as process:
        os.close(device)
        shown = b""
        while b"Finding neighbours" not in shown:
            shown += os.read(screen, 65536)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(screen)
    assert {path.name for path in snapshot()} == {"in.csv", "in.parquet"}


DIES_AT_A_RENAME = """
import os, signal, sys
from balance_cli.cli.main import main

left, replace = int(sys.argv.pop(1)), os.replace

def replace_or_die(source, destination):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, destination)

os.replace = replace_or_die
main()
"""


@pytest.mark.parametrize("renames", [1, 2, 3])
@needs_posix
def test_a_kill_between_renames_never_pairs_two_runs_unnoticed(renames):
    line = "split in.csv -t y --train a.csv --test b.csv"
    balance(line)
    dying = [sys.executable, "-c", DIES_AT_A_RENAME, str(renames), *line.split(), "--seed", "1"]
    assert subprocess.run(dying).returncode == -signal.SIGKILL
    assert (len(lines("a.csv")), len(lines("b.csv"))) == (2641, 661)
    balance("evaluate a.csv --test b.csv", code=3)
    balance(line)


@needs_posix
def test_an_input_that_changes_between_passes_is_an_error():
    os.mkfifo("slow.csv")
    line = "smote in.csv -t y -o out.csv --test-out slow.csv --test-size 0.9"
    with subprocess.Popen(COMMAND + line.split(), stderr=subprocess.PIPE) as process:
        with open("slow.csv", "rb") as pipe:  # opens once the labels have been read
            write("in.csv", blobs(3000, 300, seed=1).round(3))
            pipe.read()
        assert process.wait(30) == 1 and b"changed while" in process.stderr.read()
    assert {path.name for path in Path().iterdir()} == {"in.csv", "slow.csv"}


@needs_posix
def test_outputs_get_ordinary_permissions_and_links_are_followed():
    os.symlink("real.csv", "link.csv")
    balance("split in.csv -t y --train link.csv --test parts/", umask=0o027)
    modes = {
        path.name: path.stat().st_mode & 0o777
        for path in Path().rglob("*")
        if "in." not in path.name
    }
    assert modes.pop("parts") == 0o750 and set(modes.values()) == {0o640}
    assert Path("link.csv").is_symlink()
    balance("smote real.csv -o out.csv")


def test_parallel_runs_do_not_collide():
    balance("split in.csv -t y")
    runs = [f"smote in.train.csv -q -o {name}.csv" for name in ("a", "b", "same", "same")]
    assert [p.wait() for p in [subprocess.Popen(COMMAND + run.split()) for run in runs]] == [0] * 4
    assert lines("a.csv") == lines("b.csv") == lines("same.csv")
    assert not list(Path().glob(".*"))


@needs_posix
def test_a_job_that_could_never_fit_is_refused_under_a_memory_cap():
    cap = limited("RLIMIT_AS", 4 << 30)
    fails(f"smote {TRUSTED} -o out.csv --count 1=1000000000", "GB", "--count", preexec_fn=cap)


def test_missing_paths_are_named():
    fails("inspect nowhere.csv -t y", "nowhere.csv does not exist")
    fails("smote nowhere.csv -t y -o out.csv", "nowhere.csv does not exist")
    fails(f"smote {TRUSTED} -o no/such/out.csv", "folder")
    fails("split in.csv", "-t COLUMN", '"x0"', code=2)


def test_work_that_holds_every_row_says_so_before_it_runs_out_of_memory(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 9999)
    fails(f"undersample --method enn {TRUSTED} -o o.csv", "features of 3,300 rows")


def in_shell(script):
    command = shlex.join(COMMAND)
    done = subprocess.run(["sh", "-c", script.format(command)], capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    ("script", "mention"),
    [
        ("{} inspect - -t y <&-", "standard input"),
        (f"{{}} undersample {TRUSTED} -o - >&-", "standard output"),
        (f"{{}} undersample {TRUSTED} -o - >/dev/full", "standard output"),
        ("{} inspect in.csv -t y >/dev/full", "standard output"),
        ("{} --help >/dev/full", "standard output"),
        ("ulimit -v 300000; {} inspect in.csv -t y", "ulimit"),
    ],
)
@needs_posix
def test_a_stream_or_limit_that_cannot_serve_is_named(script, mention):
    done = in_shell(script)
    assert done.returncode in (1, 2) and mention in done.stderr and "TMPDIR" not in done.stderr


@needs_posix
def test_a_closed_stream_that_is_not_needed_does_no_harm():
    assert in_shell("{} split in.csv -t y <&- >&- 2>&-").returncode == 0
    assert len(read("in.train.csv")) + len(read("in.test.csv")) == 3300


@pytest.mark.parametrize("shape", ["plain", "two rare rows", "ids only", "unclear", "options"])
def test_every_suggested_command_runs(shape):
    frame = blobs(200, 2 if shape == "two rare rows" else 40).round(2)
    if shape == "ids only":
        frame = frame[["y"]].assign(id=range(len(frame)))
    if shape == "unclear":
        frame["x0"] = frame.x0.astype(str) + " kg"
    write("my data.csv", frame.to_csv(index=False, sep="~" if shape == "options" else ","))
    options = "--sep '~'" * (shape == "options")
    line, seen = f"inspect 'my data.csv' -t y {options}", 0
    while found := re.search("^Next: balance (.*)", balance(line).out, re.M):
        line, seen = found[1].replace("--compare", "--compare --model tree -j 1"), seen + 1
    assert seen >= 1
