"""Choose whole units (groups, or clumps of identical rows) to meet a quota per class.

A unit is named by its first row, so the choice does not depend on how groups are spelled.
"""

from fractions import Fraction

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Mask, Rows, every_row, first_equal, union
from balance_cli.sampling.chance import Chance

MAX_SWAPS = 100
SWAP_CELLS = 1_000_000  # units in x units out x classes weighed at each swap
CLASS_ON_ONE_SIDE = 1e6  # costs more than any error in the shares


def pick_units(by_class: list[Rows], units: Rows, quota: Counts, chance: Chance) -> Mask:
    """Whether each unit is chosen. The rarest class picks first, as it has the least choice."""
    chosen, decided = np.zeros((2, len(units)), bool)
    for label in np.argsort([len(rows) for rows in by_class], kind="stable"):
        members, sizes = np.unique(units[by_class[label]], return_counts=True)
        room = quota[label] - sizes[chosen[members]].sum()
        undecided = np.flatnonzero(~decided[members])
        order = undecided[np.argsort(chance.keys(members[undecided]))]
        chosen[_first_that_fit(members[order], sizes[order], room)] = True
        decided[members] = True
    _swap_closer(chosen, by_class, units, quota, chance)
    return chosen


def _first_that_fit(members: Rows, sizes: Counts, room: int) -> Rows:
    taken = [members[:0]]
    while (fits := sizes <= room).any():
        members, sizes = members[fits], sizes[fits]
        count = np.searchsorted(np.cumsum(sizes), room, side="right")
        taken.append(members[:count])
        room -= sizes[:count].sum()
        members, sizes = members[count:], sizes[count:]
    return np.concatenate(taken)


def _swap_closer(
    chosen: Mask, by_class: list[Rows], units: Rows, quota: Counts, chance: Chance
) -> None:
    """Move one unit, or swap two, for as long as that brings the class shares closer."""
    held = np.array([chosen[units[rows]].sum() for rows in by_class])
    if (held == quota).all():
        return
    total = np.array([len(rows) for rows in by_class])

    def cost(counts: Counts) -> Counts:
        missing = (quota > 0) & (counts == 0)
        all_gone = (total > 0) & (counts == total)
        error = ((counts - quota) / np.maximum(total, 1)) ** 2
        return (error + CLASS_ON_ONE_SIDE * (missing + 2 * all_gone)).sum(-1)

    candidates = _varied_units(by_class, units, chosen, held != quota, chance)
    if len(candidates) ** 2 * len(quota) > 32 * SWAP_CELLS:
        return  # with so many classes, levelling does this in less memory
    sizes = np.stack([_sizes(candidates, units[rows]) for rows in by_class], 1)
    nothing = np.zeros((1, len(quota)), np.int64)
    for _ in range(MAX_SWAPS):
        inside = chosen[candidates]
        leaving, joining = (np.vstack([nothing, sizes[side]]) for side in (inside, ~inside))
        after = held - leaving[:, None] + joining[None]
        out, into = np.unravel_index(cost(after).argmin(), after.shape[:2])
        if not (out or into):
            return
        held = after[out, into]
        chosen[candidates[inside][out - 1 : out]] = False
        chosen[candidates[~inside][into - 1 : into]] = True


def _varied_units(
    by_class: list[Rows], units: Rows, chosen: Mask, off_quota: Mask, chance: Chance
) -> Rows:
    """A bounded sample of units from both sides of each class that missed its quota."""
    per_side = int((SWAP_CELLS / len(by_class)) ** 0.5 / off_quota.sum()) + 1
    samples = []
    for label in np.flatnonzero(off_quota):
        members = np.unique(units[by_class[label]])
        samples += [chance.pick(members[chosen[members] == side], per_side) for side in (0, 1)]
    return union(len(units), *samples)


def _sizes(candidates: Rows, unit_of_row: Rows) -> Counts:
    present = unit_of_row[np.isin(unit_of_row, candidates)]
    return np.bincount(np.searchsorted(candidates, present), minlength=len(candidates))


def linked(units: Rows, links: Rows) -> Rows:
    """The units that remain when those that a link spans are merged."""
    from scipy.sparse import coo_array, csgraph

    rows = np.tile(every_row(len(units)), 2)
    edges = (np.ones(len(rows), bool), (rows, np.concatenate([units, links])))
    graph = coo_array(edges, shape=(len(units), len(units)))
    return first_equal(csgraph.connected_components(graph, directed=False)[1])


def confined_classes(labels: Codes, units: Rows) -> Mask:
    """Classes of several rows that all lie in one unit."""
    counts = np.bincount(labels)
    some_unit = np.zeros(len(counts), units.dtype)
    some_unit[labels] = units
    elsewhere = np.bincount(labels[units != some_unit[labels]], minlength=len(counts))
    return (elsewhere == 0) & (counts > 1)


def without_natural_repeats(first_twin: Rows, labels: Codes, held_share: Fraction) -> Rows:
    """Units of identical rows, less the repeats that are plainly how the data is.

    Those are a clump too large for its class's held-out share, and every clump of a table
    where even the class with the most distinct rows is mostly repeats.
    """
    single = every_row(len(labels))
    counts = np.bincount(labels)
    distinct = np.bincount(labels[first_twin == single], minlength=len(counts))
    if (2 * distinct < counts)[distinct == distinct.max()].all():
        return single
    largest = np.array([int(count * held_share) for count in counts.tolist()], np.int32)
    clump = np.bincount(first_twin).astype(np.int32)[first_twin]
    return np.where(clump > largest[labels], single, first_twin)
