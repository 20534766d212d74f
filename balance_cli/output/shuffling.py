"""`--shuffle` in bounded memory.

The output is cut into spans. Rows arrive a lump at a time, and each lump goes to a temporary file
grouped by span. A span is then read back from every lump, put in order and handed to the real sink.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import IO, Any

import numpy as np
import pyarrow as pa

from balance_cli.output.sinks import Sink, unchanged
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Rows, blocks, rows_by_class
from balance_cli.tables import storage
from balance_cli.tables.arrow import Held, whole

LUMP_BYTES = 32 << 20
SPAN_BYTES = 8 << 20
LEAST_SHARE_BYTES = 16 << 10  # that a lump has in a span, so both grow for a vast output


class Shuffler:
    prepare = staticmethod(unchanged)

    def __init__(self, sink: Sink, order: Rows, new_scratch: Callable[[], IO[bytes]]) -> None:
        self.sink, self.order, self.new_scratch = sink, order, new_scratch
        self.loose: list[pa.Table] = []
        self.loose_bytes, self.lump_bytes, self.rows_done = 0, LUMP_BYTES, 0
        self.spans: list[slice] = []
        self.lump_starts = [0]  # in the temporary file

    @cached_property
    def scratch(self) -> IO[bytes]:
        return self.new_scratch()

    def write(self, prepared: pa.Table) -> None:
        if self.loose_bytes >= self.lump_bytes:
            with storage.blaming(storage.temporary_copy()):
                self._spill()
        self.loose.append(prepared)
        self.loose_bytes += prepared.nbytes

    def finish(self) -> str:
        file = pa.PythonFile(self.scratch, "r") if self.lump_starts[1:] else None
        extents = zip(self.lump_starts, np.diff(self.lump_starts).tolist(), strict=False)
        lumps = [pa.ipc.open_stream(file.get_stream(*extent)) for extent in extents if file]
        shares = zip(*lumps, self._shares(), strict=True)
        items = zip(self.spans, shares, strict=True)
        for prepared in each(self._in_order, items, "Shuffling", "threads", len(self.spans)):
            self.sink.write(prepared)
        return self.sink.finish()

    def _spill(self) -> None:
        with pa.ipc.new_stream(pa.PythonFile(self.scratch, "w"), self.loose[0].schema) as lump:
            for share in self._shares():
                lump.write_batch(share)
        self.scratch.flush()
        self.lump_starts.append(self.scratch.tell())

    def _shares(self) -> Iterator[pa.RecordBatch]:
        """The loose rows of each span in turn."""
        held, rows = Held(self.loose), sum(table.num_rows for table in self.loose)
        if not self.spans:
            self._cut_spans(self.loose_bytes / rows + 1)
        by_span = rows_by_class(self.span_of[self.rows_done :][:rows], len(self.spans))
        self.loose, self.loose_bytes, self.rows_done = [], 0, self.rows_done + rows

        def share(rows: Rows) -> pa.RecordBatch:
            columns = map(whole, held.take(rows).columns)
            return pa.RecordBatch.from_arrays(list(columns), schema=held.schema)

        return each(share, by_span, "Shuffling", "threads")

    def _cut_spans(self, row_bytes: float) -> None:
        total = len(self.order) * row_bytes
        growth = max(total * LEAST_SHARE_BYTES / (LUMP_BYTES * SPAN_BYTES), 1) ** 0.5
        self.lump_bytes = int(LUMP_BYTES * growth)
        self.spans = blocks(len(self.order), int(SPAN_BYTES * growth / row_bytes) + 1)
        self.span_of = np.empty(len(self.order), np.min_scalar_type(len(self.spans)))
        for number, span in enumerate(self.spans):
            self.span_of[self.order[span]] = number

    def _in_order(self, item: tuple[slice, tuple[pa.RecordBatch, ...]]) -> Any:
        span, shares = item
        places = np.empty(span.stop - span.start, np.int32)
        places[np.argsort(self.order[span])] = np.arange(len(places))
        return self.sink.prepare(span.start, Held([pa.Table.from_batches(shares)]).take(places))
