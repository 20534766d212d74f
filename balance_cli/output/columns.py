"""Small tables that balance makes up itself, such as lineage and predictions."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from balance_cli.output.apply import write_outputs
from balance_cli.output.new_rows import Output
from balance_cli.output.staging import Staging
from balance_cli.sampling.arrays import every_row
from balance_cli.sampling.plan import Plan
from balance_cli.settings import Reading
from balance_cli.tables.arrow import from_numpy
from balance_cli.tables.frames import FrameSource
from balance_cli.tables.table import Table


def write_columns(path: str, columns: Mapping[str, pa.Array], area: Staging) -> None:
    cells = pa.Table.from_arrays(list(columns.values()), list(columns))
    table = Table(FrameSource(path, cells, Reading()))
    write_outputs(table, [(path, Output(table, Plan(every_row(len(table)))))], area)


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
