"""Write plans: stream the kept rows of every output in one pass, then add the new ones."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from balance_cli.output.appending import Append, appender, widened
from balance_cli.output.new_rows import Blends, Copies, Gatherer, Output
from balance_cli.output.shuffling import Shuffler
from balance_cli.output.sinks import Form, Prepare, form_for, format_for, open_sink
from balance_cli.output.staging import Staging
from balance_cli.output.typed import TypedForm, WrongGuessError
from balance_cli.runtime.workers import each, on_cluster
from balance_cli.sampling.arrays import blocks, union
from balance_cli.sampling.plan import Plan
from balance_cli.tables import storage
from balance_cli.tables.table import Selection, Source, Table

BATCH_CELLS = 500_000
CLUSTER_BATCH_CELLS = 8_000_000  # each becomes a part
CELL_BYTES = 16  # a long text counts as many
MIN_BATCH_ROWS = 1500
MAX_BATCH_BYTES = 64 << 20
Finish = Callable[[int, int, pa.Table], Any]  # a batch's place, its first row's, and its rows


class _Tap(NamedTuple):
    """One use of a pass over the source."""

    table: Table
    read: Callable[[int, Selection], Any]  # on the workers; takes the piece's place, and its rows
    receive: Callable[[Any], None]


def write_outputs(
    source: Table, outputs: Sequence[tuple[str, Output]], area: Staging, codes: Collection[str] = ()
) -> list[str]:
    """Stage each output of this source at its path, and return their content hashes.

    `codes` are columns whose spelling counts, however like numbers they look.
    """
    if _may_guess_types(source, outputs):
        with suppress(WrongGuessError), area.attempt():
            return _write(source, outputs, area, codes, may_guess=True)
    return _write(source, outputs, area, codes, may_guess=False)


def _may_guess_types(source: Table, outputs: Sequence[tuple[str, Output]]) -> bool:
    """If every row will put the guess to the test, in files that can be started again."""
    paths = [path for path, _ in outputs]
    if not source.source.layout or all(format_for(path, source.source) == "csv" for path in paths):
        return False
    if any(storage.is_stream(path) or storage.is_remote(path) for path in paths):
        return False
    kept = (output.table.in_source(output.plan.keep) for _, output in outputs)
    return len(union(source.source.rows, *kept)) == len(source)


def _write(
    source: Table,
    outputs: Sequence[tuple[str, Output]],
    area: Staging,
    codes: Collection[str],
    may_guess: bool,
) -> list[str]:
    sinks, taps, additions = [], [], []
    for path, output in outputs:
        format = format_for(path, source.source, area.stream_format)
        target = output.labels.column if output.labels else None
        form = form_for(path, format, source, target, codes, may_guess)
        sink = open_sink(path, format, widened(form, output.appended), area)
        if output.order is not None:
            sink = Shuffler(sink, output.order, area.scratch)
        sinks.append(sink)
        kept = output.table.subset(output.plan.keep)
        prepare = partial(_prepare, appender(form, output.appended), sink.prepare)
        taps.append(_Tap(kept, partial(_prepare_kept, form, prepare), sink.write))
        if len(output.plan.source):
            additions.append((parents := Gatherer(output, form), prepare, sink))
            taps.append(_Tap(parents.table, parents.load, parents.cells.append))
    pieces = _stream(source.source, taps)
    for parents, prepare, sink in additions:
        for prepared in _added_rows(parents, prepare, first_place=pieces):
            sink.write(prepared)
    return [sink.finish() for sink in sinks]


def new_rows(output: Output, finish: Finish) -> Iterator[Any]:
    """`finish` of each batch of the rows that the plan adds, which runs on the workers."""
    parents = Gatherer(output, TypedForm(output.table.source.schema))
    _stream(output.table.source, [_Tap(parents.table, parents.load, parents.cells.append)])
    return _added_rows(parents, finish, first_place=0)


def _prepare(append: Append, prepare: Prepare, place: int, start: int, rows: pa.Table) -> Any:
    return prepare(place, append(start, rows))


def _prepare_kept(form: Form, prepare: Finish, place: int, part: Selection) -> Any:
    return prepare(place, part.start, form.rows(part))


def _stream(source: Source, taps: list[_Tap]) -> int:
    """Feed every tap from one pass, and return the number of pieces."""
    pieces = source.pieces(source.schema.names)
    items = enumerate([tap.table.selection_in(piece) for tap in taps] for piece in pieces)
    count = 0
    for results in each(partial(_read, [tap.read for tap in taps]), items, "Writing", source.place):
        count += 1
        for tap, result in zip(taps, results, strict=True):
            if result is not None:
                tap.receive(result)
    return count


def _read(
    reads: list[Callable[[int, Selection], Any]], item: tuple[int, list[Selection]]
) -> list[Any]:
    place, parts = item
    piece = parts[0].piece.loaded() if sum(map(bool, parts)) > 1 else parts[0].piece
    pairs = zip(reads, parts, strict=True)
    return [read(place, replace(part, piece=piece)) if part else None for read, part in pairs]


def _added_rows(parents: Gatherer, prepare: Finish, first_place: int) -> Iterator[Any]:
    maker, plan, table = parents.maker(), parents.plan, parents.table
    cells = CLUSTER_BATCH_CELLS if on_cluster() else BATCH_CELLS
    row_bytes = maker.held.table.get_total_buffer_size() // len(table) + 1
    rows = max(cells // max(len(table.columns), row_bytes // CELL_BYTES), MIN_BATCH_ROWS)
    spans = blocks(len(plan.source), min(rows, MAX_BATCH_BYTES // row_bytes + 1))
    items = ((place, plan.added(span), span.start) for place, span in enumerate(spans, first_place))
    make = partial(_make, maker, prepare, parents.kept)
    return each(make, items, "Adding rows", table.source.place, len(spans))


def _make(maker: Copies | Blends, prepare: Finish, kept: int, item: tuple[int, Plan, int]) -> Any:
    place, plan, first = item
    return prepare(place, kept + first, maker.make(plan, first))
