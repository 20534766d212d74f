"""Where each output row came from."""

import numpy as np

from balance_cli.output.apply import Output
from balance_cli.output.columns import write_columns
from balance_cli.output.staging import Staging
from balance_cli.sampling.arrays import every_row
from balance_cli.tables.arrow import from_numpy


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
