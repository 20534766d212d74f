"""Train and test files, checked against each other and loaded on one set of classes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from balance_cli.errors import InputError, UsageError
from balance_cli.evaluation.judging import Truth
from balance_cli.evaluation.strategies import Sample
from balance_cli.evaluation.thresholds import Goal, parse_threshold
from balance_cli.operations import guard
from balance_cli.operations.dataset import (
    Dataset,
    File,
    load_dataset,
    open_file,
)
from balance_cli.operations.evaluate.classes import (
    all_classes,
    choose_positive,
    on_classes,
    original_counts,
    truth_of,
)
from balance_cli.operations.inspect import rows_in_both
from balance_cli.runtime.remarks import listed, note
from balance_cli.sampling.arrays import Mask
from balance_cli.sampling.features import Features
from balance_cli.settings import Evaluating, Input, Roles
from balance_cli.tables.columns.features import load_features, target_ticks
from balance_cli.tables.columns.names import matching_columns


@dataclass(frozen=True)
class Training:
    data: Dataset
    sample: Sample
    truth: Truth
    test_features: Features | None  # the test rows, encoded as this file's are
    shared: Mask | None  # test rows that also occur in this file


@dataclass(frozen=True)
class Study:
    trainings: list[Training]
    test: Dataset | None
    truth: Truth  # of the test rows or, with none, of the first train file
    given: Input
    threshold: float | Goal | None

    def check_unchanged(self) -> None:
        for data in filter(None, [self.test, *(training.data for training in self.trainings)]):
            data.file.opened.check_unchanged()


def load_study(paths: Sequence[str], given: Input, asked: Evaluating, stack: ExitStack) -> Study:
    threshold = parse_threshold(asked.threshold) if asked.threshold else None
    folds = asked.compare or not asked.test or isinstance(threshold, Goal)
    if asked.folds and not folds:
        raise UsageError("--folds does not apply: nothing is cross-validated.", "Add --compare.")
    files = [stack.enter_context(open_file(path, given.reading)) for path in paths]
    test_file = stack.enter_context(open_file(asked.test, given.reading)) if asked.test else None
    _allow(files, test_file, cross_validates=folds)
    records = [file.record for file in [*files, test_file] if file and file.record]
    if records and not given.target.target:
        given = replace(given, target=replace(given.target, target=records[0].target))

    # The least resampled file decides the classes and the columns' roles for all.
    plainest = min(files, key=lambda file: file.role == "resampled")
    first = load_dataset(plainest, given)
    trains = [first if f is plainest else load_dataset(f, given, like=first) for f in files]
    test = load_dataset(test_file, replace(given, roles=Roles()), first) if test_file else None
    classes = all_classes(first, trains, test)
    test = test and on_classes(test, classes)
    positive = choose_positive(classes, original_counts(on_classes(first, classes), test), asked)
    truth = truth_of(test or on_classes(first, classes), positive)
    _check_applies(truth, asked)
    roles = {column.name: (column.role, column.why) for column in first.columns}
    trainings = [_training(on_classes(d, classes).settling(roles), test, positive) for d in trains]
    return Study(trainings, test, truth, given, threshold)


def _allow(trains: list[File], test: File | None, cross_validates: bool) -> None:
    for train in trains:
        guard.allow_training(train, cross_validates)
        if test:
            guard.allow_testing(test)
            guard.allow_pair(train, test)
    if len(trains) > 1 and not test:
        raise UsageError("several train files need the same rows to score.", "Pass --test FILE.")


def _training(data: Dataset, test: Dataset | None, positive: int | None) -> Training:
    labels, encoding = data.labels, data.encoding
    target = next(column for column in data.columns if column.role == "target")
    values = None if labels.values is None else target_ticks(target, labels.values)
    sample = Sample(load_features(data.table, encoding), labels.codes, labels.names, values)
    if test is None:
        return Training(data, sample, truth_of(data, positive), None, None)
    names = matching_columns(data.table, test.table)
    if lacking := [c.name for c in encoding.numbers + encoding.levels if c.name not in names]:
        raise InputError(
            f"{test.file.name} has no column {listed(lacking)}, which {data.file.name} has.",
            "Add it, spell it the same way, or leave it out with --ignore.",
        )
    if extra := [name for name in test.table.columns if name not in set(names.values())]:
        note(
            f"Column {listed(extra)} of {test.file.name} is not in {data.file.name}, so is unused."
        )
    test_features = load_features(test.table, encoding, names)
    return Training(data, sample, truth_of(data, positive), test_features, rows_in_both(data, test))


def _check_applies(truth: Truth, asked: Evaluating) -> None:
    binned = truth.values is not None
    if asked.cascade and not binned:
        raise UsageError("--cascade needs a numeric target cut into bins.", "Pass --bins.")
    if binned and (asked.threshold or asked.plot):
        flag = "--threshold" if asked.threshold else "--plot"
        raise UsageError(f"{flag} needs scores, and a binned target has estimates.", "Drop it.")
    if asked.threshold and not truth.takes_threshold:
        raise UsageError(
            f"--threshold needs a positive class, and there are {truth.classes} classes.",
            "Name one with --positive, or drop it.",
        )
