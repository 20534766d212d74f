"""Small tables that balance makes up itself, such as lineage and predictions."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from balance_cli.output.sinks import Form, Prepare, open_sink, writes_parquet
from balance_cli.output.staging import Staging
from balance_cli.output.text import TextForm
from balance_cli.output.typed import TypedForm
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import blocks
from balance_cli.tables import storage
from balance_cli.tables.table import Batch, Selection

BATCH_ROWS = 131_072


def write_columns(path: str, columns: Mapping[str, pa.Array], area: Staging) -> None:
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    form: Form = TypedForm(table.schema)
    if not writes_parquet(path, source_is_csv=True):
        form = TextForm.plain(list(columns), storage.suffixes(path).format.lower())
    sink = open_sink(path, form, area)
    prepare = partial(_prepare, table, form, sink.prepare)
    for prepared in each(prepare, blocks(table.num_rows, BATCH_ROWS), "Writing", "threads"):
        sink.write(prepared)
    sink.finish()


def _prepare(table: pa.Table, form: Form, prepare: Prepare, span: slice) -> object:
    batch = Batch(table.slice(span.start, span.stop - span.start), span.start)
    return prepare(span.start // BATCH_ROWS, form.rows(Selection(batch, None, span.start)))
