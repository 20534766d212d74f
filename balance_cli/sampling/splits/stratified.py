"""Parts with the same class shares as the whole."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Rows, rows_by_class
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.quotas import part_quotas
from balance_cli.sampling.splits.units import pick_units


def stratified_parts(
    labels: Codes, shares: Sequence[Fraction], units: Rows | None, chance: Chance
) -> Codes:
    """Each row's part. Rows of one unit (a group, or identical rows) stay together."""
    counts = np.bincount(labels)
    quotas = part_quotas(counts, shares)
    parts = np.zeros(len(labels), np.int16)
    free = rows_by_class(labels, len(counts))
    for part in range(1, len(shares)):
        draw = chance.about("part", part)
        if units is None:
            for rows, quota in zip(free, quotas[part].tolist(), strict=True):
                parts[draw.pick(rows, quota)] = part
        else:
            parts[pick_units(free, units, _adjusted(quotas, part, free), draw)[units]] = part
        if part < len(shares) - 1:
            free = [rows[parts[rows] == 0] for rows in free]
    return parts


def _adjusted(quotas: Counts, part: int, free: list[Rows]) -> Counts:
    """The part's quota, scaled so that the parts still to fill share earlier misses."""
    planned = quotas[0] + quotas[part:].sum(0)
    left = np.array([len(rows) for rows in free])
    return np.rint(quotas[part] * left / np.maximum(planned, 1)).astype(np.int64)
