"""A sink for one Parquet file."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from balance_cli.output.staging import HashedFile
from balance_cli.output.typed import TypedForm
from balance_cli.runtime.workers import meanwhile
from balance_cli.tables.arrow import recast, to_numpy, whole, without_views

ROW_GROUP_BYTES = 32 << 20
PAGE_ROWS = 1 << 17  # 1 MiB of floats, which take longer to write in Arrow's smaller pages


class _Pages(list[Any]):
    """What Arrow's writer has made, which the disk takes while the next rows are encoded."""

    closed = False
    write = list.append


def _writable(field: pa.Field) -> pa.Field:
    """Arrow cannot write views of text to Parquet from inside a struct or a dictionary."""
    hides_views = re.search("(struct|dictionary)<.*_view", str(field.type))
    return without_views(field) if hides_views else field


class ParquetSink:
    def __init__(self, file: HashedFile, form: TypedForm) -> None:
        self.file, self.form = file, form
        self.schema = pa.schema(map(_writable, form.schema), form.schema.metadata)
        self.writer: Any = None
        self.pending = [pa.Table.from_batches([], form.schema)]
        self.pending_bytes = self.written_bytes = 0
        self.pages = _Pages()
        self.wait_for_disk: Callable[[], None] = lambda: None

    @staticmethod
    def prepare(place: int, rows: pa.Table) -> pa.Table:
        return rows

    def write(self, prepared: pa.Table) -> None:
        self.pending.append(prepared)
        self.pending_bytes += prepared.nbytes
        if self.pending_bytes >= max(ROW_GROUP_BYTES, 65_536 * len(self.form.schema)):
            self._flush()

    def _flush(self) -> None:
        import pyarrow.parquet as pq

        rows = recast(pa.concat_tables(self.pending), self.schema)
        self.writer = self.writer or pq.ParquetWriter(
            pa.PythonFile(self.pages, "w"),
            self.schema,
            use_dictionary=[name for name in rows.column_names if _repeats(rows.column(name))],
            max_rows_per_page=PAGE_ROWS,
            **self.form.options,
        )
        if rows.num_rows:
            self.writer.write_table(rows, row_group_size=rows.num_rows)
        self.written_bytes += self.pending_bytes
        self.pending, self.pending_bytes = self.pending[:1], 0
        self.wait_for_disk()
        self.wait_for_disk = meanwhile(partial(self._store, self.pages[:]))
        self.pages.clear()

    def _store(self, pages: list[Any]) -> None:
        while pages:
            self.file.write(pages.pop(0))

    def finish(self) -> str:
        self._flush()
        self.writer.close()
        self.wait_for_disk()
        self._store(self.pages)
        self.file.close()
        return self.file.hash


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary would pay. For measurements it only costs time."""
    if not pa.types.is_floating(column.type) or not len(column):
        return True
    sample = np.sort(to_numpy(whole(column.slice(0, 2048)), np.float64))
    return bool(2 * np.count_nonzero(sample[1:] == sample[:-1]) > len(sample))
