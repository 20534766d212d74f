"""One set of classes across the train and test files, and which of them is positive."""

from dataclasses import replace

import numpy as np

from balance_cli.errors import InputError
from balance_cli.evaluation.judging import Truth
from balance_cli.operations.dataset import Dataset, require_two_classes
from balance_cli.runtime.remarks import listed, warn
from balance_cli.sampling.arrays import Counts
from balance_cli.settings import Evaluating
from balance_cli.tables.columns.identity import row_groups
from balance_cli.tables.columns.labels import Labels


def truth_of(data: Dataset, positive: int | None) -> Truth:
    labels, column = data.labels, data.splitting.group
    groups = row_groups(data.table, column)[0] if column and column in data.table.columns else None
    return Truth(labels.codes, len(labels.names), positive, labels.values, labels.edges, groups)


def choose_positive(classes: Labels, counts: Counts, asked: Evaluating) -> int | None:
    """The rarest of two classes. Among more, none unless the user names one."""
    if asked.positive is not None:
        return classes.find(asked.positive, "--positive")
    return int(counts[1] <= counts[0]) if len(counts) == 2 else None


def original_counts(train: Dataset, test: Dataset | None) -> Counts:
    if (original := train.original_counts()) is not None:
        return original
    # With no record to say so, a balanced train file may have been resampled elsewhere.
    sides = [train, test] if test and not train.file.record else [train]
    return np.sum([side.labels.counts / len(side.table) for side in sides], axis=0)


def all_classes(first: Dataset, trains: list[Dataset], test: Dataset | None) -> Labels:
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


def on_classes(data: Dataset, classes: Labels) -> Dataset:
    return replace(data, labels=data.labels.renamed(classes))
