"""What surrounds every command: workers, open files, publishing and the report."""

import json
import logging
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TextIO

import typer

from balance_cli.cli.exits import GATE_MISSED, complain, exit_codes, uninterrupted
from balance_cli.errors import UsageError
from balance_cli.report.blocks import Block, Line, with_notes
from balance_cli.results import Result
from balance_cli.runtime import remarks, workers
from balance_cli.settings import (
    READING,
    ROLES,
    RUNNING,
    SPLITTING,
    Common,
    Reading,
    option,
    part_of,
    switch,
)

if TYPE_CHECKING:
    from balance_cli.operations.inputs import Input
    from balance_cli.output.staging import Staging


@dataclass(frozen=True, kw_only=True)
class CommandOptions(Reading, Common):
    NOT_OFFERED: ClassVar[tuple[str, ...]] = ()  # inherited options that the command has no use for
    FOLDED: ClassVar[tuple[str, ...]] = (SPLITTING, ROLES, READING, RUNNING)  # in `--help`

    format: Literal["csv", "jsonl", "parquet", "arrow"] | None = option(
        RUNNING, "--format NAME", "Of an output that is a pipe: csv, jsonl, parquet or arrow."
    )
    json: bool = switch(RUNNING, "--json", "Report as one JSON document.")
    quiet: bool = switch(RUNNING, "-q --quiet", "No report or progress; warnings and errors only.")


@dataclass
class Session:
    options: CommandOptions
    said: remarks.Remarks
    area: "Staging"
    files: ExitStack

    def open(self, path: str, like: "Input | None" = None) -> "Input":
        """A file `like` another spells its missing values the same way."""
        from balance_cli.operations.inputs import open_file

        reading = part_of(self.options, Reading)
        reading = replace(reading, na=like.table.source.reading.na) if like else reading
        return self.files.enter_context(open_file(path, reading))

    def finish(
        self, result: Result, report: Callable[[Any], list[Block]], next_step: str | None = None
    ) -> None:
        self.result, self.report, self.next_step = self.said.added_to(result), report, next_step


def run_command(command: Callable[[Any, Session], None], options: CommandOptions) -> None:
    """Outputs are published once the command has succeeded and its inputs prove unchanged."""
    with exit_codes(), remarks.collecting() as said, warnings.catch_warnings():
        from balance_cli.output.staging import staging
        from balance_cli.report.progress import watching
        from balance_cli.tables import storage

        _tame_libraries()
        data_on_screen = "-" in vars(options).values() and sys.stdout and sys.stdout.isatty()
        with (
            watching(not options.quiet and not data_on_screen) as watch,
            staging(options.format) as area,
        ):
            with workers.provided(options, watch), ExitStack() as files:
                command(options, session := Session(options, said, area, files))
                if options.format and not (area.used_stream or getattr(options, "dry_run", False)):
                    raise UsageError(
                        "--format applies only to a pipe, such as -o -.",
                        "A file's suffix is its format.",
                    )
                area.prepare()
            with uninterrupted():
                area.publish()
        with storage.blaming(storage.STDOUT):
            _print(session, sys.stderr if area.used_stdout else sys.stdout)
    if session.result.missed or (options.strict and session.result.warnings):
        raise typer.Exit(GATE_MISSED)


def _tame_libraries() -> None:
    """Their warnings join the report's, and their logs stay off the screen."""
    for library in ("distributed", "matplotlib"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    warnings.showwarning = lambda message, *_: remarks.warn(remarks.first_line(message))


def _print(session: Session, stream: TextIO | None) -> None:
    result, options = session.result, session.options
    if stream and options.json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False), file=stream, flush=True)
    elif stream and not options.quiet:
        from balance_cli.report.terminal import show

        closing = [Line(f"Next: {session.next_step}", "command")] if session.next_step else []
        show(with_notes(session.report(result) + closing, result.notes), stream)
    if not (options.json and stream is sys.stderr):  # there they would break the one document
        for warning in result.warnings:
            complain("warning", warning)
        for gate in result.missed:
            complain("gate missed", gate)
