"""Rows on their way to Parquet. From Parquet they keep their schema; from CSV they get one."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from balance_cli.output.text import NumberStyle, spell_numbers, spelling_of
from balance_cli.runtime.remarks import quoted, warn
from balance_cli.sampling.arrays import Floats
from balance_cli.schema.encoding import ticks_per_unit
from balance_cli.schema.profile import Profile, profiles
from balance_cli.schema.roles import Column, sample_of
from balance_cli.settings import Reading
from balance_cli.tables.arrow import from_numpy, over_bytes, raw_text, whole
from balance_cli.tables.cells import MAX_EXACT, Cells, matches, read_cells
from balance_cli.tables.table import Selection, Table

NUMBERS = (pa.int64(), pa.float64())
VAST = 1e13  # from here a double may not hold cents


class WrongGuessError(Exception):
    """A later cell does not fit the type that the first rows suggested."""


@dataclass(frozen=True)
class TypedForm:
    schema: pa.Schema
    csv_reading: Reading | None = None
    options: dict[str, Any] = field(default_factory=dict)  # for Parquet's writer
    guessed: Collection[str] = ()  # columns whose type comes from the first rows
    codes: Collection[str] = ()

    @staticmethod
    def of(
        table: Table,
        target: str | None,
        codes: Collection[str],
        columns: Sequence[str] = (),
        may_guess: bool = False,
    ) -> "TypedForm":
        """A guess spares a pass over the numbers; `cells` raises WrongGuessError if it fails."""
        source, names = table.source, columns or table.columns
        if not source.layout:
            return TypedForm(source.schema, options=source.writer_options(as_parquet=True))
        unread = [name for name in names if name not in table.profiles]
        first = profiles(sample_of(table), unread) if may_guess else {}
        guessed = {name: own for name, own in first.items() if own.present and not own.words}
        found = guessed | profiles(table, [name for name in names if name not in guessed])
        kinds = {name: _type_for(name, found[name]) for name in names}
        numbers = (name for name in names if kinds[name] in NUMBERS and name not in guessed)
        unsure = [name for name in numbers if name in codes or _is_vast(found[name])]
        for altered in table.map(
            partial(_altered, source.reading, codes), unsure, "Reading columns"
        ):
            kinds |= dict.fromkeys(altered, pa.string())
        if target and source.reading.exact_labels:
            kinds[target] = pa.string()  # as numbers, 1.1 and 1.10 would become one class
        return TypedForm(pa.schema(kinds), source.reading, guessed=set(guessed), codes=set(codes))

    def rows(self, part: Selection) -> pa.Table:
        return self.assemble(self.cells(part, range(len(self.schema))).columns)

    def cells(self, part: Selection, columns: Sequence[int]) -> pa.Table:
        fields = [self.schema.field(index) for index in columns]
        table = part.read([f.name for f in fields])
        if self.csv_reading is None:
            return table
        cells = map(self._typed, fields, map(whole, table.columns))
        return pa.Table.from_arrays(list(cells), table.column_names)

    def _typed(self, field: pa.Field, column: pa.Array) -> pa.Array:
        assert self.csv_reading
        if field.type == pa.string():
            data, offsets = raw_text(column)
            return over_bytes(data, offsets, valid=np.diff(offsets) > 0)
        cells = read_cells(column, self.csv_reading)
        if field.name in self.guessed and (
            cells.words
            or (field.type == pa.int64() and not _are_whole(cells))
            or _would_alter(column, cells, self.csv_reading, field.name in self.codes)
        ):
            raise WrongGuessError
        numbers = from_numpy(cells.numbers, valid=~np.isnan(cells.numbers))
        return numbers if field.type == pa.float64() else numbers.cast(field.type, safe=False)

    def spelling(self, column: Column) -> Hashable:
        kind = self.schema.field(column.name).type  # a category has levels of its own
        return column.name if pa.types.is_dictionary(kind) else (spelling_of(column), str(kind))

    def numbers(self, column: Column, ticks: Floats, style: NumberStyle) -> pa.Array:
        kind = self.schema.field(column.name).type
        stored = kind.value_type if pa.types.is_dictionary(kind) else kind
        is_plain = pa.types.is_integer(stored) or pa.types.is_floating(stored)
        if is_plain or (pa.types.is_decimal(stored) and column.profile.precision is None):
            cells = from_numpy(ticks / ticks_per_unit(column) + 0.0)
            cells = cells if stored == cells.type else cells.cast(stored, safe=False)
        else:
            cells = spell_numbers(column, ticks).cast(stored)
        return cells if stored == kind else cells.dictionary_encode().cast(kind)

    def assemble(self, cells: list[pa.Array]) -> pa.Table:
        return pa.Table.from_arrays(cells, schema=self.schema)


def _type_for(name: str, profile: Profile) -> pa.DataType:
    """The narrowest type that loses nothing: `007` and 19-digit ids stay text."""
    if profile.present and profile.shapes["boolean"] == profile.present:
        return pa.bool_()
    if profile.present and not profile.words:
        whole_numbers = profile.precision == 0 and profile.count == profile.present
        return pa.int64() if whole_numbers and not profile.pointed else pa.float64()
    if profile.first_word and 20 * profile.words < profile.present and not profile.shapes["mixed"]:
        word = quoted(profile.first_word[1])
        warn(f"Column {quoted(name)} is stored as text, since it holds {word} (see --na).")
    return pa.string()


def _is_vast(profile: Profile) -> bool:
    return profile.pointed and max(-profile.low, profile.high) >= VAST


def _altered(reading: Reading, codes: Collection[str], part: pa.Table) -> list[str]:
    return [
        name
        for name, column in zip(part.column_names, map(whole, part.columns), strict=True)
        if _would_alter(column, read_cells(column, reading), reading, name in codes)
    ]


def _would_alter(column: pa.Array, cells: Cells, reading: Reading, is_code: bool) -> bool:
    """As numbers, part 2E2 becomes 200, version 1.10 becomes 1.1, and vast sums lose cents."""
    if is_code:
        is_spelled = matches(column, r" *(\+|-0\d).*|.*\d[eE]\d.*")  # R's 1e+05 is only a number
        return bool(is_spelled.any() or (abs(np.modf(cells.numbers)[0]) > 0).any())
    if not cells.pointed or not (is_vast := abs(cells.numbers) >= VAST).any():
        return False
    written, decimal = column.filter(from_numpy(is_vast)).to_pylist(), reading.decimal or "."
    ends = (re.search(rf"\{decimal}(\d+) *$", cell) for cell in written)
    return any(
        end and not f"{value:.{len(end[1])}f}".endswith(end[1])
        for end, value in zip(ends, cells.numbers[is_vast].tolist(), strict=True)
    )


def _are_whole(cells: Cells) -> bool:
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    return not cells.pointed and bool(
        ((numbers == np.rint(numbers)) & (abs(numbers) < MAX_EXACT)).all()
    )
