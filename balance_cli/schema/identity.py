"""Which rows are identical, by value, within a table or across tables."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest

from balance_cli.sampling.arrays import Keys, Rows, every_row, first_equal, repeated
from balance_cli.sampling.chance import joined, mix
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, is_text, plain, raw_text, whole
from balance_cli.tables.cells import MISSING, one_of, read_cells
from balance_cli.tables.table import Table

SAMPLE_ROWS = 1000
SAMPLE_COLUMNS = 40
FINGERPRINT_ROWS = 100
MAX_ID_BYTES = 256
_BYTE_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)

Side = tuple[Table, Sequence[str]]  # a table, and its names for the columns to compare


def row_keys(table: Table, columns: Sequence[str]) -> Keys:
    """A hash of each row's values in these columns; 0 for one column that is missing."""
    parts = table.map(partial(keys_of, table.source.reading), columns, "Comparing rows")
    return np.concatenate([np.zeros(0, np.uint64), *parts])


def keys_of(reading: Reading, part: pa.Table) -> Keys:
    first, *rest = part.columns
    keys = read_cells(first, reading).keys()
    for column in rest:
        keys = joined(keys, read_cells(column, reading).keys())
    return keys


def quick_keys(reading: Reading, part: pa.Table) -> Keys:
    """For one column, which may be a million different words: short ones go by their spelling."""
    column = plain(whole(part.column(0)))
    if not is_text(column.type):
        return keys_of(reading, part)
    data, offsets = raw_text(column := as_text(column))
    lengths, keys = np.diff(offsets), np.zeros(len(column), np.uint64)
    padded = np.append(data, np.zeros(8, np.uint8))
    words = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))  # 8 bytes from each position
    for start in range(0, min(int(lengths.max(initial=0)), MAX_ID_BYTES), 8):
        left = (lengths - start).clip(0, 8)
        word = words[np.minimum(offsets[:-1] + start, len(data))] & _BYTE_MASKS[left]
        keys = np.where(left > 0, mix(keys + word + np.uint64(1)), keys)
    keys[one_of(pc.ascii_lower(column), [*MISSING, *map(str.lower, reading.na)])] = 0
    return keys


def row_groups(table: Table, column: str) -> tuple[Rows, int]:
    """For each row, the first with the same value; and how many rows have none, so stand alone."""
    keys = row_keys(table, [column])
    return key_groups(keys), int(np.count_nonzero(keys == 0))


def key_groups(keys: Keys) -> Rows:
    """For each row, the first with the same key; itself if that is 0."""
    groups, blank = first_equal(keys), np.flatnonzero(keys == 0)
    groups[blank] = blank
    return groups


def first_twins(
    table: Table, columns: Sequence[str], probed: Keys | None = None, probe: Sequence[str] = ()
) -> Rows:
    """For each row, the first row identical to it. `probed` is its keys in the `probe` columns."""
    if probed is None:
        probed = row_keys(table, probe := probe_columns(table, columns, len(table)))
    return _confirmed(probed, [(table, columns)] if len(probe) < len(columns) else [])


def twins_across(train: Side, test: Side) -> Rows:
    """As `first_twins`, over the train rows and then the test rows."""
    probe = probe_columns(*train, rows=len(train[0]) + len(test[0]))
    theirs = dict(zip(train[1], test[1], strict=True))
    keys = [row_keys(train[0], probe), row_keys(test[0], [theirs[name] for name in probe])]
    return _confirmed(np.concatenate(keys), [train, test] if len(probe) < len(theirs) else [])


def _confirmed(keys: Keys, sides: list[Side]) -> Rows:
    """A few varied columns tell nearly all rows apart, so only the rest are read in full."""
    suspects, start = repeated(keys) if sides else keys[:0], 0
    if sides and not len(suspects):
        return every_row(len(keys))
    for table, names in sides:
        own = suspects[(suspects >= start) & (suspects < start + len(table))]
        keys[own] = row_keys(table.subset(own - start), names)
        start += len(table)
    return first_equal(keys)


def probe_columns(table: Table, columns: Sequence[str], rows: int) -> list[str]:
    """Columns that should leave few rows alike; all of them if the first rows say none will."""
    everything = list(columns)
    if rows <= 5 * SAMPLE_ROWS:
        return everything
    head = table.head(columns[:SAMPLE_COLUMNS], SAMPLE_ROWS)
    keys = [read_cells(column, table.source.reading).keys() for column in head.columns]
    # The chance that two rows agree in a column.
    agree = np.array([(np.bincount(first_equal(k)) ** 2).sum() / len(k) ** 2 for k in keys])
    order = np.argsort(agree, kind="stable")
    enough = np.cumprod(agree[order]) * rows < 0.02
    probe = [columns[place] for place in order[: int(enough.argmax()) + 1]]
    alike = len(repeated(keys_of(table.source.reading, head.select(probe))))
    return probe if enough.any() and 4 * alike < head.num_rows else everything


def fingerprint(table: Table) -> str:
    """Recognises one table again, even in another format."""
    head = table.head(table.columns[:SAMPLE_COLUMNS], FINGERPRINT_ROWS)
    return xxh3_64_hexdigest(keys_of(table.source.reading, head).tobytes(), seed=len(table))


def count_distinct(table: Table, columns: Sequence[str]) -> dict[str, int]:
    """How many different values each column has."""
    parts = table.map(partial(_distinct_keys, table.source.reading), columns, "Counting values")
    joined = map(np.concatenate, zip(*parts, strict=True))
    return {n: len(np.unique(keys[keys != 0])) for n, keys in zip(columns, joined, strict=True)}


def _distinct_keys(reading: Reading, part: pa.Table) -> list[Keys]:
    return [np.unique(read_cells(column, reading).keys()) for column in part.columns]
