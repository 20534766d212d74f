"""The caller's tables as inputs, and products as tables of the same kind.

A table that we return keeps its record for as long as it lives, as a file keeps its own beside it.
"""

import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from balance_cli.operations.inputs import Input, with_recorded
from balance_cli.operations.products import Product
from balance_cli.output.apply import new_rows
from balance_cli.output.new_rows import Output
from balance_cli.sampling.synthesis import likenesses
from balance_cli.schema.identity import FINGERPRINT_ROWS, row_keys
from balance_cli.schema.records import Record
from balance_cli.settings import Common, Reading, part_of
from balance_cli.tables.frames import as_table, kind_of

_records: dict[int, Record] = {}  # by the table's identity


def as_input(name: str, frame: Any, asked: Common) -> Input:
    reading = part_of(asked, Reading)
    if record := _records.get(id(frame)):
        reading = with_recorded(reading, record, intact=True)
    return Input(name, as_table(name, frame, reading), record, cache(lambda: [_recognised(frame)]))


def _recognised(frame: Any) -> str:
    """Stands in for a file's hash, at a cost that does not grow with the rows."""
    rows = np.linspace(0, len(frame) - 1, min(len(frame), FINGERPRINT_ROWS)).astype(int)
    sample = as_table("", kind_of(frame).take(frame, rows), Reading())
    return f"{len(frame)}:{row_keys(sample, sample.columns).sum()}"


def as_frame(product: Product, source: Any) -> Any:
    (frame,) = planned_rows(product.output, source)
    output, kind = product.output, kind_of(source)
    for column in output.appended:
        codes = column.codes if output.order is None else column.codes[output.order]
        frame = kind.with_column(frame, column.name, column._replace(codes=codes).cells())
    reading = product.output.table.source.reading
    _records[id(frame)] = replace(product.record, hash=_recognised(frame), reading=reading)
    weakref.finalize(frame, _records.pop, id(frame))
    return frame


def planned_rows(output: Output, *sources: Any) -> Iterator[Any]:
    """The output in as many frames as hold the columns of its table, side by side.

    A new row starts as its nearer parent, and then gets its own numbers and voted levels.
    """
    table, made = output.table, {}
    rows = table.in_source(likenesses(output.plan))
    if output.made_columns:
        cells = pa.concat_tables(new_rows(output, lambda place, start, rows: rows))
        made = {name: cells.column(name) for name in output.made_columns}
    names = table.columns
    for source in sources:
        kind, own, names = kind_of(source), names[: source.shape[1]], names[source.shape[1] :]
        frame = kind.take(source, rows)
        if endings := {place: made[name] for place, name in enumerate(own) if name in made}:
            frame = kind.ending_in(frame, endings)
        yield frame if output.order is None else kind.take(frame, output.order)
