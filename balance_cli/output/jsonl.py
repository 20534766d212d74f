"""Rows on their way to JSON Lines. From JSON Lines, kept rows are the source's own bytes."""

import json
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.output.text import NumberStyle, spell_numbers, with_unit
from balance_cli.output.typed import TypedForm
from balance_cli.sampling.arrays import Floats
from balance_cli.schema.roles import Column
from balance_cli.tables.arrow import (
    as_text,
    from_numpy,
    is_text,
    plain,
    raw_text,
    text,
    texts,
    to_numpy,
    whole,
)
from balance_cli.tables.jsonl.parsing import REST, Path
from balance_cli.tables.jsonl.source import JsonPiece, JsonSource
from balance_cli.tables.table import Selection, Source


@dataclass(frozen=True)
class JsonForm:
    header: ClassVar[bytes] = b""
    encoding: ClassVar[None] = None

    typed: TypedForm
    paths: list[Path]  # of each column's key
    loose: Collection[Path] = ()  # keys whose values are of several kinds
    rests: Collection[Path] = ()  # cells that hold the other keys of their object

    @staticmethod
    def of(source: Source, typed: TypedForm) -> "JsonForm":
        if not isinstance(source, JsonSource):
            return JsonForm(typed, [(name,) for name in typed.schema.names])
        rests = [(*path, REST) for path, steady in source.opaque.items() if steady]
        return JsonForm(typed, [source.paths[n] for n in typed.schema.names], source.loose, rests)

    def rows(self, part: Selection) -> pa.Table:
        if isinstance(part.piece, JsonPiece):
            return pa.Table.from_arrays([part.piece.lines(part.rows)], ["line"])
        return self.assemble(list(map(whole, self.cells(part, range(len(self.paths))).columns)))

    def cells(self, part: Selection, columns: Sequence[int]) -> pa.Table:
        """As JSON."""
        table = self.typed.cells(part, columns)
        cells = [
            as_json(with_unit(f, whole(c)))
            for f, c in zip(table.schema, table.columns, strict=True)
        ]
        if isinstance(piece := part.piece, JsonPiece):
            # Arrow's types would quote a number among texts, and give a list's objects every key.
            loose = [
                at
                for at, c in enumerate(columns)
                if self.paths[c] in self.loose or pa.types.is_nested(table.schema.types[at])
            ]
            rows = piece.objects(part.rows) if loose else []
            for at in loose:
                cells[at] = texts(json.dumps(row.get(self.paths[columns[at]])) for row in rows)
        return pa.Table.from_arrays(cells, list(map(str, columns)))

    def spelling(self, column: Column) -> Hashable:
        return self.typed.spelling(column), self._is_loose(column)

    def _is_loose(self, column: Column) -> bool:
        return self.paths[self.typed.schema.get_field_index(column.name)] in self.loose

    def numbers(self, column: Column, ticks: Floats, style: NumberStyle) -> pa.Array:
        kind, cells = self.typed.schema.field(column.name).type, spell_numbers(column, ticks)
        if is_text(getattr(kind, "value_type", kind)):
            return cells if self._is_loose(column) else _quoted(cells)
        return (
            _with_point(cells)
            if pa.types.is_floating(kind) and not column.profile.precision
            else cells
        )

    def assemble(self, cells: list[pa.Array]) -> pa.Table:
        tree: dict[str | None, Any] = {}
        for path, column in zip(self.paths, cells, strict=True):
            branch = tree
            for key in path[:-1]:
                if not isinstance(branch.get(key), dict):
                    branch[key] = {}
                branch = branch[key]
            branch.setdefault(None if path in self.rests else path[-1], column)
        pieces = [text(one) if isinstance(one, str) else one for one in (*_pieces(tree), "\n")]
        return pa.Table.from_arrays([pc.binary_join_element_wise(*pieces, text(""))], ["line"])


def _pieces(tree: dict[str | None, Any]) -> Iterator[Any]:
    """The key None holds an object whose own keys are to follow the others."""
    for place, key in enumerate(key for key in tree if key is not None):
        yield f"{',' if place else '{'}{json.dumps(key, ensure_ascii=False)}:"
        yield from _pieces(tree[key]) if isinstance(tree[key], dict) else [tree[key]]
    if None in tree:
        others = pc.replace_substring_regex(tree[None], r"^(null|\{\})$", "")
        yield pc.replace_substring_regex(others, r"^\{(.*)\}$", r",\1")
    yield "}"


def as_json(column: pa.Array) -> pa.Array:
    column = plain(column)
    kind, cells = column.type, as_text(column)
    if pa.types.is_floating(kind):
        is_finite = from_numpy(np.isfinite(to_numpy(column, np.float64, np.nan)))
        cells = pc.if_else(is_finite, _with_point(cells), text("null"))
    elif pa.types.is_nested(kind):
        cells = _without_nan(cells)
    elif not (pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind)):
        cells = _quoted(cells)
    return pc.coalesce(cells, text("null")) if cells.null_count else cells


def _with_point(numbers: pa.Array) -> pa.Array:
    """So that a float is read back as one."""
    if np.count_nonzero(raw_text(numbers)[0] == ord(".")) == len(numbers):
        return numbers
    return pc.replace_substring_regex(numbers, r"^(-?\d+)$", r"\1.0")


def _without_nan(cells: pa.Array) -> pa.Array:
    """JSON has no word for it, nor for infinity."""
    if not re.search(b"NaN|Infinity", raw_text(cells)[0].tobytes()):
        return cells
    values = (
        json.loads(cell or "null", parse_constant=lambda _: None) for cell in cells.to_pylist()
    )
    return texts(json.dumps(value, ensure_ascii=False) for value in values)


def _quoted(cells: pa.Array) -> pa.Array:
    data = raw_text(cells)[0]
    marks = [mark for mark in b'\\"' if (data == mark).any()] + np.unique(data[data < 32]).tolist()
    for mark in map(chr, marks):
        cells = pc.replace_substring(cells, mark, json.dumps(mark)[1:-1])
    return pc.binary_join_element_wise(text('"'), cells, text('"'), text(""))
