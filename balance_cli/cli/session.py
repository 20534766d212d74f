"""What surrounds every command: workers, open files, publishing and the report."""

import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO

import typer

from balance_cli.cli.exits import GATE_MISSED, complain, exit_codes, uninterrupted
from balance_cli.report.blocks import Block, with_notes
from balance_cli.results import Result
from balance_cli.runtime import remarks, workers
from balance_cli.settings import RUNNING, Reading, Running, switch

if TYPE_CHECKING:
    from balance_cli.operations.inputs import Input
    from balance_cli.output.staging import Staging


@dataclass(frozen=True)
class Printing:
    json: bool = switch(RUNNING, "--json", "Report as one JSON document.")
    quiet: bool = switch(RUNNING, "-q --quiet", "No report or progress; warnings and errors only.")


@dataclass
class Session:
    said: remarks.Remarks
    area: "Staging"
    files: ExitStack
    finished: tuple[Result, Callable[[Any], list[Block]]] | None = None

    def open(self, path: str, reading: Reading) -> "Input":
        from balance_cli.operations.inputs import open_file

        return self.files.enter_context(open_file(path, reading))

    def finish(
        self, result: remarks.SomeResult, report: Callable[[remarks.SomeResult], list[Block]]
    ) -> remarks.SomeResult:
        result = self.said.added_to(result)
        self.finished = result, report
        return result


@contextmanager
def session(printing: Printing, running: Running, *data_outputs: str | None) -> Iterator[Session]:
    """Outputs are published once the block has succeeded and its inputs prove unchanged."""
    with exit_codes(), remarks.collecting() as said, _libraries_tamed():
        from balance_cli.output.staging import staging
        from balance_cli.report.progress import watching
        from balance_cli.tables.storage import is_stdout

        piping = any(map(is_stdout, data_outputs))
        shows_progress = not printing.quiet and not (piping and sys.stdout.isatty())
        with watching(shows_progress) as watch, workers.provided(running, watch), staging() as area:
            with ExitStack() as files:
                yield (current := Session(said, area, files))
            with uninterrupted():
                area.publish()
        assert current.finished
        result, report = current.finished
        _print(result, report, printing, sys.stderr if piping else sys.stdout)
    if result.missed:
        raise typer.Exit(GATE_MISSED)


@contextmanager
def _libraries_tamed() -> Iterator[None]:
    """Their warnings join the report's, and their logs stay off the screen."""

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        remarks.warn(str(message).strip().partition("\n")[0])

    for library in ("distributed", "matplotlib"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        warnings.showwarning = show
        yield


def _print(
    result: Result, report: Callable[[Any], list[Block]], printing: Printing, stream: TextIO
) -> None:
    if printing.json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False), file=stream, flush=True)
    elif not printing.quiet:
        from balance_cli.report.terminal import show

        show(with_notes(report(result), result.notes), stream)
    if not (printing.json and stream is sys.stderr):  # there they would break the one document
        for warning in result.warnings:
            complain("warning", warning)
        for gate in result.missed:
            complain("gate missed", gate)
