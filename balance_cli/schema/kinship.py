"""Do rows of one entity, or rows close in time, share their label?

One figure answers both: the ROC AUC of guessing a row's label from its companions' labels. It is
what a model would score on pure noise if it could recognise those companions.
"""

import re
from collections.abc import Iterator

import numpy as np

from balance_cli.sampling.arrays import Codes, Floats, Keys, Mask, Rows, run_starts, where
from balance_cli.sampling.chance import Chance
from balance_cli.schema.roles import FEW_LEVELS, Assignment, is_id_name, spaced

SAMPLE_ROWS = 20_000  # of each side that is scored
SCREENED_ROWS, SCREENED_RARE_ROWS = 100_000, 1000
FEW_CLASSES = 6
STANDARD_ERRORS = 4
TIME_BLOCKS = (4, 32, 256)  # rows

# The AUC from which companions leak. A season that triples a rate scores about 0.6.
NAMED_ENTITY, OTHER_ID, OTHER_COLUMN, TIME = 0.65, 0.85, 0.97, 0.7
MIN_NAMED_LEVELS, MIN_LEVELS, MAX_ROWS_EACH = 8, 50, 50

_ENTITY_NAME = re.compile(
    r"(account|acct|author|card|client|cust|customer|device|employee|household|member|participant"
    r"|patient|person|player|session|speaker|student|subject|user|visitor) ?"
    r"(id|no|nr|num|number|key|code|ref|name)?"
)


def is_named_entity(name: str, role: str) -> bool:
    return bool(_ENTITY_NAME.fullmatch(spaced(name))) or (role == "id" and is_id_name(name))


def may_be_entity(name: str, assignment: Assignment, levels_seen: int) -> bool:
    role = assignment.role
    if assignment.by_user or role not in ("id", "category", "number"):
        return False
    has_many_levels = role == "category" and levels_seen > MIN_LEVELS
    return role == "id" or has_many_levels or is_named_entity(name, role) or is_id_name(name)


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
        is_fine = count >= MIN_NAMED_LEVELS
    else:
        is_fine = count > (FEW_LEVELS if is_id_name(name) else MIN_LEVELS)
        is_fine &= is_id_name(name) or len(rows) <= MAX_ROWS_EACH * len(levels)
    if not is_fine or len(levels) == len(rows):
        return 0
    auc = companion_auc(groups, labels[rows], None if train is None else train[rows])
    return (
        auc if auc >= (NAMED_ENTITY if named else OTHER_ID if role == "id" else OTHER_COLUMN) else 0
    )


def _thinning(labels: Codes) -> int:
    """Of a large table, one entity or period in this many serves for all."""
    rare = len(labels) - int(np.bincount(labels).max())
    return max(min(len(labels) // SCREENED_ROWS, rare // SCREENED_RARE_ROWS), 1)


def time_leak(times: Floats, labels: Codes, train: Mask | None = None) -> float:
    """As `entity_leak`, for blocks of rows that follow one another. NaN is a missing time."""
    order = np.argsort(times)[: np.count_nonzero(~np.isnan(times))]
    order = order[np.arange(len(order)) // (4 * TIME_BLOCKS[-1]) % _thinning(labels) == 0]
    first_equal = np.maximum.accumulate(np.arange(len(order)) * run_starts(times[order]))
    labels, train = labels[order], None if train is None else train[order]
    best = 0.0
    for size in TIME_BLOCKS:
        blocks = first_equal // size
        if size > max(len(order) // 100, TIME_BLOCKS[0]) or not blocks.any():
            break
        # Across a split, a few rows on either side of each cut are always close.
        if train is None or (np.bincount(blocks, train)[blocks[~train]] > 0).mean() > 0.5:
            best = max(best, companion_auc(blocks, labels, train))
    return best if best >= TIME else 0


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
