"""`balance predict`."""

from dataclasses import dataclass, replace

from balance_cli.cli.session import CommandOptions, Session
from balance_cli.errors import UsageError
from balance_cli.evaluation.models import DEFAULT_MODEL, MODEL_NAMES
from balance_cli.settings import DECIDING, MAIN, MODEL, Predicting, argument, option


@dataclass(frozen=True, kw_only=True)
class Options(CommandOptions, Predicting):
    train: str = argument("TRAIN")
    new: str = argument("NEW")
    output: str | None = option(
        MAIN, "-o --output FILE", "Required. Its suffix is the format; - is a pipe."
    )
    model: str | None = option(MODEL, "--model NAME", f"{MODEL_NAMES}. Default: {DEFAULT_MODEL}.")
    valid: str | None = option(DECIDING, "--valid FILE", "Tune and calibrate here, not on folds.")


def predict(options: Options, session: Session) -> None:
    """Fit a model to a train file, and score new rows.

    \b
    Example:
      balance predict train.csv new.csv -o scores.csv --keep payment_id --costs 20:1
    """
    from balance_cli.operations import guard
    from balance_cli.operations.predict import predict
    from balance_cli.output.columns import ColumnsFile
    from balance_cli.report.classes import predict_report

    if not (path := options.output):
        raise UsageError("-o/--output is missing.", "Name a file, or - for standard output.")
    guard.allow_outputs(
        [*filter(None, (options.train, options.new, options.valid))], [("other", path)]
    )
    train = session.open(options.train)
    new = session.open(options.new, like=train)
    valid = session.open(options.valid) if options.valid else None
    file = ColumnsFile.beside(path, new.table, options.keep, session.area)
    scoring = predict(train, new, valid, options.model, options)
    file.write(scoring.parts(file.joined, as_text=not file.is_typed), session.area)
    session.finish(replace(scoring.result, output=path), predict_report)
