"""Arrow IPC: the file form (Feather), and the stream form that Hugging Face datasets saves."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import first_line
from balance_cli.sampling.arrays import blocks
from balance_cli.settings import Reading
from balance_cli.tables.parquet.source import BATCH_BYTES, MAX_BATCH_ROWS, without_range_index
from balance_cli.tables.table import Batch, Piece, Source, check_columns, no_rows

FILE_MAGIC, STREAM_MAGIC = b"ARROW1", b"\xff\xff\xff\xff"


class IpcSource(Source):
    def __init__(self, name: str, file: pa.NativeFile, reading: Reading) -> None:
        self.name, self.reading, self._file = name, reading, file
        self.format = "arrow" if file.read_at(6, 0) == FILE_MAGIC else "arrows"
        first = next(self._batches([]), None)
        if first is None or not first.num_columns:
            raise no_rows(name)
        self.schema, self.row_names = without_range_index(first.schema)
        check_columns(self)
        self._rows = sum(batch.num_rows for batch in self._batches([0]))

    @property
    def rows(self) -> int:
        return int(self._rows)

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator[Piece]:
        start = 0
        for table in _joined(self._batches(sorted(set(map(self.schema.get_field_index, columns))))):
            size = min(BATCH_BYTES * table.num_rows // (table.nbytes + 1) + 1, MAX_BATCH_ROWS)
            yield from (Batch(table[b], start + b.start) for b in blocks(table.num_rows, size))
            start += table.num_rows

    def _batches(self, fields: list[int]) -> Iterator[pa.RecordBatch]:
        """Those that have rows; with every column, if none is named."""
        options = pa.ipc.IpcReadOptions(included_fields=fields)
        stream = self._file.get_stream(0, self._file.size())
        try:
            if self.format == "arrow":
                reader = pa.ipc.open_file(self._file, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = pa.ipc.open_stream(stream, options=options)
            for batch in filter(len, batches):
                batch.validate()
                yield batch
            if self.format == "arrows" and stream.read(8).strip(b"\0\r\n"):
                raise InputError(
                    f"{self.name} goes on after its Arrow stream ends.",
                    "Streams cannot be joined end to end: save the rows as one table.",
                )
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{self.name} is cut off, damaged or not Arrow ({first_line(error)}).",
                "Fetch or save it again, or correct its suffix.",
            ) from None


def _joined(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Writers often cut a table into batches of a thousand rows, too few to work on."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.get_total_buffer_size()) > BATCH_BYTES // 4:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)
