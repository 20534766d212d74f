"""Lines of JSON as columns: by Arrow where that is exact, and otherwise by Python."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from balance_cli.tables.arrow import leaves, raw_text, retyped, to_numpy, whole
from balance_cli.tables.cells import MAX_EXACT

Path = tuple[str, ...]
# Objects that stay one cell. One with steady keys has a column for each, and one for its REST.
Opaque = dict[Path, Collection[str]]
REST = "*"
FIRST_LINES = 300
MAX_KEYS = 100  # of an object whose keys vary, past which it is a mapping and stays one cell


class BadLineError(Exception):
    """Its place among the lines, and what is wrong with it."""


def parse(lines: pa.Array, opaque: Opaque) -> tuple[dict[Path, pa.Array], set[Path]]:
    """Each key's values; and the keys whose values are of several kinds, and so given as text."""
    if not opaque:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if (columns := _by_arrow(lines)) is not None:
                return columns, set()
    rows = objects(lines, opaque)
    paths = dict.fromkeys(path for row in rows for path in row)
    whole_cells = {path for path, steady in opaque.items() if not steady}
    typed = {path: _column([row.get(path) for row in rows], path in whole_cells) for path in paths}
    return {path: cells for path, (cells, _) in typed.items()}, {p for p in typed if typed[p][1]}


def _by_arrow(lines: pa.Array) -> dict[Path, pa.Array] | None:
    lines.validate(full=True)  # that it is UTF-8
    # Arrow takes text that looks like a time for one, which would change its spelling. The first
    # lines show most such keys, and any other costs a second reading.
    first = _read(lines.slice(0, FIRST_LINES), None)
    table = first if len(lines) <= FIRST_LINES else _read(lines, pa.schema(_times(first.schema)))
    kinds = pa.schema([f.with_type(retyped(f.type, _timeless)) for f in table.schema])
    table = table if kinds == table.schema else _read(lines, kinds)
    columns = _columns(table)
    columns = {path: columns[path] for path in [*_columns(first), *columns] if path in columns}
    floats = (
        leaf for cells in columns.values() for leaf in leaves(cells) if leaf.type == pa.float64()
    )
    may_have_rounded = any((abs(to_numpy(leaf, np.float64)) >= MAX_EXACT).any() for leaf in floats)
    return None if may_have_rounded or table.num_rows != len(lines) else columns


def _read(lines: pa.Array, known: pa.Schema | None) -> pa.Table:
    data = pa.py_buffer(raw_text(lines)[0])
    whole_block = arrow_json.ReadOptions(use_threads=False, block_size=data.size + 1)
    options = arrow_json.ParseOptions(explicit_schema=known or None)
    return arrow_json.read_json(pa.BufferReader(data), whole_block, options)


def _times(fields: Iterable[pa.Field]) -> Iterator[pa.Field]:
    """Just the keys that hold times, as text."""
    for field in fields:
        if pa.types.is_timestamp(field.type):
            yield field.with_type(pa.string())
        elif pa.types.is_struct(field.type) and (inner := list(_times(field.type))):
            yield field.with_type(pa.struct(inner))


def _columns(table: pa.Table) -> dict[Path, pa.Array]:
    return dict(_flattened((), table.column_names, list(map(whole, table.columns))))


def _timeless(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _flattened(
    above: Path, names: list[str], columns: list[pa.Array]
) -> Iterator[tuple[Path, pa.Array]]:
    for name, cells in zip(names, columns, strict=True):
        if pa.types.is_struct(cells.type):
            yield from _flattened(
                (*above, name), [field.name for field in cells.type], cells.flatten()
            )
        else:
            yield (*above, name), cells


def objects(lines: pa.Array, opaque: Opaque) -> list[dict[Path, Any]]:
    rows = []
    for place, line in enumerate(lines.cast(pa.binary()).to_pylist()):
        try:
            row = json.loads(line.decode())
        except UnicodeDecodeError:
            raise BadLineError(place, "is not UTF-8 text") from None
        except (ValueError, RecursionError) as error:
            raise BadLineError(
                place, f"is not JSON ({getattr(error, 'msg', 'too large')})"
            ) from None
        if not isinstance(row, dict):
            raise BadLineError(place, "is no JSON object")
        rows.append(dict(_items((), row, opaque)))
    return rows


def _items(above: Path, row: dict[str, Any], opaque: Opaque) -> Iterator[tuple[Path, Any]]:
    for key, value in row.items():
        if isinstance(value, dict) and (*above, key) not in opaque:
            yield from _items((*above, key), value, opaque)
        elif isinstance(value, dict) and (steady := opaque[*above, key]):
            yield from _items((*above, key), {k: value[k] for k in value if k in steady}, opaque)
            yield (*above, key, REST), {k: value[k] for k in value if k not in steady}
        else:
            yield (*above, key), value


def mappings(first_rows: list[dict[Path, Any]]) -> Opaque:
    """Nested objects whose keys are data, such as counts by word, and would be endless columns."""
    uses: dict[Path, Counter[str]] = defaultdict(Counter)
    for row in first_rows:
        for *above, key in {path[: end + 1] for path in row for end in range(1, len(path))}:
            uses[tuple(above)][key] += 1
    found: Opaque = {}
    for path, keys in uses.items():
        if len(keys) > MAX_KEYS and keys.total() < 0.2 * len(keys) * len(first_rows):
            found[path] = {key for key in keys if 2 * keys[key] > len(first_rows)} - {REST}
            found[*path, REST] = ()
    return found


def _column(values: list[Any], is_opaque: bool) -> tuple[pa.Array, bool]:
    kinds = {type(value) for value in values} - {type(None)}
    if not is_opaque and (len(kinds) < 2 or kinds == {int, float}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values), False
    return pa.array(list(map(_as_text, values)), pa.string()), True


def _as_text(value: Any) -> bytes | None:
    text = value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
    return None if text is None else text.encode(errors="replace")
