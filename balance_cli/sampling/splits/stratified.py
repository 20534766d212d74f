"""Parts with the same class shares as the whole."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Rows, rows_by_class
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.quotas import part_quotas
from balance_cli.sampling.splits.levelling import Loads, dealt, levelled
from balance_cli.sampling.splits.units import pick_units

CLOSE_ENOUGH = 0.001  # of a class


def stratified_parts(
    labels: Codes, shares: Sequence[Fraction], units: Rows | None, chance: Chance
) -> Codes:
    """Each row's part. Rows of one unit, named by its first row, stay together."""
    quotas = part_quotas(np.bincount(labels), shares)
    parts = _part_by_part(labels, quotas, units, chance)
    if units is None:
        return parts
    held = np.bincount(parts * np.int64(quotas.shape[1]) + labels, minlength=quotas.size)
    missed = np.abs(held.reshape(quotas.shape) - quotas)
    if (missed <= CLOSE_ENOUGH * quotas.sum(0)).all():
        return parts
    leaders, unit = np.unique(units, return_inverse=True)
    loads, start = Loads.of(unit, labels, np.array(shares, float)), parts[leaders]
    better = levelled(loads, start, chance)
    is_folds = len(set(shares)) == 1 and len(shares) > 2
    if not is_folds:
        # A held-out set is redrawn only for a real gain, and never at the price of a class.
        absent = [np.count_nonzero(loads.held(one) == 0) for one in (start, better)]
        is_fair = loads.fault(start) <= loads.fault(dealt(loads, chance))
        if absent[1] > absent[0] or (is_fair and absent[1] == absent[0]):
            return parts
    return better[unit]


def _part_by_part(labels: Codes, quotas: Counts, units: Rows | None, chance: Chance) -> Codes:
    parts = np.zeros(len(labels), np.int16)
    free = rows_by_class(labels, quotas.shape[1])
    for part in range(1, len(quotas)):
        draw = chance.about("part", part)
        if units is None:
            for rows, quota in zip(free, quotas[part].tolist(), strict=True):
                parts[draw.pick(rows, quota)] = part
        else:
            parts[pick_units(free, units, _adjusted(quotas, part, free), draw)[units]] = part
        if part < len(quotas) - 1:
            free = [rows[parts[rows] == 0] for rows in free]
    return parts


def _adjusted(quotas: Counts, part: int, free: list[Rows]) -> Counts:
    """The part's quota, scaled so that the parts still to fill share earlier misses."""
    planned = quotas[0] + quotas[part:].sum(0)
    left = np.array([len(rows) for rows in free])
    return np.rint(quotas[part] * left / np.maximum(planned, 1)).astype(np.int64)
