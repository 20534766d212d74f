"""A function for each operation. Their keywords are the flags' names."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar, overload

import pyarrow as pa

from balance_cli.errors import BalanceError, BalanceWarning, UsageError, arrow_refusal
from balance_cli.evaluation.results import Evaluation
from balance_cli.evaluation.strategies import parse_strategy
from balance_cli.library.blas import single_threaded
from balance_cli.library.keywords import as_settings
from balance_cli.library.tables import as_frame, as_input
from balance_cli.operations import evaluate as evaluating
from balance_cli.operations import guard
from balance_cli.operations import inspect as inspecting
from balance_cli.operations import predict as predicting
from balance_cli.operations import resample as resampling
from balance_cli.operations import split as splitting
from balance_cli.operations.inputs import Input
from balance_cli.output.staging import staging
from balance_cli.report.files import check_files, write_files
from balance_cli.report.pictures import plot_format, write_scatter
from balance_cli.runtime import remarks, workers
from balance_cli.settings import (
    WEIGHT_COLUMN,
    Common,
    Evaluating,
    Inspecting,
    Predicting,
    Resampling,
    Splitting,
    options_given,
)
from balance_cli.tables.frames import kind_of

Frame = TypeVar("Frame")  # a pandas, polars or Arrow table
Column = str | int | Sequence[str]  # several, for many labels a row


@dataclass(frozen=True)
class Parts(Generic[Frame]):
    train: Frame = field(repr=False)
    test: Frame = field(repr=False)
    valid: Frame | None = field(repr=False)
    result: splitting.SplitResult

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict()


class Fold(NamedTuple, Generic[Frame]):
    train: Frame
    valid: Frame


@contextmanager
def calling(asked: Common, depth: int = 4) -> Iterator[remarks.Remarks]:
    """Notes go to the log, and warnings become Python's."""
    with remarks.collecting() as said, workers.provided(asked):
        try:
            yield said
        except pa.ArrowException as failure:
            raise arrow_refusal(failure) or failure from None
    if asked.strict and said.warnings:
        raise BalanceError(" ".join(said.warnings), "Mend that, or drop strict.")
    for note in said.notes:
        logging.getLogger("balance_cli").info(note)
    for warning in said.warnings:
        warnings.warn(warning, BalanceWarning, stacklevel=depth)


def _inputs(tables: Any, name: str, asked: Common) -> list[Input]:
    """From one table, a list of them or a dictionary that names them."""
    if isinstance(tables, list | tuple):
        tables = {f"{name} {number}": table for number, table in enumerate(tables, 1)}
    named = tables if isinstance(tables, Mapping) else {name: tables}
    if not named:
        raise UsageError("no table was given.", "Pass at least one.")
    return [as_input(str(key), table, asked) for key, table in named.items()]


def inspect(table: Any, target: Column | None = None, **options: Any) -> inspecting.Inspection:
    """Class counts of a table, or of a list or dictionary of them; `columns=True` adds roles."""
    asked = as_settings(Inspecting, options | {"target": target})
    with calling(asked) as said:
        return said.added_to(inspecting.inspect(_inputs(table, "table", asked), asked))


@overload
def split(
    table: Frame, target: Column | None = None, *, folds: int, **options: Any
) -> list[Fold[Frame]]: ...
@overload
def split(table: Frame, target: Column | None = None, **options: Any) -> Parts[Frame]: ...
def split(table: Any, target: Column | None = None, **options: Any) -> Any:
    """Train and test parts that keep the class shares.

    `valid=True` or a `valid_size` adds a validation part. `folds=K` gives K pairs instead.
    """
    with_valid = options.pop("valid", False) or False
    if not isinstance(with_valid, bool):
        options["valid_size"], with_valid = with_valid, True
    asked = as_settings(Splitting, options | {"target": target})
    with calling(asked) as said:
        result = splitting.split(as_input("table", table, asked), asked, with_valid)
        frames = {name: as_frame(product, table) for name, product in result.products.items()}
    if asked.folds:
        names = (f"fold-{number + 1}" for number in range(asked.folds))
        return [Fold(frames[f"{name}.train"], frames[f"{name}.valid"]) for name in names]
    result = said.added_to(replace(result, products={}))  # which would keep the whole table alive
    return Parts(frames["train"], frames["test"], frames.get("valid"), result)


