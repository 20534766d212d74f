"""Train and test tables as the arrays that evaluation takes, on one set of classes and roles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.evaluation.fitting import Sample
from balance_cli.evaluation.inputs import Naming
from balance_cli.evaluation.predictions import Stakes, Truth
from balance_cli.evaluation.study import Plan, Samples
from balance_cli.operations import leaks
from balance_cli.operations.dataset import (
    Dataset,
    load_dataset,
    require_one_label,
    require_two_classes,
)
from balance_cli.operations.inputs import Input
from balance_cli.operations.partition import make_folds
from balance_cli.operations.separation import following
from balance_cli.operations.weights import own_weights, read_weights, training_weights
from balance_cli.runtime.remarks import listed, note, quoted, warn
from balance_cli.sampling.arrays import Counts, Floats, Keys, Rows, every_row
from balance_cli.sampling.features import Features
from balance_cli.schema.assigning import ADDED_WEIGHTS, OWN_WEIGHTS
from balance_cli.schema.encoding import Encoding, load_features
from balance_cli.schema.identity import row_groups
from balance_cli.schema.labels import Labels
from balance_cli.schema.roles import Column
from balance_cli.settings import Fitting, Separating, part_of
from balance_cli.tables.arrow import texts
from balance_cli.tables.cells import BOOLEANS, read_cells
from balance_cli.tables.names import folded, matching_columns
from balance_cli.tables.table import Table

FOLDS = 5


class Question(NamedTuple):
    positive: int | None
    stakes: Stakes


def load_alike(
    trains: Sequence[Input], held_out: Sequence[Input | None], asked: Fitting
) -> tuple[int, list[Dataset], list[Dataset | None]]:
    """The place of the least resampled train table, which decides for all; those; and the rest."""
    records = [input.record for input in [*trains, *held_out] if input and input.record]
    if records and not asked.target:
        asked = replace(asked, target=records[0].targets or [records[0].target])
    plainest = min(trains, key=lambda input: input.purpose == "resampled")
    first = load_dataset(plainest, asked)
    loaded = [first if t is plainest else load_dataset(t, asked, first.settled) for t in trains]
    for data in loaded:
        require_one_label(data, "a model here")
        require_two_classes(data)
    no_roles = replace(asked, ignore=[], categorical=[], numeric=[], text=[], weight=None)
    others = [load_dataset(t, no_roles, first.settled) if t else None for t in held_out]
    classes, how = _all_classes(first, [*loaded, *filter(None, others)]), part_of(asked, Separating)
    shared = {name: role for name, role in first.roles.items() if role.why != ADDED_WEIGHTS}

    def alike(data: Dataset, how: Separating) -> Dataset:
        return following(replace(data, labels=data.labels.renamed(classes)).settling(shared), how)

    return (
        trains.index(plainest),
        [alike(data, how) for data in loaded],
        [data and alike(data, Separating(group=how.group)) for data in others],
    )


def _all_classes(first: Dataset, everyone: list[Dataset]) -> Labels:
    """The first table's classes, and any that a split left only in another."""
    classes = first.labels
    for data in everyone:
        found = zip(data.labels.names, classes.index_of(data.labels.names), strict=True)
        if not (new := [name for name, label in found if label is None]):
            continue
        ours, theirs = (d.input.record.splits if d.input.record else [] for d in (first, data))
        if not (ours and theirs and ours[-1].id == theirs[-1].id):
            raise InputError(
                f"{data.input.name} has the label {listed(new)}, and {first.input.name} has "
                f"only {listed(classes.names)}.",
                "Spell the labels one way in both files.",
            )
        warn(f"Class {listed(new)} is in {data.input.name} only, so it is never predicted.")
        classes = replace(classes, names=[*classes.names, *new])
    return classes


def choose_positive(data: Dataset, test: Dataset | None, typed: str | None) -> int | None:
    """The rarer of two classes before any resampling. Among more, only one that is named."""
    if typed is not None:
        return data.labels.find(typed, "--positive")
    if (counts := data.original_counts()) is None:
        # With no record to say so, a balanced train table may have been resampled elsewhere.
        sides = [data, test] if test and not data.input.record else [data]
        counts = np.sum([side.labels.counts / len(side.table) for side in sides], axis=0)
    return int(counts[1] <= counts[0]) if len(counts) == 2 else None


