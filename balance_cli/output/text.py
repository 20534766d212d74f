"""Rows on their way to CSV. From CSV with the same separator, they are the source's own bytes."""

import json
import math
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.errors import InputError
from balance_cli.sampling.arrays import Counts, Floats
from balance_cli.schema.encoding import ticks_per_unit
from balance_cli.schema.roles import Column
from balance_cli.tables.arrow import (
    as_text,
    extension_name,
    from_numpy,
    over_bytes,
    raw_text,
    text,
    texts,
    to_numpy,
    whole,
)
from balance_cli.tables.csv.source import CsvPiece
from balance_cli.tables.csv.tokens import Dialect
from balance_cli.tables.storage import suffixes
from balance_cli.tables.table import Selection, Source

_NUMBER_CELL = re.compile(r"""(\s*"?\s*)[-+]?[\d.,' ]*?(?:([.,])(\d+))?(\s*"?\s*)""")


class NumberStyle(NamedTuple):
    """How a column writes its numbers."""

    before: str = ""
    after: str = ""
    decimals: int = 0  # shown even where they are zeros


def spelling_of(column: Column) -> Hashable:
    """All that `spell_numbers` asks of a column."""
    profile = column.profile
    digits = int(math.log10(max(-profile.low, profile.high, 1)))
    return profile.precision, profile.single_precision, ticks_per_unit(column), digits


def spell_numbers(column: Column, ticks: Floats, least_decimals: int = 0) -> pa.Array:
    profile = column.profile
    shown = max(profile.precision or 0, least_decimals)
    if profile.precision is None or max(-profile.low, profile.high, 1) * 10**shown >= 1e17:
        values = ticks / ticks_per_unit(column) + 0.0
        return as_text(from_numpy(values.astype("f4" if profile.single_precision else "f8")))
    scaled = ticks.astype(np.int64)
    if shown > profile.precision:
        scaled *= 10 ** (shown - profile.precision)
    return _with_point(scaled, shown) if shown else as_text(from_numpy(scaled))


def _with_point(scaled: Counts, decimals: int) -> pa.Array:
    """Fixed-point text at the speed of whole numbers: print a spare digit, then make it the point.

    A whole part of 0 would not be printed, so it is printed as 1 and then lowered.
    """
    size = np.abs(scaled)
    whole_part = size // 10**decimals
    size += (np.maximum(whole_part, 1) * 10 - whole_part) * 10**decimals
    digits, offsets = raw_text(as_text(from_numpy(np.where(scaled < 0, -size, size))))
    digits, point = digits.copy(), offsets[1:] - np.int64(decimals + 1)
    digits[point] = ord(".")
    digits[point - 1] -= whole_part == 0
    return over_bytes(digits, offsets)


def with_unit(field: pa.Field, column: pa.Array) -> pa.Array:
    """Periods and durations as pandas spells them, where Arrow would give a bare count."""
    if extension_name(field) != "pandas.period" and not pa.types.is_duration(field.type):
        return column
    import pandas as pd

    if pa.types.is_duration(field.type):
        values = column.to_pandas()
    else:
        stored = (
            field.type.__arrow_ext_serialize__()
            if hasattr(column, "storage")
            else field.metadata[b"ARROW:extension:metadata"]
        )
        ordinals = to_numpy(getattr(column, "storage", column), np.int64, pd.NaT.value)
        values = pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(stored)["freq"])
    return texts("" if value is pd.NaT else str(value) for value in values)


