"""The entry point."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from balance_cli import __version__
from balance_cli.cli.declaring import Command, with_flags
from balance_cli.cli.exits import complain

COMMANDS = (
    "inspect",
    "split",
    "undersample",
    "oversample",
    "smote",
    "weigh",
    "evaluate",
    "predict",
)
HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"balance {__version__}", flush=True)
        raise typer.Exit


def balance(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Split, resample and evaluate imbalanced tables, without leaks.

    \b
    Example:
      balance split data.csv -t fraud --train train.csv --test test.csv
      balance evaluate train.csv --test test.csv --compare
      balance smote train.csv -o train.smote.csv --ratio 80:20
      balance smote --help
    """


def make_app(only: str | None = None) -> typer.Typer:
    """With every command or, since declaring those takes longer than many a job, `only` one."""
    app = typer.Typer(
        name="balance",
        callback=None if only else balance,
        add_completion=not only,
        rich_markup_mode=None,  # plain help starts faster, keeps [brackets] and pipes cleanly
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings=HELP,
    )
    for name in [only] if only else COMMANDS:
        command = getattr(import_module(f"balance_cli.cli.{name}"), name)
        app.command(cls=Command, context_settings=HELP)(with_flags(command))
    return app


def main() -> None:
    # Work is spread by --jobs; libraries starting threads of their own would only contend.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning stalls a busy machine
    gc.set_threshold(200_000)  # importing NumPy and Arrow makes many objects and no garbage
    bytes(30 << 20)  # having freed this, glibc reuses smaller blocks and asks for no fresh pages
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    try:
        only = sys.argv.pop(1) if sys.argv[1:] and sys.argv[1] in COMMANDS else None
        make_app(only)(prog_name=f"balance {only}" if only else "balance")
    except KeyboardInterrupt:  # before any command has begun
        os._exit(130)
    except OSError as error:  # from --help or --version
        complain("error", f"cannot write standard output: {error.strerror}.")
        os._exit(1)
    except SystemExit as done:
        if any(name.startswith("joblib.externals.loky.backend.popen") for name in sys.modules):
            gc.freeze()  # nothing is worth collecting now
            raise  # joblib ends its worker processes on the way out
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
        # Everything is written and closed. Don't wait for cancelled work, or to unload libraries.
        os._exit(int(done.code or 0))
