"""One or more Parquet files as a sequence of pieces."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import first_line
from balance_cli.runtime.workers import jobs, on_cluster
from balance_cli.sampling.arrays import MAX_ROWS, Rows
from balance_cli.settings import Reading
from balance_cli.tables import storage
from balance_cli.tables.arrow import from_numpy, take, to_numpy, whole
from balance_cli.tables.table import Batch, Piece, Source

BATCH_BYTES = 16 << 20
TASK_BYTES = 128 << 20  # row groups are joined up to this size for a cluster's workers
NANOSECOND_RANGE_MS = 9_200_000_000_000


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if getattr(error, "errno", None) or "AWS Error" in str(error):
            raise
        raise InputError(
            f"{name} is cut off, damaged or not Parquet ({first_line(error)})",
            "Fetch or write it again. If it is CSV, give it the suffix .csv.",
        ) from None


@dataclass(frozen=True)
class PartFile:
    name: str
    where: str | pa.NativeFile
    metadata: pq.FileMetaData | None = None
    schema: pa.Schema = None
    int96_unit: str | None = None  # set if it stores timestamps as Spark and Impala do
    partition: dict[str, pa.Array] = field(default_factory=dict)  # one value each, from its path

    @staticmethod
    def at(name: str, where: str | pa.NativeFile) -> "PartFile":
        with _reading(name):
            file = PartFile(name, where).open()
            part = PartFile(name, where, file.metadata, file.schema_arrow)
            columns = map(file.schema.column, range(file.metadata.num_columns))
            if int96 := [c.path for c in columns if c.physical_type == "INT96"]:
                part = replace(part, int96_unit=part._unit_that_holds(int96))
                part = replace(part, schema=part.open().schema_arrow)
        return part

    def open(self) -> pq.ParquetFile:
        remote = isinstance(self.where, str) and storage.is_remote(self.where)
        return pq.ParquetFile(
            storage.open_read(self.where) if isinstance(self.where, str) else self.where,
            metadata=self.metadata,
            buffer_size=0 if remote else 1 << 16,  # pages as needed, not a whole row group
            pre_buffer=remote,
            coerce_int96_timestamp_unit=self.int96_unit,
        )

    def _unit_that_holds(self, columns: list[str]) -> str:
        """Nanoseconds, unless a date such as 9999-12-31 would silently wrap around in them."""
        flat = [column for column in columns if column in self.schema.names]
        for batch in replace(self, int96_unit="ms").open().iter_batches(columns=flat):
            for column in batch.columns:
                if (np.abs(to_numpy(column, np.int64)) > NANOSECOND_RANGE_MS).any():
                    return "us"
        return "ns"

    def group_sizes(self) -> list[tuple[int, int]]:
        """Rows and bytes of each row group."""
        assert self.metadata is not None
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        return [(group.num_rows, group.total_byte_size) for group in groups]

    def batches(
        self, columns: Sequence[str], rows: int, groups: list[int] | None = None
    ) -> Iterator[pa.Table]:
        stored = [column for column in columns if column not in self.partition]
        with _reading(self.name):
            for batch in self.open().iter_batches(rows, groups, stored, use_threads=jobs() > 1):
                table = pa.Table.from_batches([batch])
                for column in self.partition.keys() & set(columns):
                    first = from_numpy(np.zeros(batch.num_rows, np.int8))
                    table = table.append_column(column, self.partition[column].take(first))
                yield table.select(list(columns))


@dataclass(frozen=True)
class RowGroups:
    """Rows that a cluster's worker reads for itself."""

    file: PartFile
    groups: list[int]
    start: int
    rows: int

    def loaded(self) -> Batch:
        return Batch(self.read([*self.file.schema.names, *self.file.partition], None), self.start)

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table:
        tables, start = [], 0
        for batch in self.file.batches(columns, 65_536, self.groups):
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
    is_parquet = True

    def __init__(self, name: str, files: list[PartFile], reading: Reading) -> None:
        self.name, self.files, self.reading = name, files, reading
        self.place = "anywhere" if isinstance(files[0].where, str) else "threads"
        self.int96 = any(file.int96_unit for file in files)
        self.schema, self.row_names = _without_range_index(files[0].schema)
        for column, value in files[0].partition.items():
            self.schema = self.schema.append(pa.field(column, value.type))
        sizes = [size for file in files for size in file.group_sizes()]
        self._rows = sum(rows for rows, _ in sizes)
        self._check()
        row_bytes = max(sum(size for _, size in sizes) / self.rows, 8 * len(self.schema))
        self._cell_bytes = row_bytes / len(self.schema)

    @property
    def rows(self) -> int:
        return self._rows

    def _check(self) -> None:
        if not self.rows or not self.schema.names:
            raise InputError(f"{self.name} has no rows.", "Check the step that makes it.")
        if self.rows > MAX_ROWS:
            raise InputError(
                f"{self.name} has {self.rows:,} rows, and the limit is {MAX_ROWS:,}.",
                "Work on a share of its parts.",
            )

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator[Piece]:
        start = 0
        batch_rows = int(np.clip(BATCH_BYTES / self._cell_bytes / len(columns), 2048, 262_144))
        batch_rows = min(batch_rows, rows or batch_rows)
        for file in self.files:
            if on_cluster():
                for groups, count in _tasks(file):
                    yield RowGroups(replace(file, metadata=None), groups, start, count)
                    start += count
            else:
                for table in file.batches(columns, batch_rows):
                    yield Batch(table, start)
                    start += table.num_rows


def _tasks(file: PartFile) -> Iterator[tuple[list[int], int]]:
    groups: list[int] = []
    rows = size = 0
    for index, (group_rows, group_size) in enumerate(file.group_sizes()):
        if rows and size + group_size > TASK_BYTES:
            yield groups, rows
            groups, rows, size = [], 0, 0
        groups.append(index)
        rows, size = rows + group_rows, size + group_size
    if rows:
        yield groups, rows


def _without_range_index(schema: pa.Schema) -> tuple[pa.Schema, set[str]]:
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
