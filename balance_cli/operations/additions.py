"""The columns that a resampler appends: `--add-weights` and `--mark`."""

from typing import Any

import numpy as np

from balance_cli.errors import InputError, UsageError
from balance_cli.operations.dataset import Dataset
from balance_cli.operations.weights import own_weights, training_weights
from balance_cli.output.appending import Appended
from balance_cli.runtime.remarks import quoted, warn
from balance_cli.sampling.arrays import Codes, Floats
from balance_cli.sampling.catalog import METHODS
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.quotas import class_weights
from balance_cli.sampling.synthesis import likenesses
from balance_cli.schema.assigning import ADDED_WEIGHTS, MARK, OWN_WEIGHTS, Assignment
from balance_cli.schema.labels import read_labels
from balance_cli.settings import Resampling
from balance_cli.tables.arrow import from_numpy, texts
from balance_cli.tables.names import folded

REAL, COPY, NEW = range(len(MARKS := ("real", "copy", "new")))


def check_additions(data: Dataset, asked: Resampling) -> None:
    names = data.table.source.taken_names
    taken = {folded(name): f"{data.input.name} has a column" for name in names}
    for flag, name in ((ADDED_WEIGHTS, asked.add_weights), (MARK, asked.mark)):
        if name is None:
            continue
        if not name.strip() or not name.isprintable():
            raise UsageError(f"{flag} needs a name for the new column.", "Choose one.")
        if owner := taken.get(folded(name)):
            raise UsageError(f"{owner} {quoted(name)} already.", f"Give {flag} another name.")
        taken[folded(name)] = f"{flag} makes a column"
    earlier, record = data.column_for(MARK), data.input.record
    if earlier and METHODS[asked.method].effect == "adds" and not asked.mark:
        raise UsageError(
            f"added rows would copy their parent's mark in {quoted(earlier)}, and pass for real.",
            "Pass --mark with a new name, which takes over from it.",
        )
    steps = record.steps if record else []
    if (stale := data.column_for(ADDED_WEIGHTS)) and not asked.add_weights:
        warn(
            f"The weights in {quoted(stale)} were made for the class sizes before this step, and "
            "will be trained with. Pass --add-weights with a new name, or --ignore them."
        )
    is_unweighted = (step.get("method") == "guided" and "add_weights" not in step for step in steps)
    if asked.add_weights and any(is_unweighted):
        warn(f"These weights cannot undo the guided choice of {data.input.name}, which kept none.")
    was_grown = any(step.get("command") in ("oversample", "smote") for step in steps)
    if asked.mark and was_grown and not earlier:
        raise InputError(
            f"{data.input.name} has added rows already, and nothing says which they are.",
            "Make it again with --mark, and then pass another name for --mark here.",
        )


def added_roles(data: Dataset, asked: Resampling) -> dict[str, Assignment]:
    """Each new column takes over from an earlier one of its kind."""
    roles = {}
    for flag, name in ((ADDED_WEIGHTS, asked.add_weights), (MARK, asked.mark)):
        if name and (earlier := data.column_for(flag)):
            roles[earlier] = Assignment("ignored", f"{flag}, earlier")
        if name:
            roles[name] = Assignment("ignored", flag)
    return roles


def weight_column(data: Dataset, plan: Plan, asked: Resampling) -> tuple[Appended, Floats]:
    """And each class's mean weight, apart from the user's own."""
    labels, classes = data.labels.codes[plan.origins()], len(data.labels.names)
    within, own, likes = training_weights(data), own_weights(data), likenesses(plan)
    within = plan.weights if within is None else within[likes] * _or_one(plan.weights)
    sizes = np.bincount(labels, within, classes)
    if METHODS[asked.method].effect == "weighs":
        factors = class_weights(sizes, asked.ratio)
    else:
        factors = _true_sizes(data, own) / np.where(sizes > 0, sizes, 1)
    values, codes = factors, labels
    if within is not None:
        values, codes = np.unique(within * factors[labels], return_inverse=True)
    plain = np.bincount(labels, None if own is None else own[likes], classes)
    means = factors * (sizes / np.where(plain > 0, plain, 1))
    return Appended(str(asked.add_weights), from_numpy(values), codes), means


def _or_one(weights: Floats | None) -> Floats | float:
    return 1.0 if weights is None else weights


def weight_step(data: Dataset, asked: Resampling) -> dict[str, Any]:
    """What later steps need to know of this one's weights."""
    step: dict[str, Any] = {"add_weights": asked.add_weights} if asked.add_weights else {}
    if (own := own_weights(data)) is None:
        return step
    sizes = data.labels.named(_true_sizes(data, own))
    return step | {"weight": data.column_for(OWN_WEIGHTS), "weighted_sizes": sizes}


def _true_sizes(data: Dataset, own: Floats | None) -> Floats:
    """Before any resampling; in the user's own weights, if there are any."""
    labels, original, record = data.labels, data.original_counts(), data.input.record
    sizes = labels.counts if original is None else original
    if own is None:
        return sizes
    for step in record.steps if record and original is not None else ():
        known = step.get("weighted_sizes", {})
        if step.get("weight") == data.column_for(OWN_WEIGHTS) and set(known) == set(labels.names):
            return np.array([known[name] for name in labels.names])
    means = np.bincount(labels.codes, own, len(sizes)) / np.maximum(labels.counts, 1)
    return np.asarray(means * sizes)


def marks(data: Dataset, plan: Plan) -> Codes:
    """For each output row, its place in MARKS. A copy of a new row is new."""
    found = np.full(len(plan), NEW if plan.makes_rows else COPY, np.int8)
    found[: len(plan.keep)] = REAL
    if not (column := data.column_for(MARK)):
        return found
    earlier = read_labels(data.table, column)
    if earlier.codes.min() < 0 or set(earlier.names) - set(MARKS):
        raise InputError(
            f"{quoted(column)} in {data.input.name} no longer holds only real, copy and new.",
            "Make that file again.",
        )
    inherited = np.array([MARKS.index(name) for name in earlier.names], np.int8)[earlier.codes]
    return np.maximum(found, inherited[plan.origins()])


def mark_column(data: Dataset, plan: Plan, name: str) -> Appended:
    return Appended(name, texts(MARKS), marks(data, plan))
