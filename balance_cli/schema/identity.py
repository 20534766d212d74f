"""Which rows are identical, by value, within a table or across tables."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from balance_cli.sampling.arrays import Keys, Mask, Rows, first_equal, repeated
from balance_cli.sampling.chance import mix
from balance_cli.settings import Reading
from balance_cli.tables.cells import read_cells
from balance_cli.tables.names import matching_columns
from balance_cli.tables.table import Table

SAMPLE_ROWS = 1000
SAMPLE_COLUMNS = 40
FINGERPRINT_ROWS = 100

Side = tuple[Table, Sequence[str]]  # a table, and its names for the columns to compare


def row_keys(table: Table, columns: Sequence[str]) -> Keys:
    """A hash of each row's values in these columns; 0 for one column that is missing."""
    parts = table.map(partial(_keys, table.source.reading), columns, "Comparing rows")
    return np.concatenate([np.zeros(0, np.uint64), *parts])


def _keys(reading: Reading, part: pa.Table) -> Keys:
    first, *rest = part.columns
    keys = read_cells(first, reading).keys()
    for column in rest:
        keys = mix(keys + np.uint64(1)) + read_cells(column, reading).keys()
    return keys


def row_groups(table: Table, column: str) -> tuple[Rows, int]:
    """For each row, the first with the same value; and how many rows have none, so stand alone."""
    keys = row_keys(table, [column])
    groups, blank = first_equal(keys), np.flatnonzero(keys == 0)
    groups[blank] = blank
    return groups, len(blank)


def first_twins(table: Table, columns: Sequence[str]) -> Rows:
    """For each row, the first row identical to it."""
    return first_equal(_telling_keys([(table, columns)]))


def shared_rows(train: Table, test: Table) -> Mask | None:
    """Which test rows also occur in train; None if the two have no column but the target."""
    names = matching_columns(train, test)
    if len(names) < 2:
        return None
    first = first_equal(_telling_keys([(train, list(names)), (test, list(names.values()))]))
    return first[len(train) :] < len(train)


def _telling_keys(sides: list[Side]) -> Keys:
    """Keys that are equal just for identical rows, over the tables one after another.

    A few varied columns tell nearly all rows apart, so only the rest are read in full.
    """
    probe = _probe(*sides[0], rows=sum(len(table) for table, _ in sides))
    keys = np.concatenate([row_keys(table, [names[c] for c in probe]) for table, names in sides])
    if len(probe) < len(sides[0][1]) and len(suspects := repeated(keys)):
        start = 0
        for table, names in sides:
            own = suspects[(suspects >= start) & (suspects < start + len(table))]
            keys[own] = row_keys(table.subset(own - start), names)
            start += len(table)
    return keys


def _probe(table: Table, columns: Sequence[str], rows: int) -> list[int]:
    """Columns that should leave few rows alike; all of them if the first rows say none will."""
    everything = list(range(len(columns)))
    if rows <= 5 * SAMPLE_ROWS:
        return everything
    head = table.head(columns[:SAMPLE_COLUMNS], SAMPLE_ROWS)
    keys = [read_cells(column, table.source.reading).keys() for column in head.columns]
    # The chance that two rows agree in a column.
    agree = np.array([(np.bincount(first_equal(k)) ** 2).sum() / len(k) ** 2 for k in keys])
    order = np.argsort(agree, kind="stable")
    enough = np.cumprod(agree[order]) * rows < 0.02
    probe = order[: int(enough.argmax()) + 1].tolist()
    alike = len(repeated(_keys(table.source.reading, head.select(probe))))
    return probe if enough.any() and 4 * alike < head.num_rows else everything


def fingerprint(table: Table) -> str:
    """Recognises one table again, even in another format."""
    head = table.head(table.columns[:SAMPLE_COLUMNS], FINGERPRINT_ROWS)
    return xxh3_64_hexdigest(_keys(table.source.reading, head).tobytes(), seed=len(table))


def count_distinct(table: Table, columns: Sequence[str]) -> dict[str, int]:
    """How many different values each column has."""
    parts = table.map(partial(_distinct_keys, table.source.reading), columns, "Counting values")
    joined = map(np.concatenate, zip(*parts, strict=True))
    return {n: len(np.unique(keys[keys != 0])) for n, keys in zip(columns, joined, strict=True)}


def _distinct_keys(reading: Reading, part: pa.Table) -> list[Keys]:
    return [np.unique(read_cells(column, reading).keys()) for column in part.columns]
