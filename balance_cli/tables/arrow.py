"""Between Arrow and NumPy. pyarrow's own conversions import pandas, which doubles start-up."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from balance_cli.sampling.arrays import Mask, Rows

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"  # a key of a schema's metadata
_WIDE = {
    pa.string(): pa.large_string(),
    pa.string_view(): pa.large_string(),
    pa.binary(): pa.large_binary(),
    pa.binary_view(): pa.large_binary(),
}


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [_validity(valid), data])


def _bits(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def _validity(valid: Mask | None) -> pa.Buffer | None:
    return None if valid is None or valid.all() else _bits(valid)


def to_numpy(array: pa.Array, dtype: Any, null: float = 0) -> NDArray[Any]:
    """A numeric or boolean array as `dtype`, with `null` in place of each null."""
    if dtype is bool:
        return to_numpy(array, np.uint8, null).view(bool)
    kind = pa.from_numpy_dtype(dtype)
    array = array if array.type == kind else array.cast(kind, safe=False)
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array) + array.offset)[array.offset :]
    if array.null_count:
        return np.where(to_numpy(array.is_null(), bool), dtype(null), values)
    return values


def texts(values: Iterable[str]) -> pa.Array:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return over_bytes(b"".join(encoded), offsets)


def text(value: str) -> pa.Scalar:
    return texts([value])[0]


def over_bytes(data: Any, offsets: Rows, valid: Mask | None = None) -> pa.Array:
    """Text that shares its memory with `data`, cut at 32-bit offsets."""
    buffers = [_validity(valid), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def raw_text(array: pa.Array) -> tuple[NDArray[np.uint8], Rows]:
    """The bytes of a string array, and the offsets that cut them."""
    _, offsets, data = array.buffers()
    cuts = np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset)
    own = np.frombuffer(data or b"", np.uint8)[cuts[0] : cuts[-1]]
    return own, cuts - cuts[0] if cuts[0] else cuts


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def plain(column: pa.Array) -> pa.Array:
    """Without dictionary encoding."""
    if not pa.types.is_dictionary(column.type):
        return column
    if column.type.value_type == pa.string_view():  # as polars saves it; Arrow cannot decode it
        return column.dictionary.cast(pa.string()).take(column.indices)
    return column.dictionary_decode()


def as_text(column: pa.Array) -> pa.Array:
    """Any column as strings: nested values as JSON, and bytes that are not text as hex."""
    column = plain(column)
    if column.type == pa.string():
        return column
    if not isinstance(column.type, pa.BaseExtensionType):
        try:
            return column.cast(pa.string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            if getattr(column.type, "tz", None):
                return _zoned_text(column)
    # Arrow's times reach further, and finer, than Python's.
    kind = retyped(column.type, lambda t: pa.string() if pa.types.is_timestamp(t) else t)
    with suppress(pa.ArrowInvalid):
        column = column if kind == column.type else column.cast(kind)
    values = column.to_pylist()
    return over_bytes(*raw_text(texts(map(_spelled, values))), to_numpy(column.is_valid(), bool))


def _zoned_text(times: pa.Array) -> pa.Array:
    """As Arrow spells them where it has a database of time zones, which on Windows it may lack."""
    import pandas as pd

    kind, utc = pa.timestamp(times.type.unit), to_numpy(times.view(pa.int64()), np.int64)
    zoned = pd.DatetimeIndex(utc.view(f"M8[{kind.unit}]"), tz="UTC").tz_convert(times.type.tz)
    local = from_numpy(zoned.tz_localize(None).asi8, to_numpy(times.is_valid(), bool)).view(kind)
    zones = ["Z"] * len(utc) if times.type.tz == "UTC" else [z[:5] for z in zoned.strftime("%z")]
    return pc.binary_join_element_wise(local.cast(pa.string()), texts(zones), text(""))


def retyped(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with each of its plain types changed, however deep they lie."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(retyped(field.type, change))

    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field), kind.keys_sorted)
    if pa.types.is_large_list(kind):
        return pa.large_list(inner(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(inner(kind.value_field), getattr(kind, "list_size", -1))
    return change(kind)


def leaves(array: pa.Array) -> Iterator[pa.Array]:
    """The plain arrays inside a nested one, in the order in which Parquet stores them."""
    array = getattr(array, "storage", array)
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from leaves(child)
    elif pa.types.is_nested(array.type):
        yield from leaves(array.values)
    else:
        yield array


def extension_name(field: pa.Field) -> str:
    """Such as "pandas.period", whether or not its library has been loaded."""
    unloaded = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return str(getattr(field.type, "extension_name", unloaded))


def _spelled(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelled)
    return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)


def take(table: pa.Table, rows: Rows) -> pa.Table:
    try:
        return table.take(from_numpy(rows))
    except pa.ArrowNotImplementedError:  # views of text, at any depth
        return Held([table]).take(rows)


class Held:
    """Rows in memory for random access, past the 2 GiB that ordinary text columns can hold."""

    def __init__(self, tables: Sequence[pa.Table]) -> None:
        self.schema = tables[0].schema
        wide = pa.schema(map(without_views, self.schema))
        self.table = pa.concat_tables(recast(table, wide) for table in tables).combine_chunks()

    def take(self, rows: Rows) -> pa.Table:
        return recast(self.table.take(from_numpy(rows)), self.schema)

    def cells(self, column: int, rows: Rows) -> pa.Array:
        taken = whole(self.table.column(column).take(from_numpy(rows)))
        kind = self.schema.field(column).type
        return taken if taken.type == kind else taken.cast(kind)


def without_views(field: pa.Field) -> pa.Field:
    return field.with_type(retyped(field.type, _widened))


def _widened(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        return pa.dictionary(kind.index_type, pa.large_string(), kind.ordered)
    return kind if isinstance(kind, pa.BaseExtensionType) else _WIDE.get(kind, kind)


def recast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    pairs = zip(table.columns, schema.types, strict=True)
    columns = [column if column.type == kind else column.cast(kind) for column, kind in pairs]
    return pa.Table.from_arrays(columns, schema=schema)