@overload
def resample(
    table: Frame, target: Column | None = None, strategy: str = ..., *, bags: int, **options: Any
) -> list[Frame]: ...
@overload
def resample(
    table: Frame, target: Column | None = None, strategy: str = ..., **options: Any
) -> Frame: ...
def resample(
    table: Any, target: Column | None = None, strategy: str = "smote", **options: Any
) -> Any:
    """Train rows resampled by a strategy such as "undersample", "tomek" or "smote+enn@2:1".

    `bags=N` gives a list of N tables.
    """
    asked = resampling_settings(strategy, options | {"target": target})
    frames = _resampled(table, asked)
    return frames if asked.bags else frames[0]


def weigh(table: Frame, target: Column | None = None, **options: Any) -> Frame:
    """Every train row, and a column of class weights that brings the classes to a `ratio`."""
    keywords = {"add_weights": WEIGHT_COLUMN} | options | {"target": target, "assume_train": True}
    asked = replace(as_settings(Resampling, keywords), method="weigh")
    return _resampled(table, asked)[0]


def _resampled(table: Any, asked: Resampling) -> list[Any]:
    plot_format(asked.plot)
    guard.allow_outputs([], [("other", asked.plot)] if asked.plot else [])
    with calling(asked, depth=5), single_threaded(), staging() as area:
        result = resampling.resample(as_input("table", table, asked), asked)
        write_scatter(result, asked.plot, area)
        return [as_frame(product, table) for product in result.products]


def resampling_settings(strategy: str, options: dict[str, Any]) -> Resampling:
    """A table with no record is taken for train rows: the caller may have split it any way."""
    if (method := options.pop("method", None)) not in (None, "random"):
        if re.split("[+@]", strategy)[0] not in ("smote", "undersample", method):
            raise UsageError(f"{strategy} names a method already.", "Give it once.")
        strategy = re.sub("^[^+@]*", str(method), strategy)
    chosen = parse_strategy(str(strategy)).recipe
    if chosen is None:
        raise UsageError(
            f"{strategy} changes a model, not a table.", "Pass it to evaluate, or call weigh."
        )
    if twice := [name for name in options_given(chosen) if options.get(name) is not None]:
        raise UsageError(f"{strategy} sets {twice[0]} already.", "Give it once.")
    keywords = options | options_given(chosen) | {"assume_train": True}
    return replace(as_settings(Resampling, keywords), method=chosen.method)


def evaluate(
    train: Any = None,
    target: Column | None = None,
    *,
    test: Any = None,
    valid: Any = None,
    model: Any = None,
    predictions: Any = None,
    **options: Any,
) -> Evaluation:
    """Score a model on `test`, or in cross-validation. `compare=True` also tries each strategy.

    `train` is a table, or a list or dictionary of them. `model` is the name of a built-in one, a
    scikit-learn estimator, or a list of those. `valid` has rows for the threshold and the
    calibration. `predictions` is a table with your own model's `pred` or `score` columns.
    """
    asked = as_settings(Evaluating, options | {"target": target})
    models = [] if model is None else list(model) if isinstance(model, list | tuple) else [model]
    check_files(asked, [])
    with calling(asked) as said, staging() as area:
        trains = [] if train is None else _inputs(train, "train", asked)
        others = {"test": test, "valid": valid, "predictions": predictions}
        tables = evaluating.Tables(trains, *(_input(name, t, asked) for name, t in others.items()))
        result = said.added_to(evaluating.evaluate(tables, models, asked))
        write_files(result, tables.scored, asked, area)
    return result


def predict(
    train: Any,
    new: Frame,
    target: Column | None = None,
    *,
    valid: Any = None,
    model: Any = None,
    **options: Any,
) -> Frame:
    """Fit a model to `train`, and score each row of `new`, which needs no labels."""
    asked = as_settings(Predicting, options | {"target": target})
    with calling(asked):
        learnt = as_input("train", train, asked)
        rows = as_input("new", new, replace(asked, na=learnt.table.source.reading.na))
        scoring = predicting.predict(learnt, rows, _input("valid", valid, asked), model, asked)
        parts = list(scoring.parts(lambda place, part, answers: answers, as_text=False))
    kind, places = kind_of(new), [rows.table.columns.index(name) for name in scoring.kept]
    frame = kind.select(new, places)
    for name in parts[0]:
        frame = kind.with_column(frame, name, pa.concat_arrays([part[name] for part in parts]))
    order = [len(places), *range(len(places)), *range(len(places) + 1, frame.shape[1])]
    return kind.select(frame, order)


def _input(name: str, table: Any, asked: Common) -> Input | None:
    return None if table is None else as_input(name, table, asked)
