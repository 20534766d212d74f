"""Small tables that balance makes up itself, such as lineage and predictions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from balance_cli.output.apply import write_outputs
from balance_cli.output.new_rows import Output
from balance_cli.output.sinks import Form, form_for, format_for, open_sink
from balance_cli.output.staging import Staging
from balance_cli.output.typed import TypedForm
from balance_cli.sampling.arrays import every_row
from balance_cli.sampling.plan import Plan
from balance_cli.settings import Reading
from balance_cli.tables.arrow import from_numpy
from balance_cli.tables.frames import FrameSource
from balance_cli.tables.names import find_columns
from balance_cli.tables.storage import is_stream
from balance_cli.tables.table import Batch, Selection, Table


def write_columns(
    path: str, columns: Mapping[str, pa.Array], area: Staging, like: str = "csv"
) -> None:
    """`like` is its format, if the path names none."""
    cells = pa.Table.from_arrays(list(columns.values()), list(columns))
    table = Table(FrameSource(path, cells, Reading()))
    table.source.format = like
    write_outputs(table, [(path, Output(table, Plan(every_row(len(table)))))], area)


class ColumnsFile(NamedTuple):
    """Made-up columns, with some of a table's own after the first."""

    path: str
    format: str
    kept: TypedForm

    @property
    def is_typed(self) -> bool:
        return self.format != "csv"

    @staticmethod
    def beside(path: str, table: Table, keep: Sequence[str], area: Staging) -> "ColumnsFile":
        names = list(dict.fromkeys(find_columns(table, keep, "--keep")))
        format = format_for(path, table.source if is_stream(path) else None, area.stream_format)
        if format != "csv" and table.source.layout and names:
            return ColumnsFile(path, format, TypedForm.of(table, None, (), names))
        return ColumnsFile(
            path, format, TypedForm(pa.schema(map(table.source.schema.field, names)))
        )

    def joined(
        self, place: int, part: Selection, columns: dict[str, pa.Array]
    ) -> tuple[Form, pa.Table]:
        """These rows in the file's form. It runs on the workers."""
        (first, cells), *others = columns.items()
        kept = self.kept.rows(part) if self.kept.schema.names else pa.Table.from_arrays([], [])
        rows = pa.Table.from_arrays(
            [cells, *kept.columns, *(cells for _, cells in others)],
            schema=pa.schema(
                [(first, cells.type), *kept.schema, *((n, c.type) for n, c in others)]
            ),
        )
        form = form_for(
            self.path, self.format, Table(FrameSource(self.path, rows, Reading())), None
        )
        return form, form.rows(Selection(Batch(rows, 0), None, 0))

    def write(self, parts: Iterable[tuple[Form, pa.Table]], area: Staging) -> None:
        sink = None
        for place, (form, rows) in enumerate(parts):
            sink = sink or open_sink(self.path, self.format, form, area)
            sink.write(sink.prepare(place, rows))
        assert sink
        sink.finish()

    def write_for(self, table: Table, columns: dict[str, pa.Array], area: Staging) -> None:
        """The columns have a row for each of the table's."""
        if not self.kept.schema.names:
            return write_columns(self.path, columns, area, self.format)
        parts = (
            self.joined(0, part, {n: c.slice(part.start, len(part)) for n, c in columns.items()})
            for part in table.selections(self.kept.schema.names)
        )
        self.write(parts, area)


def write_lineage(path: str, output: Output, area: Staging) -> None:
    """Rows count from 0, in the output and in the input file."""
    plan, in_source = output.plan, output.table.in_source
    source = in_source(plan.origins())
    neighbor, step = np.zeros_like(source), np.zeros(len(plan), np.float32)
    is_new = np.zeros(len(plan), bool)
    if plan.neighbor is not None:
        added = slice(len(plan.keep), None)
        neighbor[added], step[added], is_new[added] = in_source(plan.neighbor), plan.step, True
    order = slice(None) if output.order is None else output.order
    columns = {
        "row": from_numpy(every_row(len(plan))),
        "source": from_numpy(source[order]),
        "neighbor": from_numpy(neighbor[order], valid=is_new[order]),
        "step": from_numpy(step[order], valid=is_new[order]),
    }
    write_columns(path, columns, area)
