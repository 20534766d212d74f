"""`balance inspect`. Like every command it imports its operation late, to keep `--help` quick."""

from typing import Annotated

import typer

from balance_cli.cli.session import Printing, session
from balance_cli.settings import Columns, Inspecting, Reading, Running


def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    columns: Columns,
    asked: Inspecting,
    reading: Reading,
    printing: Printing,
    running: Annotated[Running, ("jobs", "scheduler")],
) -> None:
    """Show how imbalanced files are, side by side.

    \b
    Example:
      balance inspect data.csv -t fraud --columns
    """
    with session(printing, running) as current:
        from balance_cli.operations import guard
        from balance_cli.operations.inspect import inspect
        from balance_cli.report.classes import inspect_report

        guard.allow_inputs(files)
        inputs = [current.open(path, reading) for path in files]
        current.finish(inspect(inputs, columns, asked), inspect_report)
