"""A numeric target cut into classes. A bin includes its upper edge."""

from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError, UsageError
from balance_cli.runtime.remarks import quoted
from balance_cli.sampling.arrays import Codes, Floats, Mask
from balance_cli.schema.labels import UNLABELLED, Labels
from balance_cli.settings import Reading
from balance_cli.tables.cells import read_cells
from balance_cli.tables.table import Table


def read_numbers(table: Table, column: str, flag: str) -> Floats:
    """A column that must hold numbers; NaN where it is missing."""
    parts = list(table.map(partial(_numbers, table.source.reading), [column], "Reading numbers"))
    numbers, is_word = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if (wrong := is_word | np.isinf(numbers)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{flag} needs numbers in {quoted(column)}, but {table.position(row)} has "
            f"{quoted(str(table.cell(row, column)))}.",
            "Mend it, name it with --na if it means missing, or name the mark with --decimal.",
        )
    return numbers


def _numbers(reading: Reading, part: pa.Table) -> tuple[Floats, Mask]:
    cells = read_cells(part.column(0), reading)
    return cells.numbers.astype(float), np.isnan(cells.numbers) & ~cells.missing()


def parse_bins(text: str) -> list[tuple[bool, float]]:
    """Each edge as (is a quantile, value)."""
    try:
        items = [item.strip().lower() for item in text.split(",")]
        edges = [(item.startswith("q"), float(item.removeprefix("q"))) for item in items]
        if all(0 < value < 1 if quantile else np.isfinite(value) for quantile, value in edges):
            return edges
    except ValueError:
        pass
    raise UsageError(
        f"--bins {text} is not a list of edges.",
        "Write edges as 100,1000, or quantiles between 0 and 1 as q0.05,q0.95.",
    )


def find_edges(text: str, values: Floats) -> list[float]:
    present = values[~np.isnan(values)]
    edges = {
        float(f"{np.quantile(present, value):.12g}") if quantile and len(present) else value
        for quantile, value in parse_bins(text)
    }
    return sorted(edges)


def bin_of(values: Floats, edges: list[float]) -> Codes:
    codes = np.searchsorted(edges, values).astype(np.int16)
    codes[np.isnan(values)] = UNLABELLED
    return codes


def binned(column: str, values: Floats, edges: list[float], reading: Reading) -> Labels:
    shown = [f"{edge:.12g}" for edge in edges]
    names = [f"<={shown[0]}", *(f"({a},{b}]" for a, b in pairwise(shown)), f">{shown[-1]}"]
    return Labels(column, bin_of(values, edges), names, reading, values, edges)
