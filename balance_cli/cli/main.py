"""The entry point."""

import gc
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from balance_cli import __version__
from balance_cli.cli import commands
from balance_cli.cli.declaring import Command, expand_settings

app = typer.Typer(
    name="balance",
    rich_markup_mode=None,  # plain help starts faster, keeps [brackets] and pipes cleanly
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for function in commands.COMMANDS:
    app.command(cls=Command)(expand_settings(function))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"balance {__version__}")
        raise typer.Exit


@app.callback()
def balance(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Split, resample and evaluate imbalanced CSV and Parquet files, without leaks.

    \b
    Example:
      balance split data.csv -t fraud --train train.csv --test test.csv
      balance evaluate train.csv --test test.csv --compare
      balance smote train.csv -o train.smote.csv --ratio 80:20
    """


def main() -> None:
    # Work is spread by --jobs; libraries starting threads of their own would only contend.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"
    os.environ["OMP_NUM_THREADS"] = "1"
    gc.set_threshold(200_000)  # importing NumPy and Arrow makes many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="balance")
    except SystemExit as done:
        with suppress(OSError):
            sys.stdout.flush()
        # Everything is written and closed. Don't wait for cancelled work, or to unload libraries.
        os._exit(int(done.code or 0))