@dataclass(frozen=True)
class TextForm:
    columns: list[str]
    dialect: Dialect
    header: bytes
    verbatim: bool
    decimal: str
    encoding: str | None
    trailing_sep: bool = False

    @staticmethod
    def plain(columns: list[str], suffix: str) -> "TextForm":
        dialect = Dialect("\t" if suffix == ".tsv" else ",")
        return TextForm(columns, dialect, b"", False, ".", None)._with_header()

    @staticmethod
    def of(source: Source, suffix: str) -> "TextForm":
        columns = list(source.schema.names)
        layout, reading = source.layout, source.reading
        if not layout:
            return TextForm.plain(columns, suffix)
        decimal = reading.decimal or "."
        form = TextForm(columns, layout.dialect, layout.header, True, decimal, reading.encoding)
        from_tsv = suffixes(source.name).format.lower() == ".tsv"
        sep = "\t" if suffix == ".tsv" else "," if suffix == ".csv" and from_tsv else None
        if sep in (None, layout.dialect.sep):
            return replace(form, trailing_sep=layout.width > len(columns))
        form = replace(form, dialect=Dialect(sep, newline=layout.dialect.newline), verbatim=False)
        return replace(form, header=b"") if reading.no_header else form._with_header()

    def _with_header(self) -> "TextForm":
        line = self.assemble([self.quoted(texts([name])) for name in self.columns])
        return replace(self, header=line.column(0)[0].as_py().encode())

    def rows(self, part: Selection) -> pa.Table:
        if self.verbatim and isinstance(part.piece, CsvPiece):
            return pa.Table.from_arrays([part.piece.lines(part.rows)], ["line"])
        cells = self.cells(part, range(len(self.columns)))
        return self.assemble([whole(column) for column in cells.columns])

    def cells(self, part: Selection, columns: Sequence[int]) -> pa.Table:
        if self.verbatim and isinstance(part.piece, CsvPiece):
            cells = part.piece.grid(part.rows).raw(columns)
        else:
            values = part.read([self.columns[index] for index in columns])
            pairs = zip(values.schema, values.columns, strict=True)
            cells = [self.quoted(with_unit(field, whole(column))) for field, column in pairs]
        return pa.Table.from_arrays(cells, list(map(str, columns)))

    def quoted(self, column: pa.Array) -> pa.Array:
        cells = as_text(column)
        cells = pc.coalesce(cells, text("")) if cells.null_count else cells
        data = raw_text(cells)[0].tobytes()
        if pa.types.is_temporal(column.type) and b"<value out of range" in data:
            raise InputError(
                "a date or time, such as DuckDB's infinity, is too far off to write as text.",
                "Write Parquet, or replace such values first.",
            )
        special = [mark for mark in (self.dialect.sep, '"', "\n", "\r") if mark.encode() in data]
        if not special:
            return cells
        needed = pc.match_substring_regex(cells, "|".join(f"\\x{ord(m):02x}" for m in special))
        escaped = pc.replace_substring(cells, '"', '""')
        wrapped = pc.binary_join_element_wise(text('"'), escaped, text('"'), text(""))
        return pc.if_else(needed, wrapped, cells)

    def style(self, examples: list[str]) -> NumberStyle:
        """The padding, quotes and fixed decimals that a column's own cells have."""
        cells = [cell for cell in examples if any(map(str.isdigit, cell))]
        found = [match for cell in cells if (match := _NUMBER_CELL.fullmatch(cell))]
        if not found:
            return NumberStyle()
        before, after = min(((m[1], m[4]) for m in found), key=lambda ends: len("".join(ends)))
        shown = {len(m[3]) if m[2] == self.decimal else 0 for m in found}
        return NumberStyle(before, after, shown.pop() if len(shown) == 1 else 0)

    def spelling(self, column: Column) -> Hashable:
        """Equal for columns whose `numbers` may be made together."""
        return spelling_of(column)

    def numbers(self, column: Column, ticks: Floats, style: NumberStyle) -> pa.Array:
        cells = spell_numbers(column, ticks, style.decimals)
        if self.decimal != ".":
            cells = pc.replace_substring(cells, ".", self.decimal)
        needs_quotes = self.decimal == self.dialect.sep and '"' not in style.before
        quote = self.dialect.quote if needs_quotes else ""
        if style.before or style.after or quote:
            before, after = text(style.before + quote), text(quote + style.after)
            cells = pc.binary_join_element_wise(before, cells, after, text(""))
        return cells

    def assemble(self, cells: list[pa.Array]) -> pa.Table:
        end = (self.dialect.sep if self.trailing_sep else "") + self.dialect.newline
        if end == "\n" and len(cells) > 2:
            with suppress(pa.ArrowInvalid):  # some cell has quotes
                return pa.Table.from_arrays([_unquoted_lines(cells, self.dialect.sep)], ["line"])
        last = pc.binary_join_element_wise(cells[-1], text(end), text(""))
        lines = pc.binary_join_element_wise(*cells[:-1], last, text(self.dialect.sep))
        return pa.Table.from_arrays([lines], ["line"])


def _unquoted_lines(cells: list[pa.Array], sep: str) -> pa.Array:
    """Arrow's writer joins cells several times faster than its kernel does."""
    from pyarrow import csv

    offsets = np.arange(len(cells[0]) + 1, dtype=np.int32) * len(cells)
    for column in cells:
        offsets += raw_text(column)[1]
    data = pa.allocate_buffer(int(offsets[-1]))
    options = csv.WriteOptions(include_header=False, delimiter=sep, quoting_style="none")
    csv.write_csv(
        pa.Table.from_arrays(cells, [""] * len(cells)), pa.FixedSizeBufferWriter(data), options
    )
    return over_bytes(data, offsets)
