"""The six commands. Each imports its operation late, so that `--help` needs no numeric library."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import typer

from balance_cli import settings as s
from balance_cli.cli.options import METHOD, option
from balance_cli.cli.running import Run, running

File = Annotated[str, typer.Argument(metavar="FILE")]


@dataclass(frozen=True)
class Resampling:
    """What the three resamplers share."""

    to: s.ResampleOutputs
    splitting: s.Splitting
    ratio: str | None = None
    count: list[str] = field(default_factory=list)
    seed: int = s.SEED


def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    given: s.Input,
    run: Run,
    columns: bool = False,
    max_ratio: str | None = None,
) -> None:
    """Show how imbalanced files are, side by side.

    \b
    Example:
      balance inspect data.csv -t fraud --columns
    """
    with running(run) as session:
        from balance_cli.operations.inspect import inspect

        session.outcome = inspect(files, given, columns, max_ratio)


def split(
    file: File,
    given: s.Input,
    to: s.SplitOutputs,
    splitting: s.Splitting,
    run: Run,
    seed: int = s.SEED,
) -> None:
    """Split into train and test files that keep the class shares.

    \b
    Example:
      balance split data.csv -t fraud --train train.csv --test test.csv
    """
    with running(run, to.train, to.test, to.valid) as session:
        from balance_cli.operations.split import split

        session.outcome = split(file, given, splitting, to, seed)


def undersample(
    file: File,
    shared: Resampling,
    given: s.Input,
    run: Run,
    method: Annotated[
        s.UndersampleMethod,
        option(
            METHOD,
            "--method NAME",
            "To a count: random (default), nearmiss-1, nearmiss-2, nearmiss-3, iht, centroids. "
            "Cleaners: tomek, enn, renn, allknn, ncr, cnn, oss. "
            "All but random hold every row's features in memory.",
        ),
    ] = "random",
    neighbors: int | None = None,
    scale: s.Scale | None = None,
    rule: s.Rule | None = None,
    classes: list[str] = [],  # noqa: B006
    bags: int | None = None,
) -> None:
    """Remove rows of the common classes from a train file.

    \b
    Example:
      balance undersample train.csv -o train.under.csv --ratio 4:1
    """
    name = "undersample" if method == "random" else method
    options = {"neighbors": neighbors, "scale": scale, "rule": rule, "classes": classes}
    _resample(file, shared, given, run, method=name, bags=bags, **options)


def oversample(
    file: File, shared: Resampling, given: s.Input, run: Run, smooth: float | None = None
) -> None:
    """Add copies of the rare rows to a train file.

    \b
    Example:
      balance oversample train.csv -o train.over.csv --ratio 80:20
    """
    _resample(file, shared, given, run, method="oversample", smooth=smooth)


def smote(
    file: File,
    shared: Resampling,
    given: s.Input,
    run: Run,
    method: Annotated[
        s.SmoteMethod,
        option(
            METHOD,
            "--method NAME",
            "smote (default), borderline-1, borderline-2, svm, kmeans or adasyn. "
            "All but smote hold every row's features in memory.",
        ),
    ] = "smote",
    neighbors: int | None = None,
    scale: s.Scale | None = None,
    categories: s.Categories | None = None,
    clean: s.Cleaner | None = None,
    rule: s.Rule | None = None,
) -> None:
    """Add new rows between neighbouring rare rows to a train file.

    \b
    Example:
      balance smote train.csv -o train.smote.csv --ratio 80:20
      balance smote data.csv -t fraud -o fit.csv --test-out test.csv
    """
    options = {"neighbors": neighbors, "scale": scale, "rule": rule, "clean": clean}
    _resample(file, shared, given, run, method=method, categories=categories, **options)


def _resample(file: str, shared: Resampling, given: s.Input, run: Run, **recipe: Any) -> None:
    to, chosen = shared.to, s.Recipe(ratio=shared.ratio, count=shared.count, **recipe)
    with running(run, to.output, to.test_out, to.train_out, to.lineage) as session:
        from balance_cli.operations.resample import resample

        session.outcome = resample(file, given, chosen, to, shared.splitting, shared.seed)


def evaluate(
    asked: s.Evaluating,
    given: s.Input,
    run: Run,
    files: Annotated[list[str] | None, typer.Argument(metavar="[TRAIN]...")] = None,
    seed: int = s.SEED,
) -> None:
    """Find out whether resampling helped, and which way is best.

    \b
    Example:
      balance evaluate train.csv --test test.csv --compare
      balance evaluate train.csv train.smote.csv --test test.csv --min recall=0.7
    """
    with running(run, asked.save_predictions) as session:
        from balance_cli.operations.evaluate.command import evaluate
        from balance_cli.report.files import check_files, write_files

        check_files(asked.report, asked.plot)
        session.outcome = evaluate(files or [], given, asked, seed)
        if asked.report or asked.plot:
            write_files(session.outcome, session.footnotes(), asked.report, asked.plot)


COMMANDS = (inspect, split, undersample, oversample, smote, evaluate)
