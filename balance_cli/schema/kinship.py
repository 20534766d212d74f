"""Do rows of one entity, or rows close in time, share their label?

One figure answers both: the ROC AUC of guessing a row's label from its companions' labels. It is
what a model would score on pure noise if it could recognise those companions.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from balance_cli.sampling.arrays import (
    Codes,
    Floats,
    Keys,
    Mask,
    Rows,
    every_row,
    run_starts,
    where,
)
from balance_cli.sampling.chance import Chance
from balance_cli.schema import naming
from balance_cli.schema.assigning import FEW_LEVELS, Assignment

SAMPLE_ROWS = 20_000  # of each side that is scored
SCREENED_ROWS, SCREENED_RARE_ROWS = 100_000, 1000
SERIES_ROWS = 20_000
FEW_CLASSES = 6
STANDARD_ERRORS = 4
TIME_BLOCKS = (4, 32, 256)  # rows

# The AUC from which companions leak. A season that triples a rate scores about 0.6.
NAMED_ENTITY, OTHER_ID, OTHER_COLUMN, TIME = 0.65, 0.85, 0.97, 0.7
TREND_MARGIN = 0.03
MIN_NAMED_LEVELS, MIN_LEVELS, MAX_ROWS_EACH = 8, 50, 50
FEW_REPEATS = 8


def is_named_entity(name: str, role: str) -> bool:
    return naming.is_entity(name) or (role == "id" and naming.is_id(name))


def may_be_entity(name: str, assignment: Assignment, levels_seen: int) -> bool:
    role = assignment.role
    if assignment.by_user or role not in ("id", "category", "number"):
        return False
    has_many_levels = role == "category" and levels_seen > MIN_LEVELS
    return role == "id" or has_many_levels or is_named_entity(name, role) or naming.is_id(name)


def may_be_time(name: str, assignment: Assignment) -> bool:
    """A date, or plain numbers such as seconds since the start."""
    is_counted = assignment.role in ("number", "id") and not assignment.by_user
    is_time = assignment.role == "date" or (is_counted and naming.is_clock(name))
    return is_time and not naming.is_birthday(name)


def entity_leak(
    name: str, role: str, keys: Keys, labels: Codes, train: Mask | None = None
) -> float:
    """The AUC if it is high enough to leak, and otherwise 0. A key of 0 is a missing value.

    A column that is not named like an entity must all but fix the label: it may be a real cause.
    """
    thinning = _thinning(labels)
    rows = where((keys != 0) & (keys % np.uint64(thinning) == 0))
    levels, groups = np.unique(keys[rows], return_inverse=True)
    count, named = len(levels) * thinning, is_named_entity(name, role)
    if named or role == "id":
        is_fine = count >= (MIN_LEVELS if naming.may_be_kind(name) else MIN_NAMED_LEVELS)
    else:
        is_fine = count > (FEW_LEVELS if naming.is_id(name) else MIN_LEVELS)
        is_fine &= naming.is_id(name) or len(rows) <= MAX_ROWS_EACH * len(levels)
    if not is_fine or len(levels) == len(rows):
        return 0
    auc = companion_auc(groups, labels[rows], None if train is None else train[rows])
    return (
        auc if auc >= (NAMED_ENTITY if named else OTHER_ID if role == "id" else OTHER_COLUMN) else 0
    )


def text_leak(role: str, keys: Keys, labels: Codes, train: Mask | None = None) -> bool:
    """Whether rows with the same passage share their label. A key of 0 is a row with none.

    A few phrases that many rows use are a category in all but name, and may be a real cause.
    """
    rows = where(keys != 0)
    levels, groups = np.unique(keys[rows], return_inverse=True)
    if not len(rows) or (len(levels) < FEW_LEVELS and len(rows) > FEW_REPEATS * len(levels)):
        return False
    auc = companion_auc(groups, labels[rows], None if train is None else train[rows])
    return auc >= (OTHER_COLUMN if role == "category" else NAMED_ENTITY)


def numbers_name(values: Floats, labels: Codes) -> bool:
    """Whether equal values all but fix the label, though values next to each other do not."""
    rows = where(~np.isnan(values))
    levels, first, groups = np.unique(values[rows], return_index=True, return_inverse=True)
    if not MIN_LEVELS < len(levels) < len(rows):
        return False
    if companion_auc(groups, labels[rows], None) < OTHER_COLUMN:
        return False
    return not companion_auc(every_row(len(levels)) // TIME_BLOCKS[0], labels[rows[first]], None)


def _thinning(labels: Codes) -> int:
    """Of a large table, one entity or period in this many serves for all."""
    rare = len(labels) - int(np.bincount(labels).max())
    return max(min(len(labels) // SCREENED_ROWS, rare // SCREENED_RARE_ROWS), 1)


def time_leaks(
    times: Mapping[str, Floats], labels: Codes, series: Sequence[Keys], train: Mask | None = None
) -> dict[str, float]:
    """The AUC of each time column that leaks: in the whole table, or within each of its series.

    NaN is a missing time. A series may be given for the first rows only.
    """
    found = {}
    for name, own in times.items():
        order = np.argsort(own)[: np.count_nonzero(~np.isnan(own))]
        thinned = order[every_row(len(order)) // (4 * TIME_BLOCKS[-1]) % _thinning(labels) == 0]
        auc = _block_auc(thinned, run_starts(own[thinned]), labels, train)
        if auc >= TIME and not _is_trend(labels[thinned], auc):
            found[name] = auc
            continue
        # A file may list one series after another, and a clock has the days of another column.
        restarts = np.cumsum(np.diff(own[:SERIES_ROWS], prepend=own[:1]) < 0)
        days = [other[:SERIES_ROWS] for other in times.values() if other is not own]
        for keys in (*series, restarts, *days[:2]):
            if auc := _series_leak(own, keys, labels, train):
                found[name] = auc
                break
    return found


def _series_leak(times: Floats, keys: np.ndarray, labels: Codes, train: Mask | None) -> float:
    """Rows close in time must tell far more than the rest of their series does."""
    rows = every_row(len(keys))
    if len(keys) > SERIES_ROWS:  # some whole series if they are many, or else the first rows
        some = where(keys % np.uint64(len(keys) // SERIES_ROWS) == 0)
        rows = some if SERIES_ROWS / 2 < len(some) < 4 * SERIES_ROWS else rows[:SERIES_ROWS]
    rows = rows[~np.isnan(times[rows])]
    levels, series = np.unique(keys[rows], return_inverse=True)
    if not 0 < 2 * TIME_BLOCKS[0] * len(levels) < len(rows):
        return 0
    by_series = np.lexsort((times[rows], series))
    order = rows[by_series]
    auc = _block_auc(order, run_starts(times[order]) | run_starts(series[by_series]), labels, train)
    if auc < TIME or _is_trend(labels[order[np.argsort(times[order])]], auc):
        return 0
    usual = max(companion_auc(series, labels[rows], None if train is None else train[rows]), 0.5)
    return auc if auc - usual > max(2 * (TIME - 0.5) * (1 - usual), TREND_MARGIN) else 0


def _block_auc(order: Rows, is_new_time: Mask, labels: Codes, train: Mask | None) -> float:
    """For blocks of rows that follow one another in this order. Equal times share a block."""
    first_equal = np.maximum.accumulate(every_row(len(order)) * is_new_time)
    labels, train = labels[order], None if train is None else train[order]
    best = 0.0
    for size in TIME_BLOCKS:
        blocks = first_equal // size
        if size > max(len(order) // 100, TIME_BLOCKS[0]) or not blocks.any():
            break
        # Across a split, a few rows on either side of each cut are always close.
        if train is None or (np.bincount(blocks, train)[blocks[~train]] > 0).mean() > 0.5:
            best = max(best, companion_auc(blocks, labels, train))
    return best


def _is_trend(in_order: Codes, auc: float) -> bool:
    """Whether early or late tells as much as neighbours do, as with a risk that grows with age."""
    places = ((where(side), where(~side)) for side in _sides(in_order))
    trend = max(max(_significant_auc(a, b), _significant_auc(b, a)) for a, b in places)
    return auc - TREND_MARGIN < trend < OTHER_COLUMN


def companion_auc(groups: Rows, labels: Codes, train: Mask | None) -> float:
    """Over the rows that have companions; 0 unless that is beyond chance.

    Companions are a group's other rows or, given `train`, its train rows, and then the rest guess.
    """
    itself = int(train is None)
    companions = np.bincount(groups, train)[groups] - itself
    guessing = companions > 0 if train is None else (companions > 0) & ~train
    best = 0.0
    for is_member in _sides(labels):
        tells = is_member if train is None else is_member & train
        members = np.bincount(groups[tells], minlength=groups.max() + 1)
        rate = is_member[guessing if train is None else train].mean() if guessing.any() else 0
        scores = []
        for side in (is_member, ~is_member):
            rows = Chance(0).pick(where(guessing & side), SAMPLE_ROWS)
            excess = members[groups[rows]] - itself * is_member[rows] - rate * companions[rows]
            scores.append(excess / (companions[rows] + 2))
        best = max(best, _significant_auc(*scores))
    return best


def _sides(labels: Codes) -> Iterator[Mask]:
    """Each class against the rest; of many classes, every second one against the others."""
    present = np.flatnonzero(np.bincount(labels))
    if len(present) > FEW_CLASSES:
        yield labels % 2 == 0
    else:
        yield from (labels == label for label in present[: 1 if len(present) == 2 else None])


def _significant_auc(higher: Floats, lower: Floats) -> float:
    if not len(higher) or not len(lower):
        return 0
    lower, higher = np.sort(lower), np.sort(higher)
    beaten = np.searchsorted(lower, higher, "left") + np.searchsorted(lower, higher, "right")
    auc = float(beaten.mean() / 2 / len(lower))
    error = ((1 / len(higher) + 1 / len(lower)) / 12) ** 0.5
    return auc if auc > 0.5 + STANDARD_ERRORS * error else 0
