"""Signals and errors, turned into messages and exit codes in one place."""

import errno
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from textwrap import fill
from typing import Any

import typer

from balance_cli.errors import BalanceError, InputError
from balance_cli.report.blocks import visible

GATE_MISSED = 4
BY_SIGNAL = 128
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    """A signal, raised so that temporary files are cleared on the way out."""


def _stop(number: int, frame: object) -> None:
    for stopping in STOP_SIGNALS:
        signal.signal(stopping, signal.SIG_IGN)  # a second one must not cut the clearing short
    raise _Stopped(number)


@contextmanager
def _handling(handler: Any) -> Iterator[None]:
    heeded = [n for n in STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def uninterrupted() -> AbstractContextManager[None]:
    """For renames, which take an instant, and of which half would be worse than all."""
    return _handling(signal.SIG_IGN)


@contextmanager
def exit_codes() -> Iterator[None]:
    try:
        with _handling(_stop):
            yield
    except _Stopped as stopped:
        raise typer.Exit(BY_SIGNAL + stopped.args[0]) from None
    except BrokenPipeError:
        raise typer.Exit(BY_SIGNAL + signal.SIGPIPE) from None
    except (BalanceError, OSError, MemoryError) as failure:
        error = failure if isinstance(failure, BalanceError) else _explained(failure)
        complain("error", error.cause, error.remedy)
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


def complain(kind: str, cause: str, remedy: str = "") -> None:
    lines = [f"{kind}: {visible(cause)}"]
    if remedy:
        lines.append(f"  {visible(remedy)}")
    with suppress(OSError):
        if sys.stderr.isatty():
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            whole_words: Any = {"break_long_words": False, "break_on_hyphens": False}
            lines = [fill(line, width, subsequent_indent="  ", **whole_words) for line in lines]
        print("\n".join(lines), file=sys.stderr, flush=True)