def truth_of(data: Dataset, question: Question, weights: Floats | None) -> Truth:
    labels, column = data.labels, data.settled.group
    groups = row_groups(data.table, column)[0] if column and column in data.table.columns else None
    rows = data.table.in_source(every_row(len(data.table)))
    truth = Truth(labels.codes, labels.names, question.positive, rows, labels.values, labels.edges)
    return replace(truth, groups=groups, weights=weights, stakes=question.stakes)


def to_learn_from(
    data: Dataset, question: Question, plan: Plan, asked: Fitting, needs_folds: bool
) -> tuple[Dataset, Samples]:
    """Also the dataset again, since cutting folds may find that a column is a group."""
    folds, units = [], None
    if needs_folds:
        made = make_folds(data, asked.folds or FOLDS, asked.seed, rebins=False)
        folds = [(cut["train"], cut["valid"]) for cut in made.cuts]
        data, units = made.data, None if made.units.leaders.all() else made.units.first
    if column := data.column_for(ADDED_WEIGHTS):
        note(f"Trained on {data.input.name} with the weights in {quoted(column)}.")
    if texts := data.for_models.texts:
        note(f"The words of {listed(column.name for column in texts)} are features.")
    named = any(part.model.is_own for c in plan.candidates().values() for part in c.parts)
    return data, Samples(_train_sample(data, question, named, units), folds)


def _train_sample(data: Dataset, question: Question, named: bool, units: Rows | None) -> Sample:
    """`units` are the sets of rows that folds keep together."""
    features, values, target = load_features(data.table, data.for_models), data.labels.values, None
    if values is not None:
        encoding = Encoding([column for column in data.columns if column.role == "target"], [])
        ticks = values[:, None] * encoding.ticks_per_unit
        no_levels = features.levels[:, :0]
        target = encoding.features(np.rint(ticks) if encoding.rounded[0] else ticks, no_levels)
    naming = _naming(data, features) if named else None
    truth = replace(truth_of(data, question, training_weights(data)), groups=units)
    return Sample(features, truth, target, naming, _before_undersampling(data))


def held_out_samples(
    trains: Sequence[Dataset],
    test: Dataset | None,
    question: Question,
    asked: Fitting,
    noun: str = "test row",
) -> Sequence[Sample | None]:
    """The same rows for each train table, encoded as that one is."""
    if not test:
        return [None] * len(trains)
    truth = truth_of(test, question, held_out_weights(test, trains[0]))
    if truth.groups is None and not asked.no_group:
        truth = replace(truth, groups=leaks.text_groups(trains, test))
    whole = [_held_out_features(test, data, asked) for data in trains]
    unseen, shared = leaks.unseen_rows(trains, test, asked, noun)
    return [
        Sample(features.take(unseen), truth.take(unseen), shared_rows=count)
        for features, count in zip(whole, shared, strict=True)
    ]


def validation_samples(
    trains: Sequence[Dataset], valid: Dataset | None, question: Question, asked: Fitting
) -> Sequence[Sample | None]:
    if valid and (absent := (valid.labels.counts == 0) & (trains[0].labels.counts > 0)).any():
        names = listed(valid.labels.names[label] for label in np.flatnonzero(absent))
        cause = f"{valid.input.name} has no row of class {names}, so nothing is tuned for it."
        if np.count_nonzero(valid.labels.counts) < 2 or (
            question.positive is not None and absent[question.positive]
        ):
            raise InputError(cause, "Validate on more rows, or drop --valid to tune on folds.")
        warn(cause)
    return held_out_samples(trains, valid, question, asked, "validation row")


