"""Train and test files, checked against each other and loaded on one set of classes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from balance_cli.errors import InputError, UsageError
from balance_cli.evaluation.judging import Truth
from balance_cli.evaluation.strategies import Sample
from balance_cli.evaluation.thresholds import Goal, parse_threshold
from balance_cli.operations import guard
from balance_cli.operations.dataset import Dataset, load_dataset, open_file, require_two_classes
from balance_cli.operations.inspect import rows_in_both
from balance_cli.runtime.remarks import listed, note, warn
from balance_cli.sampling.arrays import Counts, Mask
from balance_cli.sampling.features import Features
from balance_cli.settings import Evaluating, Input, Roles
from balance_cli.tables.columns.features import load_features, target_ticks
from balance_cli.tables.columns.identity import row_groups
from balance_cli.tables.columns.labels import Labels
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
    for file in files:
        guard.allow_training(file, cross_validates=folds)
        if test_file:
            guard.allow_testing(test_file)
            guard.allow_pair(file, test_file)
    if len(files) > 1 and not test_file:
        raise UsageError("several train files need the same rows to score.", "Pass --test FILE.")
    if not given.target.target and (
        record := next(filter(None, (f.record for f in [*files, test_file] if f)), None)
    ):
        given = replace(given, target=replace(given.target, target=record.target))

    # The least resampled file decides the classes and the columns' roles for all.
    plainest = min(files, key=lambda file: file.role == "resampled")
    first = load_dataset(plainest, given)
    trains = [first if f is plainest else load_dataset(f, given, like=first) for f in files]
    test = load_dataset(test_file, replace(given, roles=Roles()), first) if test_file else None
    classes = _all_classes(first, trains, test)
    trains = [_on_classes(data, classes) for data in trains]
    test = test and _on_classes(test, classes)
    positive = choose_positive(
        classes, _original_counts(trains[files.index(plainest)], test), asked
    )
    roles = {column.name: (column.role, column.why) for column in first.columns}
    trainings = [_training(data.settling(roles), test, positive) for data in trains]
    truth = truth_of(test, positive) if test else trainings[0].truth
    _check_applies(truth, asked)
    return Study(trainings, test, truth, given, threshold)


def truth_of(data: Dataset, positive: int | None) -> Truth:
    labels, column = data.labels, data.splitting.group
    groups = row_groups(data.table, column)[0] if column and column in data.table.columns else None
    return Truth(labels.codes, len(labels.names), positive, labels.values, labels.edges, groups)


def choose_positive(classes: Labels, counts: Counts, asked: Evaluating) -> int | None:
    """The rarest of two classes. Among more, none unless the user names one."""
    if asked.positive is not None:
        return classes.find(asked.positive, "--positive")
    return int(counts[1] <= counts[0]) if len(counts) == 2 else None


def _original_counts(train: Dataset, test: Dataset | None) -> Counts:
    if (original := train.original_counts()) is not None:
        return original
    # With no record to say so, a balanced train file may have been resampled elsewhere.
    sides = [train, test] if test and not train.file.record else [train]
    return np.sum([side.labels.counts / len(side.table) for side in sides], axis=0)


def _all_classes(first: Dataset, trains: list[Dataset], test: Dataset | None) -> Labels:
    """The first file's classes, and any that a split left only in the test file."""
    classes = first.labels
    for data in trains:
        require_two_classes(data)
    for data in filter(None, [*trains, test]):
        found = zip(data.labels.names, classes.index_of(data.labels.names), strict=True)
        if new := [name for name, label in found if label is None]:
            records = (first.file.record, data.file.record)
            if len({r.splits[-1].id if r and r.splits else object() for r in records}) > 1:
                raise InputError(
                    f"{data.file.name} has the label {listed(new)}, and {first.file.name} has "
                    f"only {listed(classes.names)}.",
                    "Spell the labels one way in both files.",
                )
            warn(f"Class {listed(new)} is in {data.file.name} only, so it is never predicted.")
            classes = replace(classes, names=[*classes.names, *new])
    return classes


def _on_classes(data: Dataset, classes: Labels) -> Dataset:
    return replace(data, labels=data.labels.renamed(classes))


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
