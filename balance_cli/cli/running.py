"""What surrounds every command: workers, the report, and the one map from errors to exit codes."""

import errno
import json
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from textwrap import fill
from typing import Any, TextIO

import typer

from balance_cli.errors import BalanceError, InputError
from balance_cli.operations.outcome import Outcome
from balance_cli.report.blocks import Block, Line, visible
from balance_cli.runtime import remarks

GATE_MISSED = 4
BY_SIGNAL = 128


@dataclass(frozen=True)
class Run:
    json: bool = False
    quiet: bool = False
    jobs: int | None = None
    scheduler: str | None = None


@dataclass
class Session:
    said: remarks.Remarks
    outcome: Outcome = field(default_factory=lambda: Outcome({}))

    def footnotes(self) -> list[Block]:
        """For a report file, which has no standard error beside it."""
        missed = [f"Gate missed: {gate}." for gate in self.outcome.missed_gates]
        warnings = [Line(text, "warning") for text in (*missed, *self.said.warnings)]
        return [*warnings, *(Line(text, "aside") for text in self.said.notes)]


@contextmanager
def running(run: Run, *data_outputs: str | None) -> Iterator[Session]:
    with _exit_codes(), remarks.collecting() as said:
        from balance_cli.report.progress import watching
        from balance_cli.runtime import workers
        from balance_cli.tables.storage import is_stdout

        session = Session(said)
        piping = any(map(is_stdout, data_outputs))
        shows_progress = not run.quiet and not (piping and sys.stdout.isatty())
        with watching(shows_progress) as watch, workers.running(run.jobs, run.scheduler, watch):
            yield session
        _report(session, run, sys.stderr if piping else sys.stdout)
    if session.outcome.missed_gates:
        raise typer.Exit(GATE_MISSED)


def _report(session: Session, run: Run, stream: TextIO) -> None:
    outcome, said = session.outcome, session.said
    if run.json:
        extras = {"notes": said.notes, "warnings": said.warnings, "missed": outcome.missed_gates}
        print(
            json.dumps(outcome.document | extras, indent=2, allow_nan=False),
            file=stream,
            flush=True,
        )
    elif not run.quiet:
        from balance_cli.report.commands import report_for
        from balance_cli.report.terminal import show

        show(report_for(outcome.document, said.notes), stream)
    if not (run.json and stream is sys.stderr):  # there they would break the one document
        for warning in said.warnings:
            _complain("warning", warning)
        for gate in outcome.missed_gates:
            _complain("gate missed", gate)


def _complain(kind: str, cause: str, remedy: str = "") -> None:
    lines = [f"{kind}: {visible(cause)}", *[f"  {visible(remedy)}"] * bool(remedy)]
    with suppress(OSError):
        if sys.stderr.isatty():
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            whole_words: Any = {"break_long_words": False, "break_on_hyphens": False}
            lines = [fill(line, width, subsequent_indent="  ", **whole_words) for line in lines]
        print("\n".join(lines), file=sys.stderr, flush=True)


class _Stopped(BaseException):
    """A signal, raised so that temporary files are cleared on the way out."""


def _stop(number: int, frame: object) -> None:
    for stopping in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stopping, signal.SIG_IGN)  # a second one must not cut the clearing short
    raise _Stopped(number)


@contextmanager
def _exit_codes() -> Iterator[None]:
    for stopping in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stopping) != signal.SIG_IGN:  # as under nohup
            signal.signal(stopping, _stop)
    try:
        yield
    except _Stopped as stopped:
        raise typer.Exit(BY_SIGNAL + stopped.args[0]) from None
    except BrokenPipeError:
        raise typer.Exit(BY_SIGNAL + signal.SIGPIPE) from None
    except (BalanceError, OSError, MemoryError) as failure:
        error = failure if isinstance(failure, BalanceError) else _explained(failure)
        _complain("error", error.cause, error.remedy)
        raise typer.Exit(error.exit_code) from None


def _explained(failure: OSError | MemoryError) -> InputError:
    if isinstance(failure, MemoryError):
        return InputError("out of memory.", "Lower --jobs, or undersample at random first.")
    cause = os.strerror(failure.errno) if failure.errno else str(failure)
    if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        where = failure.filename or f"a temporary copy in {tempfile.gettempdir()} (see TMPDIR)"
        return InputError(
            f"cannot write {where}: {cause}.", "No output was changed. Free some space."
        )
    if "AWS" in cause:
        return InputError(cause, "Check the bucket's name and the AWS_* variables.")
    where = f"{failure.filename}: {cause}." if failure.filename else str(failure)
    return InputError(where, "Check the path and its permissions.")
