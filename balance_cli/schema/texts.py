"""Rows that share a passage, such as a prompt, which a model can learn by heart.

Chats have no one layout. So a cell is taken apart into passages, whether it is nested, JSON or
plain paragraphs, and those that nearly every row has, as with a system prompt, are left out.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.sampling.arrays import (
    Counts,
    Keys,
    Rows,
    every_row,
    first_equal,
    run_starts,
    where,
)
from balance_cli.sampling.chance import joined
from balance_cli.schema.label_sets import is_list
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, from_numpy, is_text, plain, raw_text, to_numpy, whole
from balance_cli.tables.cells import read_cells
from balance_cli.tables.table import Table

MIN_PASSAGE_BYTES = 12
STOCK_ROWS, STOCK_SHARE = 50, 0.05  # a passage in more rows than both will fill new data too


class Passages(NamedTuple):
    keys: Keys  # row after row
    counts: Counts  # that each row has


def passages_in(reading: Reading, part: pa.Table) -> Passages:
    """Of its one column."""
    keys, rows = [np.zeros(0, np.uint64)], [every_row(0)]
    for cells, own in _texts_in(whole(part.column(0)), every_row(part.num_rows)):
        if _has_breaks(cells):
            pieces = pc.split_pattern(pc.replace_substring(cells, "\n\n", '"'), '"')
            cells, own = _flattened(pieces, own)
        is_long = to_numpy(pc.binary_length(cells), np.int32) >= MIN_PASSAGE_BYTES
        if is_long.any():
            cells = cells if is_long.all() else cells.filter(from_numpy(is_long))
            keys.append(read_cells(cells, reading).keys())
            rows.append(own[is_long])
    row = np.concatenate(rows)
    in_order = np.concatenate(keys)[np.argsort(row, kind="stable")]
    return Passages(in_order, np.bincount(row, minlength=part.num_rows))


def _texts_in(cells: pa.Array, rows: Rows) -> Iterator[tuple[pa.Array, Rows]]:
    """At any depth, with the row of each."""
    cells = plain(getattr(cells, "storage", cells))
    if pa.types.is_struct(cells.type):
        for child in cells.flatten():
            yield from _texts_in(child, rows)
    elif is_list(cells.type):
        yield from _texts_in(*_flattened(cells, rows))
    elif is_text(cells.type):
        yield as_text(cells), rows


def _flattened(lists: pa.Array, rows: Rows) -> tuple[pa.Array, Rows]:
    return lists.flatten(), rows.repeat(to_numpy(pc.list_value_length(lists), np.int64))


def _has_breaks(cells: pa.Array) -> bool:
    data = raw_text(cells)[0].tobytes()
    return b'"' in data or b"\n\n" in data


def read_passages(table: Table, column: str) -> list[Passages]:
    return list(table.map(partial(passages_in, table.source.reading), [column], "Comparing rows"))


def has_several_passages(table: Table, column: str) -> bool:
    return any(part.counts.max() > 1 for part in read_passages(table, column))


def holds_text(kind: pa.DataType) -> bool:
    return any(_texts_in(pa.nulls(0, kind), every_row(0)))


def shared_passages(parts: Sequence[Passages]) -> list[Keys]:
    """For each row, the first passage that others have too, or 0; and likewise the rarest."""
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    rows, first = every_row(len(counts)).repeat(counts), first_equal(keys)
    shared = where(np.bincount(first)[first] > 1)
    in_row = first_equal(joined(keys[shared], rows[shared].astype(np.uint64)))
    shared = shared[in_row == every_row(len(shared))]  # once, however often a row has it
    uses = np.bincount(first[shared], minlength=len(keys))[first]
    shared = shared[
        (uses[shared] > 1) & (uses[shared] <= max(STOCK_ROWS, STOCK_SHARE * len(counts)))
    ]
    found = np.zeros((2, len(counts)), np.uint64)
    by_rarity = shared[np.lexsort((uses[shared], rows[shared]))]
    for own, order in zip(found, (shared, by_rarity), strict=True):
        leading = order[run_starts(rows[order])]
        own[rows[leading]] = keys[leading]
    return list(found[: 1 if (found[0] == found[1]).all() else 2])
