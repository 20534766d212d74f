"""The cell rules for new rows. Files, cleaners and cross-validation all get new rows here."""

from dataclasses import dataclass, replace

import numpy as np

from balance_cli.sampling.arrays import Codes, Floats, Mask, Rows, blocks, rows_by_class
from balance_cli.sampling.features import Features, mean_and_deviation
from balance_cli.sampling.plan import Plan


@dataclass(frozen=True)
class Parents:
    """The numbers of real rows, which must include every row of each class that grows."""

    numbers: Floats
    rounded: Mask
    labels: Codes
    has_blanks: bool
    low: Floats  # these three per class and column
    high: Floats
    deviation: Floats

    @staticmethod
    def of(numbers: Floats, rounded: Mask, labels: Codes, plan: Plan) -> "Parents":
        classes = int(labels.max()) + 1 if plan.overshoots else 0
        low, high, deviation = np.zeros((3, classes, numbers.shape[1]))
        for label, rows in enumerate(rows_by_class(labels, classes) if classes else []):
            if len(rows):
                own = numbers[rows]
                low[label], high[label] = np.fmin.reduce(own), np.fmax.reduce(own)
                deviation[label] = mean_and_deviation(own)[1]
        has_blanks = bool(np.isnan(numbers).any())
        return Parents(numbers, rounded, labels, has_blanks, low, high, deviation)


def nearer_parent(plan: Plan) -> Rows:
    if plan.neighbor is None or plan.step is None:
        return plan.source
    return np.where(plan.step < 0.5, plan.source, plan.neighbor)


def level_donors(plan: Plan, level_column: int) -> Rows:
    """The real row that gives each new row its level in one category or flag."""
    if plan.votes is None:
        return nearer_parent(plan)
    return plan.votes.donors[np.searchsorted(plan.votes.sources, plan.source), level_column]


def new_numbers(parents: Parents, plan: Plan, first: int) -> Floats:
    """Numbers for the plan's new rows, which start at new row `first`. NaN means blank."""
    assert plan.neighbor is not None and plan.step is not None
    start = parents.numbers.take(plan.source, 0).astype(float, copy=False)
    move = parents.numbers.take(plan.neighbor, 0) - start
    move *= plan.step[:, None].astype(float)
    if plan.jitter:
        cells = np.arange(first * move.shape[1], first * move.shape[1] + move.size)
        noise = plan.jitter.chance.normal(cells).reshape(move.shape)
        move += noise * plan.jitter.amount * parents.deviation[parents.labels[plan.source]]
    np.rint(move, out=move, where=True if parents.rounded.all() else parents.rounded)
    numbers = np.add(start, move, out=move)
    if plan.overshoots:
        label = parents.labels[plan.source]
        np.clip(numbers, parents.low[label], parents.high[label], out=numbers)
    if parents.has_blanks:
        # Nothing lies between a number and a blank: the nearer parent's cell stands.
        np.copyto(numbers, parents.numbers[nearer_parent(plan)], where=np.isnan(numbers))
    return numbers


def resampled(features: Features, labels: Codes, plan: Plan) -> Features:
    """The features of the table that the plan would write."""
    result = features.take(plan.origins())
    if not plan.makes_rows:
        return result
    numbers, levels = result.numbers[len(plan.keep) :], result.levels[len(plan.keep) :]
    parents = Parents.of(features.numbers, features.rounded, labels, plan)
    for block in blocks(len(numbers), 4096):
        numbers[block] = new_numbers(parents, plan.added(block), block.start)
    for column, is_flag in enumerate(features.is_flag):
        donors = level_donors(replace(plan, votes=None) if is_flag else plan, column)
        levels[:, column] = features.levels[donors, column]
    return result
