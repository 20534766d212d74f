"""The cells of new rows. Files, cleaners and cross-validation all get them here."""

from dataclasses import dataclass, replace

import numpy as np

from balance_cli.sampling.arrays import (
    ROW,
    Codes,
    Floats,
    Rows,
    blocks,
    rows_by_class,
    union,
    where,
)
from balance_cli.sampling.features import Features, mean_and_deviation
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.rules.rule import LABEL, as_cells, repair
from balance_cli.sampling.supply import Supply

BLOCK_ROWS = 16_384
CACHED_CELLS = 200_000  # are blended at a time, which keeps the work in the processor's cache


@dataclass(frozen=True)
class Parents:
    """Real rows, which must include every row of each class that grows."""

    features: Features
    labels: Codes
    has_blanks: bool
    low: Floats  # these three per class and column
    high: Floats
    deviation: Floats

    @staticmethod
    def of(features: Features, labels: Codes, plan: Plan) -> "Parents":
        numbers, classes = features.numbers, int(labels.max()) + 1 if plan.overshoots else 0
        low, high, deviation = np.zeros((3, classes, numbers.shape[1]))
        for label, rows in enumerate(rows_by_class(labels, classes) if classes else []):
            if len(rows):
                own = numbers[rows]
                low[label], high[label] = np.fmin.reduce(own), np.fmax.reduce(own)
                deviation[label] = mean_and_deviation(own)[1]
        return Parents(features, labels, bool(np.isnan(numbers).any()), low, high, deviation)


def among_parents(plan: Plan, labels: Codes) -> tuple[Rows, Plan]:
    """The rows that the added ones need, and the plan for adding them if there were no others."""
    grows = np.bincount(labels[plan.source], minlength=int(labels.max()) + 1) > 0
    neighbors = plan.source[:0] if plan.neighbor is None else plan.neighbor
    needed = union(len(labels), where(grows[labels]), neighbors)
    place = np.zeros(len(labels), ROW)
    place[needed] = np.arange(len(needed))
    return needed, plan.added(slice(None)).renumbered(place)


def nearer_parent(plan: Plan) -> Rows:
    if plan.neighbor is None or plan.step is None:
        return plan.source
    return np.where(plan.step < 0.5, plan.source, plan.neighbor)


def likenesses(plan: Plan) -> Rows:
    """For each output row, the real row that its carried cells come from."""
    return np.concatenate([plan.keep, nearer_parent(plan)])


def new_cells(parents: Parents, plan: Plan, places: Rows) -> tuple[Floats, dict[int, Rows]]:
    """For the plan's new rows, which have these places among all new rows: their numbers, and for
    each voted category the real rows that give its levels. All else is the nearer parent's.
    """
    numbers, donors = np.empty((len(places), parents.low.shape[1]), order="F"), {}
    for block in blocks(len(places), CACHED_CELLS // (numbers.shape[1] + 1) + 1):
        numbers[block] = _blended(parents, plan.added(block), places[block])
    if plan.votes:
        voted = plan.votes.donors[np.searchsorted(plan.votes.sources, plan.source)]
        donors = {c: voted[:, c] for c in np.flatnonzero(~parents.features.is_flag).tolist()}
    if plan.rules:
        _obey_rules(parents, plan, numbers, donors)
    return numbers, donors


def _blended(parents: Parents, plan: Plan, places: Rows) -> Floats:
    assert plan.neighbor is not None and plan.step is not None
    real, rounded = parents.features.numbers, parents.features.rounded
    start = real.take(plan.source, 0).astype(float, copy=False)
    move = real.take(plan.neighbor, 0) - start
    move *= plan.step[:, None].astype(float)
    if plan.jitter:
        cells = places.astype(np.int64)[:, None] * move.shape[1] + np.arange(move.shape[1])
        noise = plan.jitter.chance.normal(cells)
        move += noise * plan.jitter.amount * parents.deviation[parents.labels[plan.source]]
    np.rint(move, out=move, where=True if rounded.all() else rounded)
    numbers = np.add(start, move, out=move)
    if plan.overshoots:
        label = parents.labels[plan.source]
        np.clip(numbers, parents.low[label], parents.high[label], out=numbers)
    if parents.has_blanks:
        # Nothing lies between a number and a blank: the nearer parent's cell stands.
        np.copyto(numbers, real[nearer_parent(plan)], where=np.isnan(numbers))
    return numbers


def _obey_rules(parents: Parents, plan: Plan, numbers: Floats, donors: dict[int, Rows]) -> None:
    real, width, nearer_rows = parents.features, numbers.shape[1], nearer_parent(plan)
    scale, columns = real.ticks_per_unit, {c for rule in plan.rules for c in rule.columns}

    def cells(column: int, rows: Rows | None) -> Floats:
        if column < width:
            return np.asarray(real.numbers[rows, column] / scale[column])
        return as_cells(real.levels[rows, column - width])

    def allowed(column: int, values: Floats) -> Floats:
        if real.rounded[column]:
            values = np.rint(values * scale[column]) / scale[column]
        if plan.overshoots:
            ends = [end[labels, column] / scale[column] for end in (parents.low, parents.high)]
        else:
            ends = [cells(column, plan.source), cells(column, plan.neighbor)]
        return np.where((np.fmin(*ends) <= values) & (values <= np.fmax(*ends)), values, np.nan)

    labels = parents.labels[plan.source]
    nearer = {LABEL: labels} | {c: cells(c, nearer_rows) for c in columns}
    new = {c: numbers[:, c] / scale[c] for c in columns if c < width}
    voted = {c: cells(c, donors[c - width]) for c in columns if c - width in donors}
    new = nearer | new | {c: levels.copy() for c, levels in voted.items()}
    repair(plan.rules, new, nearer, allowed)
    for c in columns:
        if c < width:
            numbers[:, c] = np.rint(new[c] * scale[c]) if real.rounded[c] else new[c] * scale[c]
        elif c in voted:
            donors[c - width] = np.where(new[c] == voted[c], donors[c - width], nearer_rows)


def new_features(parents: Parents, plan: Plan, places: Rows) -> Features:
    numbers, donors = new_cells(parents, plan, places)
    levels = parents.features.levels[nearer_parent(plan)]
    for column, rows in donors.items():
        levels[:, column] = parents.features.levels[rows, column]
    return replace(parents.features, numbers=numbers, levels=levels)


def as_written(features: Features, supply: Supply, plan: Plan) -> Features:
    """The table that the plan would write, from every row's features, compact or exact."""
    result = features.take(likenesses(plan))
    if not plan.makes_rows:
        return result
    rows, added = among_parents(plan, supply.labels)
    parents = Parents.of(supply.exact(rows), supply.labels[rows], added)
    numbers, levels = result.numbers[len(plan.keep) :], result.levels[len(plan.keep) :]
    for block in blocks(len(numbers), min(BLOCK_ROWS, 2_000_000 // (numbers.shape[1] + 1) + 1)):
        new = new_features(parents, added.added(block), np.arange(block.start, block.stop))
        new = new.compact() if new.numbers.dtype != numbers.dtype else new
        numbers[block], levels[block] = new.numbers, new.levels
    return result