def feature_names(train: Dataset, other: Table) -> dict[str, str]:
    """The other table's name for each feature."""
    encoding = train.for_models
    features = [column.name for column in encoding.columns]
    other.source.reveal(features)
    names = matching_columns(train.table, other)
    absent = [c.name for c in encoding.columns if c.profile.missing and c.name not in names]
    names |= {name: name for name in absent if other.source.allow_absent(name)}
    if lacking := [name for name in features if name not in names]:
        raise InputError(
            f"{other.name} has no column {listed(lacking)}, which {train.input.name} has.",
            "Add it, spell it the same way, or leave it out with --ignore.",
        )
    return {name: names[name] for name in features}


def _held_out_features(test: Dataset, train: Dataset, asked: Fitting) -> Features:
    names = feature_names(train, test.table)
    named = [*getattr(asked, "by", ()), *getattr(asked, "keep", ())]
    used = {*map(folded, [*matching_columns(train.table, test.table).values(), *named])}
    if extra := listed(name for name in test.table.columns if folded(name) not in used):
        note(f"Column {extra} of {test.input.name} is not in {train.input.name}, so is unused.")
    return load_features(test.table, replace(train.for_models, in_ticks=False), names=names)


def held_out_weights(test: Dataset, train: Dataset) -> Floats | None:
    """Only the user's own count in a figure."""
    if not (column := train.column_for(OWN_WEIGHTS)):
        return own_weights(test)
    if not (name := matching_columns(train.table, test.table).get(column)):
        warn(f"{test.input.name} has no column {quoted(column)}, so its rows count equally.")
    return read_weights(test, name)


def _before_undersampling(data: Dataset) -> Counts | None:
    """None if anything else has been done to the rows."""
    if not (record := data.input.record) or record.role != "resampled":
        return data.labels.counts
    if data.column_for(ADDED_WEIGHTS):
        return None
    done = {(step.get("command"), step.get("method")) for step in record.steps}
    only_undersampled = done <= {("split", None), ("undersample", "random")} and data.input.intact
    return data.original_counts() if only_undersampled else None


def _naming(data: Dataset, features: Features) -> Naming:
    numbers, levels = data.encoding.numbers, data.encoding.levels
    pairs = zip(levels, features.levels.T, strict=True)
    values = {column.name: _level_values(data, column, keys) for column, keys in pairs}
    prose, used = [c.name for c in data.for_models.texts], {c.name for c in data.for_models.columns}
    order = [column.name for column in data.columns if column.name in used]
    return Naming(order, [column.name for column in numbers], values, prose, class_cells(data))


def class_cells(data: Dataset) -> dict[int, Any] | None:
    """Each class as the target has it."""
    return None if data.labels.edges else _first_cells(data, data.labels.column, data.labels.codes)


def typed_classes(data: Dataset, classes: Sequence[str]) -> pa.Array:
    """In the target's own type; as text if some are not in this table."""
    cells, source = class_cells(data), data.table.source
    if not cells or len(cells) != len(classes):
        return texts(classes)
    if source.layout and not source.reading.exact_labels:  # as a conversion would type them
        numbers, words, pointed = read_cells(texts(classes), source.reading)
        if not words:
            return pa.array(numbers if pointed or (numbers % 1).any() else numbers.astype(int))
        if {name.strip().lower() for name in classes} <= {*BOOLEANS}:
            return pa.array(numbers == 1)
    return pa.array([cells[label] for label in sorted(cells)])


def _level_values(data: Dataset, column: Column, keys: Keys) -> dict[int, Any]:
    values = _first_cells(data, column.name, keys)
    values.pop(0, None)  # a missing value
    if column.role == "flag":
        numbers = read_cells(texts(map(str, values.values())), data.table.source.reading).numbers
        return dict(zip(values, numbers.tolist(), strict=True))
    return values


def _first_cells(data: Dataset, column: str, keys: Keys) -> dict[int, Any]:
    """For each key, the cell of the first row that has it."""
    rows = np.sort(np.unique(keys, return_index=True)[1])
    cells = data.table.subset(rows).head([column], len(rows)).column(0).to_pylist()
    if data.table.source.layout:  # as a CSV reader would give them
        cells = [cell.strip() for cell in cells]
        are_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}|", cell) for cell in cells)
        cells = [int(cell or 0) for cell in cells] if are_whole else cells
    return dict(zip(keys[rows].tolist(), cells, strict=True))
