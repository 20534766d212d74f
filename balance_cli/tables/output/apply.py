"""Write plans: stream the kept rows of every output in one pass, then add the new ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from balance_cli.runtime.memory import require_memory
from balance_cli.runtime.workers import each, on_cluster
from balance_cli.sampling.arrays import Codes, Rows, blocks
from balance_cli.sampling.plan import Plan
from balance_cli.tables.arrow import Held
from balance_cli.tables.columns.features import Encoding
from balance_cli.tables.output.new_rows import Blends, Copies, row_maker
from balance_cli.tables.output.sinks import Form, Prepare, Sink, form_for, open_sink
from balance_cli.tables.output.staging import Staging
from balance_cli.tables.table import Part, Table

BATCH_CELLS = 250_000
CLUSTER_BATCH_CELLS = 8_000_000  # each becomes a part
MIN_BATCH_ROWS = 1024
MAX_BATCH_BYTES = 64 << 20


@dataclass(frozen=True)
class Output:
    path: str
    table: Table  # the rows that the plan's positions count
    plan: Plan
    labels: Codes | None = None  # needed if the plan adds rows
    encoding: Encoding | None = None  # needed if it makes new ones
    order: Rows | None = None  # a shuffle of the output rows


def write_outputs(outputs: Sequence[Output], area: Staging) -> list[str]:
    """Stage the outputs, which share one source, and return their content hashes."""
    forms = [form_for(output.path, output.table.source) for output in outputs]
    files = [open_sink(o.path, form, area) for o, form in zip(outputs, forms, strict=True)]
    sinks: list[Sink] = [
        file if output.order is None else _Shuffler(file, output.order)
        for output, file in zip(outputs, files, strict=True)
    ]
    pieces = _copy_kept(outputs, forms, sinks)
    for output, form, sink in zip(outputs, forms, sinks, strict=True):
        if len(output.plan.source):
            _add_rows(output, form, sink, first_place=pieces)
    return [sink.finish() for sink in sinks]


def _copy_kept(outputs: Sequence[Output], forms: list[Form], sinks: list[Sink]) -> int:
    source = outputs[0].table.source
    kept = [output.table.subset(output.plan.keep) for output in outputs]
    pieces = source.pieces(source.schema.names)
    items = enumerate([table.part_of(piece) for table in kept] for piece in pieces)
    copy = partial(_copy, forms, [sink.prepare for sink in sinks])
    count = 0
    for results in each(copy, items, "Writing", source.place):
        count += 1
        for sink, prepared in zip(sinks, results, strict=True):
            if prepared is not None:
                sink.write(prepared)
    return count


def _copy(forms: list[Form], prepares: list[Prepare], item: tuple[int, list[Part]]) -> list[Any]:
    place, parts = item
    piece = parts[0].piece.loaded() if sum(map(bool, parts)) > 1 else parts[0].piece
    return [
        prepare(place, form.rows(Part(piece, part.rows, part.start))) if len(part) else None
        for form, prepare, part in zip(forms, prepares, parts, strict=True)
    ]


def _add_rows(output: Output, form: Form, sink: Sink, first_place: int) -> None:
    assert output.labels is not None
    maker, plan = row_maker(output.table, output.labels, output.plan, form, output.encoding)
    spans = blocks(len(plan.source), _batch_rows(maker.held, len(output.table.columns)))
    items = ((place, plan.added(span), span.start) for place, span in enumerate(spans, first_place))
    make = partial(_make, maker, sink.prepare)
    for prepared in each(make, items, "Adding rows", output.table.source.place, len(spans)):
        sink.write(prepared)


def _make(maker: Copies | Blends, prepare: Prepare, item: tuple[int, Plan, int]) -> Any:
    place, plan, first = item
    return prepare(place, maker.make(plan, first))


def _batch_rows(held: Held, columns: int) -> int:
    rows = max((CLUSTER_BATCH_CELLS if on_cluster() else BATCH_CELLS) // columns, MIN_BATCH_ROWS)
    return max(min(rows, MAX_BATCH_BYTES * held.table.num_rows // (held.table.nbytes + 1)), 1)


class _Shuffler:
    """Holds every row, then hands them to the real sink in another order."""

    def __init__(self, sink: Sink, order: Rows) -> None:
        self.sink, self.order = sink, order
        self.tables: list[pa.Table] = []

    @staticmethod
    def prepare(place: int, rows: pa.Table) -> pa.Table:
        return rows

    def write(self, prepared: pa.Table) -> None:
        if not self.tables:
            needed = 2 * len(self.order) * prepared.nbytes // prepared.num_rows
            require_memory(needed, "--shuffle", "Drop it, and shuffle when you train.")
        self.tables.append(prepared)

    def finish(self) -> str:
        held = Held(self.tables)
        self.tables.clear()
        spans = blocks(len(self.order), _batch_rows(held, 8))

        def batch(span: slice) -> Any:
            return self.sink.prepare(span.start, held.take(self.order[span]))

        batches: Iterator[Any] = each(batch, spans, "Shuffling", "threads")
        for prepared in batches:
            self.sink.write(prepared)
        return self.sink.finish()
