"""Signals and errors, turned into messages and exit codes in one place."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from textwrap import fill
from typing import Any

import typer

from balance_cli.errors import BalanceError, InputError, arrow_refusal
from balance_cli.report.blocks import visible
from balance_cli.runtime.limits import address_limit

GATE_MISSED = 4
BY_SIGNAL = 128
LEAST_BYTES, TIGHT_BYTES = 512 << 20, 8 << 30  # of address space; with less, libraries may abort
STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
BROKEN_PIPE = 141  # as a shell reports SIGPIPE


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
            if address_limit() < LEAST_BYTES:
                raise MemoryError
            yield
    except _Stopped as stopped:
        raise typer.Exit(BY_SIGNAL + stopped.args[0]) from None
    except BrokenPipeError:
        raise typer.Exit(BROKEN_PIPE) from None
    except Exception as failure:
        if isinstance(failure, OSError) and (failure.errno, failure.filename) == (
            errno.EINVAL,
            "standard output",
        ):
            raise typer.Exit(BROKEN_PIPE) from None  # as Windows reports one
        # Under `ulimit -v`, a library that cannot load or start a thread fails in any way at all.
        is_starved = isinstance(failure, MemoryError) or address_limit() < TIGHT_BYTES
        if isinstance(failure, BalanceError):
            error = failure
        elif (refusal := arrow_refusal(failure)) and not is_starved:
            error = refusal
        elif (
            isinstance(failure, OSError)
            and failure.errno != errno.ENOMEM
            and (failure.errno or not is_starved)
        ):
            error = _explained(failure)
        elif is_starved or isinstance(failure, OSError):
            error = InputError("out of memory.", "Allow it more (see ulimit -v), or lower --jobs.")
        else:
            raise
        complain("error", error.cause, error.remedy)
        raise typer.Exit(error.exit_code) from None


def _explained(failure: OSError) -> InputError:
    cause = os.strerror(failure.errno) if failure.errno else str(failure)
    if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        where = failure.filename or "a file"
        return InputError(f"cannot write {where}: {cause}.", "Free some space, and run it again.")
    if "AWS" in cause:
        return InputError(cause, "Check the bucket's name and the AWS_* variables.")
    where = f"{failure.filename}: {cause}." if failure.filename else str(failure)
    return InputError(where, "Check the path and its permissions, and that no program has it open.")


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
