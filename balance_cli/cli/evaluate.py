"""`balance evaluate`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from balance_cli.cli.session import Printing, session
from balance_cli.evaluation.models import DEFAULT_MODEL, MODELS
from balance_cli.settings import (
    MAIN,
    OWN,
    Columns,
    Evaluating,
    Reading,
    Running,
    Saving,
    option,
    repeatable,
)


@dataclass(frozen=True)
class Sources:
    test: str | None = option(MAIN, "--test FILE", "Score on this file, not on folds.")
    model: list[str] = repeatable(
        MAIN, "--model NAME", f"One of {', '.join(MODELS)}. Default: {DEFAULT_MODEL}."
    )
    predictions: str | None = option(OWN, "--predictions FILE", "Score these, and fit no model.")


def evaluate(
    sources: Sources,
    asked: Evaluating,
    columns: Columns,
    saving: Saving,
    reading: Reading,
    printing: Printing,
    running: Running,
    files: Annotated[list[str] | None, typer.Argument(metavar="[TRAIN]...")] = None,
) -> None:
    """Find out whether resampling helped, and which way is best.

    \b
    Example:
      balance evaluate train.csv --test test.csv --compare
      balance evaluate train.csv train.smote.csv --test test.csv --min recall=0.7
    """
    with session(printing, running, saving.save_predictions) as current:
        from balance_cli.cli.reproduce import with_commands
        from balance_cli.operations import guard
        from balance_cli.operations.evaluate import evaluate
        from balance_cli.report.files import check_files, write_files
        from balance_cli.report.scores import evaluate_report

        paths, others = files or [], (sources.test, sources.predictions)
        guard.allow_inputs(paths)
        check_files(saving, [*paths, *filter(None, others)])
        trains = [current.open(path, reading) for path in paths]
        test, predictions = (current.open(path, reading) if path else None for path in others)
        result = evaluate(
            trains, test, predictions, sources.model, columns, asked, saving, running.seed
        )
        if result.comparison:
            result = with_commands(result, trains[0], columns, reading, asked, running.seed)
        write_files(current.finish(result, evaluate_report), saving, current.area)
