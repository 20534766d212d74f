"""The habits of a good shell citizen."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from balance_cli import __version__
from tests.support import (
    COMMAND,
    balance,
    blobs,
    fails,
    lines,
    mixed,
    needs_posix,
    record,
    report,
    write,
)

TRUSTED = "-t y --assume-train"


def shell(script):
    prelude = f'set -o pipefail; balance() {{ {shlex.join(COMMAND)} "$@"; }}; '
    return subprocess.run(["bash", "-c", prelude + script], capture_output=True, text=True)


def on_terminal(line, **env):
    """Everything that the command shows, with all three streams on a terminal."""
    screen, device = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | env
    with subprocess.Popen(COMMAND + line.split(), env=environment, **streams):
        os.close(device)
        shown = b""
        with pytest.raises(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 65536):
                shown += chunk
            raise OSError
    os.close(screen)
    return shown.decode()


@pytest.fixture(autouse=True)
def data(in_scratch_folder):
    write("in.csv", mixed(100, 20))


def test_pipes_give_the_bytes_that_files_do():
    balance(f"smote in.csv {TRUSTED} -o out.csv")
    done = balance(f"smote - {TRUSTED} -o - --json", stdin=Path("in.csv").read_bytes())
    assert done.stdout == Path("out.csv").read_bytes()
    assert json.loads(done.err)["after"] == {"0": 100, "1": 100}
    write("in.parquet", mixed(100, 20))
    assert (
        balance(f"smote - {TRUSTED} -o -", stdin=Path("in.parquet").read_bytes()).out.count("\n")
        == 201
    )
    assert {path.name for path in Path().glob("*.json")} == {"out.csv.balance.json"}


@needs_posix
def test_process_substitution_and_dev_null():
    done = shell(
        "balance split <(cat in.csv) -t y --train - --test /dev/null -q"
        f" | balance oversample /dev/stdin {TRUSTED} -q -o >(wc -l)"
    )
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "161", "")
    assert Path("/dev/null").is_char_device()
    fails("split - -t y", "--train", code=2, stdin=Path("in.csv").read_bytes())
    fails("split in.csv -t y --train - --test -", "standard output", code=2)


def test_a_closed_pipe_is_a_silent_141():
    line = f"oversample in.csv {TRUSTED} --count 1=200000 -o -"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(COMMAND + line.split(), **pipes) as process:
        assert process.stdout.readline() == lines("in.csv")[0]
        process.stdout.close()
        assert (process.stderr.read(), process.wait(30)) == (b"", 141)


def test_real_pipes_carry_bytes_as_they_are_and_reports_in_any_code_page():
    data = "x,y\r\n\x1a,猫\n1,猫\r\n2,é\n".encode()
    line = f"undersample - {TRUSTED} --ratio 2:1 -o -"
    done = balance(line, stdin=data, env={"PYTHONIOENCODING": "cp1252"})
    assert done.stdout == data and b"\\u732b" in done.stderr and b"\xe9" in done.stderr


def test_the_null_device_is_an_output_with_no_record():
    balance(f"split in.csv -t y --train a.csv --test {'NUL' if os.name == 'nt' else os.devnull}")
    assert {path.name for path in Path().iterdir()} == {"in.csv", "a.csv", "a.csv.balance.json"}


def test_outputs_may_not_differ_only_in_case():
    fails("split in.csv -t y --train part.csv --test Part.csv", "Choose another name", code=2)


def test_an_output_that_is_open_elsewhere_is_replaced_with_its_partner_or_neither_is():
    line = "split in.csv -t y --train a.csv --test b.csv"
    balance(line)
    with open("b.csv", "rb"):
        balance(f"{line} --seed 1", code=1 if os.name == "nt" else 0)
    assert not report("inspect a.csv b.csv")["warnings"] and not list(Path().glob(".*"))
    assert record("a.csv")["seed"] == record("b.csv")["seed"]


@needs_posix
def test_a_terminal_as_input_is_an_error_at_once():
    assert "standard input is a terminal" in on_terminal("inspect - -t y")


@needs_posix
def test_colour_on_a_terminal_only():
    assert "\x1b[" in on_terminal("inspect in.csv -t y")
    assert "\x1b[" not in on_terminal("inspect in.csv -t y", NO_COLOR="1")
    forced = {"GITHUB_ACTIONS": "true", "FORCE_COLOR": "1", "COLUMNS": "20"}
    for line, code in (("inspect in.csv -t y", 0), ("inspect --nope", 2), ("split -h", 0)):
        done = balance(line, code, env=forced)
        assert "\x1b" not in done.out + done.err


@needs_posix
@pytest.mark.slow
def test_progress_for_long_work_on_a_terminal_only():
    line = "evaluate in.csv -t y --compare --model tree"
    assert "Cross-validating" in on_terminal(line)
    assert "Cross-validating" not in balance(line).err


def test_labels_and_names_stay_text_and_nothing_is_cut_off_in_a_pipe():
    labels = ["[bold]x[/y]", "\x1b[2Jwipe", "long " * 40 + "end"]
    write(
        "in.csv", blobs(9, 8, 7).assign(y=lambda f: [labels[c] for c in f.y], **{"weight [kg]": 1})
    )
    shown = balance("inspect in.csv -t y --columns").out
    assert all(text in shown for text in (labels[0], "\\x1b[2Jwipe", labels[2], "weight [kg]"))
    assert "\x1b" not in shown + balance("inspect in.csv -t \x1b[2J", code=1).err


def test_quiet_prints_nothing():
    done = balance("split in.csv -t y -q")
    assert done.out + done.err == ""


@pytest.mark.parametrize(
    "command",
    ["", "inspect", "split", "undersample", "oversample", "smote", "weigh", "evaluate", "predict"],
)
def test_help_shows_an_example_before_the_options(command):
    shown = balance(f"{command} -h").out
    assert 0 < shown.index(f"  balance {command}") < shown.index("Options:")


def test_help_names_the_shared_options_and_help_all_explains_them():
    brief, full = (balance(f"evaluate --{flag}").out for flag in ("help", "help-all"))
    assert set(re.findall(r"--[a-z-]+", full)) - set(re.findall(r"--[a-z-]+", brief)) <= {
        "--no-units-row",
        "--no-totals-row",
    }
    assert "Lines above the header" in full and "Lines above" not in brief
    assert len(brief.splitlines()) < 65


@pytest.mark.parametrize(
    "option, due",
    [
        ("--seed x", "a whole number"),
        ("--seed 1.5", "a whole number"),
        ("-k 0", "at least 1 and at most 1,000"),
        ("--method x", "one of smote, borderline-1"),
    ],
)
def test_a_wrong_value_is_a_usage_error_that_says_what_is_due(option, due):
    fails(f"smote in.csv {TRUSTED} -o out.csv {option}", due, code=2)


def test_version_and_completion():
    assert balance("--version").out == f"balance {__version__}\n"
    typed = {
        "_BALANCE_COMPLETE": "complete_bash",
        "COMP_WORDS": "balance smote --ra",
        "COMP_CWORD": "2",
    }
    assert balance("", env=typed).out.split() == ["--ratio"]


def imported(line):
    report = balance(line, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    return {entry.split("|")[-1].strip().split(".")[0] for entry in report.splitlines()}


def test_help_loads_no_numeric_library():
    loaded = imported("smote --help")
    assert "typer" in loaded and not loaded & {"numpy", "pyarrow", "pandas", "sklearn", "scipy"}


@pytest.mark.parametrize(
    "line",
    [
        "inspect in.csv in.parquet -t y --columns",
        "split in.csv -t y --time day --train a.parquet",
        "split in.parquet -t y --group city --train a.csv",
        "split in.parquet -t price --bins q0.8",
        f"smote in.csv {TRUSTED} -o out.parquet --clean enn --lineage l.csv",
        f"smote in.parquet {TRUSTED} -o out.csv.gz --categories vote --shuffle",
        f"undersample in.parquet {TRUSTED} -o out/ --method tomek",
        f"smote in.jsonl {TRUSTED} -o out.jsonl --mark m",
        "split in.jsonl -t y --stable-by id --train a.arrow",
        "evaluate --predictions in.csv -t y --score price",
    ],
)
def test_commands_that_fit_no_model_import_neither_pandas_nor_scikit_learn(line):
    write("in.parquet", mixed(100, 20))
    write("in.jsonl", mixed(100, 20))
    loaded = imported(line)
    assert "pyarrow" in loaded and not loaded & {"pandas", "sklearn", "pydantic"}


def test_the_next_step_names_the_validation_file_and_the_test_file_of_the_same_format():
    write("d.csv", blobs(300, 60))
    balance("split d.csv -t y --train a.jsonl --test b.jsonl --valid c.jsonl")
    said = balance("split d.csv -t y --train t.csv --test u.csv --valid v.csv").out
    assert "Next: balance evaluate t.csv --test u.csv --valid v.csv" in said
    assert balance("smote t.csv -o f.csv").out.endswith("t.csv f.csv --test u.csv\n")
