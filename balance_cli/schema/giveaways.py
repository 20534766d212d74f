"""Columns that all but settle the label by themselves, as a chargeback amount settles fraud."""

from collections.abc import Mapping

import numpy as np

from balance_cli.sampling.arrays import Codes, Keys, Mask, every_row, first_equal, where
from balance_cli.sampling.chance import Chance, mix
from balance_cli.sampling.quotas import common_classes
from balance_cli.schema.roles import FEATURE_ROLES, Assignment
from balance_cli.tables.cells import Cells, read_cells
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
    read = [*names, entity] if entity and entity not in names else names
    sample = table.subset(rows).head(read, len(rows))
    cells = {name: read_cells(sample.column(name), table.source.reading) for name in read}
    # In random order, so that sorting by a column leaves its ties in no order of the file's.
    alone = Chance(0).shuffled(_independent(cells, roles, entity))
    labels, rare = labels[rows][alone], rare[rows][alone]
    found = {}
    for name in names:
        role, keys = roles[name].role, cells[name].keys()[alone]
        order = cells[name].numbers[alone] if role == "number" else keys
        if role in FEATURE_ROLES and _settles(labels[np.argsort(order, kind="stable")]):
            found[name] = "all but settles the label by itself"
        elif share := _rare_share_marked(
            keys if role in ("category", "flag") else _states(keys), rare
        ):
            found[name] = f"has values that only rare rows have, in {share:.0%} of them"
    return found


def _independent(
    cells: Mapping[str, Cells], roles: Mapping[str, Assignment], entity: str | None
) -> Codes:
    keys = np.zeros(len(next(iter(cells.values())).numbers), np.uint64)
    features = [name for name in cells if roles[name].role in FEATURE_ROLES]
    for name in [entity] if entity else features:
        keys = mix(keys + np.uint64(1)) + cells[name].keys()
    first = where(first_equal(keys) == every_row(len(keys)))
    return first if len(first) > 50 else every_row(len(keys))  # so few are levels, not copies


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
