"""One or more Parquet files as a sequence of pieces."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import quoted
from balance_cli.runtime.workers import on_cluster
from balance_cli.sampling.arrays import MAX_ROWS, Rows, blocks
from balance_cli.settings import Reading
from balance_cli.tables.arrow import SPARK_SCHEMA, take, whole
from balance_cli.tables.parquet.file import PartFile, with_one_timestamp_unit, with_room_for_levels
from balance_cli.tables.table import Batch, Piece, Source, check_columns, no_rows

BATCH_BYTES = 16 << 20
MIN_BATCH_ROWS, MAX_BATCH_ROWS = 2048, 262_144
WIDE, PAGE_BYTES, HELD_BYTES = 200, 1 << 20, 512 << 20
TASK_BYTES = 128 << 20  # row groups are joined up to this size for a cluster's workers


def _row_bytes(file: PartFile, columns: Sequence[str]) -> float:
    is_flat = all(
        pa.types.is_primitive(file.schema.field(n).type) for n in columns if n not in file.partition
    )
    return 8 * len(columns) + (0 if is_flat else sum(file.cell_bytes.get(n, 0) for n in columns))


def _batch_rows(file: PartFile, columns: Sequence[str]) -> int:
    """Enough rows that work per column outweighs calls per column, unless cells are large."""
    row_bytes = _row_bytes(file, columns)
    fewest = MIN_BATCH_ROWS * min(32 * len(columns) / row_bytes, 1)
    return int(np.clip(BATCH_BYTES / row_bytes, max(fewest, 1), MAX_BATCH_ROWS))


@dataclass(frozen=True)
class RowGroups:
    """Rows that a cluster's worker reads for itself."""

    file: PartFile
    groups: list[int]
    start: int
    rows: int
    batch_rows: int

    def loaded(self) -> Batch:
        return Batch(self.read([*self.file.schema.names, *self.file.partition], None), self.start)

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table:
        tables, start = [], 0
        for batch in self.file.batches(columns, self.batch_rows, self.groups):
            if rows is None:
                tables.append(batch)
            else:
                first, last = np.searchsorted(rows, [start, start + batch.num_rows])
                tables.append(take(batch, rows[first:last] - start))
                if last == len(rows):
                    break
            start += batch.num_rows
        table = pa.concat_tables(tables)
        return pa.Table.from_arrays([whole(c) for c in table.columns], schema=table.schema)


