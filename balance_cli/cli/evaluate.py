"""`balance evaluate`."""

from dataclasses import dataclass

from balance_cli.cli.session import CommandOptions, Session
from balance_cli.evaluation.models import DEFAULT_MODEL, MODELS
from balance_cli.settings import MAIN, OWN, Evaluating, argument, option, repeatable


@dataclass(frozen=True, kw_only=True)
class Options(CommandOptions, Evaluating):
    files: list[str] = argument("[TRAIN]...", default_factory=list)
    test: str | None = option(MAIN, "--test FILE", "Score on this file, not on folds.")
    model: list[str] = repeatable(
        MAIN,
        "--model NAME",
        f"{', '.join(MODELS)}; A+B blends. Default: {DEFAULT_MODEL}, or the best under --compare.",
    )
    predictions: str | None = option(OWN, "--predictions FILE", "Score these, and fit no model.")


def evaluate(options: Options, session: Session) -> None:
    """Find out whether resampling helped, and which way is best.

    \b
    Example:
      balance evaluate train.csv --test test.csv --compare
      balance evaluate train.csv train.smote.csv --test test.csv --min recall=0.7
    """
    from balance_cli.cli.reproduce import with_commands
    from balance_cli.operations.evaluate import evaluate
    from balance_cli.report.files import check_files, write_files
    from balance_cli.report.scores import evaluate_report

    others = (options.test, options.predictions)
    check_files(options, [*options.files, *filter(None, others)])
    trains = [session.open(path) for path in options.files]
    test, predictions = (session.open(path) if path else None for path in others)
    result = evaluate(trains, test, predictions, options.model, options)
    if result.comparison:
        result = with_commands(result, trains[0], options)
    write_files(session.said.added_to(result), options, session.area)
    session.finish(result, evaluate_report)
