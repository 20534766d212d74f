"""Columns that all but settle the label by themselves, as a chargeback amount settles fraud."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from balance_cli.sampling.arrays import Codes, Keys, Mask, every_row, first_equal, where
from balance_cli.sampling.chance import Chance, joined
from balance_cli.sampling.quotas import common_classes
from balance_cli.schema.assigning import FEATURE_ROLES, Assignment
from balance_cli.settings import Reading
from balance_cli.tables.cells import read_cells
from balance_cli.tables.table import Table

SAMPLE_CELLS = 600_000
MIN_SAMPLE_ROWS, MIN_SAMPLE_RARE = 2000, 200
SETTLING_KAPPA = 0.85
PURE = 0.98
MIN_COVERED = 0.1  # of the rare rows
LUCK = 1e-6


def find_giveaways(
    table: Table, roles: Mapping[str, Assignment], labels: Codes, entity: str | None = None
) -> dict[str, str]:
    """Each such column, and what it gives away. Twins, and rows of one entity, count once."""
    names = [
        name for name, (role, _) in roles.items() if role not in ("ignored", "constant", "other")
    ]
    counts = np.bincount(labels)
    rare = ~common_classes(counts)[labels]
    if not names or np.count_nonzero(counts) < 2:
        return {}
    size = max(
        SAMPLE_CELLS // len(names), MIN_SAMPLE_ROWS, MIN_SAMPLE_RARE * len(rare) // rare.sum()
    )
    rows = Chance(0).pick(every_row(len(labels)), size)
    read = list(dict.fromkeys([*names, entity] if entity else names))
    jobs = [(partial(_keys_and_order, table.source.reading, roles[n].role), [n]) for n in read]
    parts = table.subset(rows).map_each(jobs, "Looking for giveaways")
    keys = {n: np.concatenate([key for key, _ in own]) for n, own in zip(read, parts, strict=True)}
    # In random order, so that sorting by a column leaves its ties in no order of the file's.
    alone = Chance(0).shuffled(_independent(keys, roles, entity))
    labels, rare = labels[rows][alone], rare[rows][alone]
    found = {}
    for name, own in zip(names, parts, strict=False):
        role, order = roles[name].role, np.concatenate([order for _, order in own])[alone]
        levels = keys[name][alone] if role in ("category", "flag") else _states(keys[name][alone])
        if role in FEATURE_ROLES and _settles(labels[np.argsort(order, kind="stable")]):
            found[name] = "all but settles the label by itself"
        elif share := _rare_share_marked(levels, rare):
            found[name] = f"has values that only rare rows have, in {share:.0%} of them"
    return found


def _keys_and_order(reading: Reading, role: str, part: pa.Table) -> tuple[Keys, Keys]:
    cells = read_cells(part.column(0), reading)
    keys = cells.keys()
    return keys, cells.numbers if role == "number" else keys


def _independent(
    keys: Mapping[str, Keys], roles: Mapping[str, Assignment], entity: str | None
) -> Codes:
    point = np.zeros(len(next(iter(keys.values()))), np.uint64)
    for name in [entity] if entity else [n for n in keys if roles[n].role in FEATURE_ROLES]:
        point = joined(point, keys[name])
    first = where(first_equal(point) == every_row(len(point)))
    return first if len(first) > 50 else every_row(len(point))  # so few are levels, not copies


def _settles(ordered: Codes) -> bool:
    """Whether each row's label is that of the next along the column, by Cohen's kappa."""
    counts = np.bincount(ordered)
    changes_by_luck = len(ordered) - (counts**2).sum() / len(ordered)
    changes = np.count_nonzero(ordered[1:] != ordered[:-1]) - (np.count_nonzero(counts) - 1)
    return bool(changes_by_luck > 15 and changes < (1 - SETTLING_KAPPA) * changes_by_luck)


def _states(keys: Keys) -> Codes:
    """Whether each value is missing, the column's commonest, or any other."""
    levels, counts = np.unique(keys, return_counts=True)
    return np.where(keys == 0, 0, np.where(keys == levels[counts.argmax()], 1, 2))


def _rare_share_marked(levels: Keys, rare: Mask) -> float:
    """The share of rare rows in levels that hold hardly any other row; 0 if it is small."""
    if rare.all() or not rare.any():
        return 0
    _, level = np.unique(levels, return_inverse=True)
    rows, hits = np.bincount(level), np.bincount(level, rare)
    marks = (hits >= PURE * rows) & (hits * np.log(rare.mean()) < np.log(LUCK))
    share = float(hits[marks].sum() / rare.sum())
    return share if share >= MIN_COVERED else 0
