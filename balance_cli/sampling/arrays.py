"""Names for the arrays that this package passes around, and small operations on them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[Any]  # row positions
Codes: TypeAlias = NDArray[Any]  # a small whole number per row: its class, level or part
Counts: TypeAlias = NDArray[Any]  # rows per class
Floats: TypeAlias = NDArray[Any]
Keys: TypeAlias = NDArray[Any]  # 64-bit hashes
Mask: TypeAlias = NDArray[Any]

ROW = np.int32  # halves the memory per row, and sets the limit below
MAX_ROWS = 2_000_000_000


def every_row(count: int) -> Rows:
    return np.arange(count, dtype=ROW)


def where(mask: Mask) -> Rows:
    return np.flatnonzero(mask).astype(ROW)


def rows_by_class(labels: Codes, classes: int) -> list[Rows]:
    order = np.argsort(labels, kind="stable").astype(ROW)
    return np.split(order, np.cumsum(np.bincount(labels, minlength=classes))[:-1])


def union(count: int, *row_sets: Rows) -> Rows:
    """The rows in any of the sets, ascending, in a table of `count` rows."""
    present = np.zeros(count, bool)
    for rows in row_sets:
        present[rows] = True
    return where(present)


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run_starts(ordered: NDArray[Any]) -> Mask:
    """Whether each value differs from the one before."""
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def rank_in_run(ordered: NDArray[Any]) -> Rows:
    """0, 1, 2... along each run of equal values."""
    position = np.arange(len(ordered))
    return position - np.maximum.accumulate(position * run_starts(ordered))


def among(keys: Keys, others: Keys) -> Mask:
    """`np.isin`, several times faster for hashes."""
    found, size = np.zeros(len(keys), bool), 1 << min(16 * len(others), 4_000_000).bit_length()
    is_taken = np.zeros(size, bool)  # by the last bits, which rule most keys out
    is_taken[_last_bits(others, size)] = True
    rows = np.flatnonzero(is_taken.take(_last_bits(keys, size)))
    others, rows = np.sort(others), rows[np.argsort(keys[rows])]
    found[rows] = others.take(np.searchsorted(others, keys[rows]), mode="clip") == keys[rows]
    return found


def _last_bits(keys: Keys, size: int) -> Rows:
    return keys.astype(np.int64) & (size - 1)


def repeated(keys: Keys) -> Rows:
    """The rows whose key occurs more than once."""
    ordered = np.sort(keys)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    return where(among(keys, repeats)) if len(repeats) else every_row(0)


def first_equal(keys: Keys) -> Rows:
    """For each row, the first row with the same key."""
    first = every_row(len(keys))
    rows = repeated(keys)
    _, earliest, group = np.unique(keys[rows], return_index=True, return_inverse=True)
    first[rows] = rows[earliest][group]
    return first
