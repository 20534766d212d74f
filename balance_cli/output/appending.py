"""Columns added at the end of each row, which leave its other cells as they were."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.output.jsonl import JsonForm, as_json
from balance_cli.output.sinks import Form
from balance_cli.output.text import TextForm
from balance_cli.sampling.arrays import Codes
from balance_cli.tables.arrow import (
    SPARK_SCHEMA,
    as_text,
    from_numpy,
    over_bytes,
    raw_text,
    text,
    texts,
    whole,
)

Append = Callable[[int, pa.Table], pa.Table]  # takes the place of the first row, and the rows


class Appended(NamedTuple):
    name: str
    values: pa.Array  # the distinct ones
    codes: Codes  # for each output row, before any shuffle

    def cells(self, start: int = 0, count: int | None = None) -> pa.Array:
        return self.values.take(from_numpy(self.codes[start:][:count]))


def widened(form: Form, columns: Sequence[Appended]) -> Form:
    """The same form, with these columns in its header or schema."""
    if not columns or isinstance(form, JsonForm):
        return form
    if isinstance(form, TextForm):
        if not form.header.removeprefix("\ufeff".encode()):
            return form
        header = texts([form.header.decode()])
        ends_in_sep = form.header.rstrip(b'\r\n" ').endswith(form.dialect.sep.encode())
        names = [form.quoted(texts([column.name])) for column in columns]
        line = _with_cells(header, names, form.dialect.sep, form.trailing_sep and ends_in_sep)
        return replace(form, header=line[0].as_py().encode())
    # Spark would trust its own copy of the schema, and so not see the new columns.
    metadata = {k: v for k, v in (form.schema.metadata or {}).items() if k != SPARK_SCHEMA}
    fields = [*form.schema, *(pa.field(column.name, column.values.type) for column in columns)]
    return replace(form, schema=pa.schema(fields, metadata or None))


def appender(form: Form, columns: Sequence[Appended]) -> Append:
    if isinstance(form, JsonForm):
        return partial(_to_objects, [c._replace(values=as_json(c.values)) for c in columns])
    if not isinstance(form, TextForm):
        return partial(_to_table, widened(form, columns), columns)
    return partial(_to_lines, form, [c._replace(values=_spelled(form, c.values)) for c in columns])


def _spelled(form: TextForm, values: pa.Array) -> pa.Array:
    is_number = pa.types.is_floating(values.type)
    return form.quoted(
        pc.replace_substring(as_text(values), ".", form.decimal) if is_number else values
    )


def _to_table(form: Form, columns: Sequence[Appended], start: int, rows: pa.Table) -> pa.Table:
    added = [column.cells(start, rows.num_rows) for column in columns]
    return form.assemble(rows.columns + added) if added else rows


def _to_lines(form: TextForm, columns: Sequence[Appended], start: int, rows: pa.Table) -> pa.Table:
    if not columns:
        return rows
    added = [column.cells(start, rows.num_rows) for column in columns]
    lines = _with_cells(whole(rows.column(0)), added, form.dialect.sep, form.trailing_sep)
    return pa.Table.from_arrays([lines], ["line"])


def _with_cells(lines: pa.Array, cells: list[pa.Array], sep: str, trailing_sep: bool) -> pa.Array:
    """Each line keeps its own line end, and any separator just before that."""
    data, offsets = raw_text(lines)
    ends = offsets[1:] - 1
    ends -= (data[ends] == ord("\n")) & (data[ends - 1] == ord("\r"))
    if trailing_sep:
        seps = np.flatnonzero(data == ord(sep)).astype(ends.dtype)
        ends = seps[np.searchsorted(seps, ends) - 1]
    own, endings = _cut_at(lines, ends)
    last = pc.binary_join_element_wise(cells[-1], endings, text(""))
    return pc.binary_join_element_wise(own, *cells[:-1], last, text(sep))


def _to_objects(columns: Sequence[Appended], start: int, rows: pa.Table) -> pa.Table:
    if not columns:
        return rows
    data, offsets = raw_text(lines := whole(rows.column(0)))
    braces = np.flatnonzero(data == ord("}")).astype(offsets.dtype)
    own, endings = _cut_at(lines, braces[np.searchsorted(braces, offsets[1:]) - 1])
    added = [
        piece
        for c in columns
        for piece in (
            text(f",{json.dumps(c.name, ensure_ascii=False)}:"),
            c.cells(start, len(lines)),
        )
    ]
    lines = pc.binary_join_element_wise(own, *added, endings, text(""))
    if np.diff(raw_text(own)[1]).min() < len('{"":0'):
        lines = pc.replace_substring_regex(lines, r"^(\s*\{\s*),", r"\1")  # an empty object
    return pa.Table.from_arrays([lines], ["line"])


def _cut_at(lines: pa.Array, places: Codes) -> list[pa.Array]:
    """Each line in two, at a place that counts from the start of the first."""
    data, offsets = raw_text(lines)
    halves = over_bytes(data, np.append(np.stack([offsets[:-1], places], 1), offsets[-1]))
    return [halves.take(from_numpy(np.arange(half, len(halves), 2))) for half in (0, 1)]