class ParquetSource(Source):
    format = "parquet"

    def __init__(self, name: str, files: list[PartFile], reading: Reading) -> None:
        self.name, self.reading, self.schema = name, reading, files[0].schema
        check_columns(self)
        files, self._int96 = with_one_timestamp_unit(files)
        self.files = with_room_for_levels(files)
        self.place = "anywhere" if isinstance(files[0].where, str) else "threads"
        self.schema, self.row_names = without_range_index(self.files[0].schema)
        for column, value in files[0].partition.items():
            self.schema = _with_column(self.schema, pa.field(column, value.type))
        self._held: dict[str, tuple[pa.Field, pa.ChunkedArray]] = {}
        self._rows = sum(sum(file.group_rows) for file in self.files)
        if not self.rows or not self.schema.names:
            raise no_rows(name)
        if self.rows > MAX_ROWS:
            raise InputError(
                f"{name} has {self.rows:,} rows, and the limit is {MAX_ROWS:,}.",
                "Work on a share of its parts.",
            )

    @property
    def rows(self) -> int:
        return self._rows

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator[Piece]:
        start = 0
        for file in self.files:
            size = min(_batch_rows(file, columns), rows or MAX_BATCH_ROWS)
            if on_cluster():
                for groups, count in _tasks(file):
                    yield RowGroups(replace(file, metadata=None), groups, start, count, size)
                    start += count
            else:
                for table in self._batches(file, columns, size):
                    yield Batch(table, start)
                    start += table.num_rows

    def _batches(self, file: PartFile, columns: Sequence[str], rows: int) -> Iterator[pa.Table]:
        """To stream, each column needs a page and a dictionary. A short, wide file is no larger."""
        size = _row_bytes(file, columns) * self.rows if len(columns) > WIDE else np.inf
        if size > min(len(columns) * PAGE_BYTES, HELD_BYTES) or len(self.files) > 1:
            return file.batches(columns, rows)
        unread = [name for name in columns if name not in self._held]
        for names in (unread[block] for block in blocks(len(unread), WIDE)):
            read = pa.concat_tables(file.batches(names, self.rows))
            self._held |= dict(zip(names, zip(read.schema, read.columns, strict=True), strict=True))
        fields, cells = zip(*(self._held[name] for name in columns), strict=True)
        table = pa.Table.from_arrays(cells, schema=pa.schema(fields))
        return (table[block] for block in blocks(self.rows, rows))

    def writer_options(self, as_parquet: bool) -> dict[str, Any]:
        self._refuse_lost_types(as_parquet)
        file = next(file for file in self.files if file.group_rows)
        codec = file.metadata.row_group(0).column(0).compression.removesuffix("_RAW")
        known = {
            "UNCOMPRESSED": "none",
            "GZIP": "gzip",
            "BROTLI": "brotli",
            "LZ4": "lz4",
            "ZSTD": "zstd",
        }
        return {
            "compression": known.get(codec, "snappy"),
            "use_deprecated_int96_timestamps": self._int96,
        }

    def _refuse_lost_types(self, as_parquet: bool) -> None:
        """Arrow reads some of Parquet's types as plain bytes, and would write them so."""
        stored = self.files[0].stored_columns
        suspects = [
            (n, c)
            for n, c in stored
            if "BYTE_ARRAY" in c.physical_type and c.logical_type.type not in ("NONE", "STRING")
        ]
        for name, column in suspects:
            sink = pa.BufferOutputStream()
            pq.ParquetWriter(sink, pa.schema([self.schema.field(name)])).close()
            again = pq.ParquetFile(sink.getvalue()).schema
            place = [c.path for owner, c in stored if owner == name].index(column.path)
            is_text = column.logical_type.type in ("ENUM", "JSON") and not as_parquet
            if again.column(place).logical_type.type == "NONE" and not is_text:
                raise InputError(
                    f"column {quoted(name)} of {self.name} is stored as "
                    f"{str(column.logical_type).upper()}, which would be written as plain bytes.",
                    "Cast it to text or a number, or drop it, and save the file again.",
                )


def _tasks(file: PartFile) -> Iterator[tuple[list[int], int]]:
    most = TASK_BYTES / _row_bytes(file, file.schema.names)
    groups: list[int] = []
    rows = 0
    for index, group_rows in enumerate(file.group_rows):
        if rows and rows + group_rows > most:
            yield groups, rows
            groups, rows = [], 0
        groups.append(index)
        rows += group_rows
    if rows:
        yield groups, rows


def _with_column(schema: pa.Schema, field: pa.Field) -> pa.Schema:
    """Spark trusts its own copy of the schema in the footer, so that must name the column too."""
    schema = schema.append(field)
    if SPARK_SCHEMA not in (schema.metadata or {}):
        return schema
    spark = json.loads(schema.metadata[SPARK_SCHEMA])
    kind = "string" if field.type == pa.string() else "long"
    spark["fields"].append({"name": field.name, "type": kind, "nullable": True, "metadata": {}})
    return schema.with_metadata({**schema.metadata, SPARK_SCHEMA: json.dumps(spark)})


def without_range_index(schema: pa.Schema) -> tuple[pa.Schema, set[str]]:
    """The schema to write, and the columns that pandas stored as its index.

    A range index lives in the metadata alone, so it would label the wrong rows afterwards.
    The default one (0, 1, 2...) labels nothing, and stays.
    """
    if not (pandas := schema.pandas_metadata):
        return schema, set()
    index = pandas.get("index_columns", [])
    stored = [column for column in index if isinstance(column, str)]
    ranges = [column for column in index if isinstance(column, dict)]
    if any((r.get("name"), r.get("start"), r.get("step")) != (None, 0, 1) for r in ranges):
        updated = json.dumps({**pandas, "index_columns": stored})
        schema = schema.with_metadata({**schema.metadata, b"pandas": updated})
    return schema, set(stored)
