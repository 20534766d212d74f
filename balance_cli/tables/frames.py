"""Tables in memory: pandas, polars and Arrow.

Arrow reads their cells. Rows are then taken by the table's own library, so that no cell or column
type has to survive a conversion.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from balance_cli.errors import UsageError
from balance_cli.sampling.arrays import Rows, blocks
from balance_cli.settings import Reading
from balance_cli.tables import arrow
from balance_cli.tables.table import Batch, Piece, Source, Table, check_columns, no_rows

BATCH_CELLS = 2_000_000
MAX_BATCH_ROWS = 262_144


def batch_rows(columns: int) -> int:
    return min(max(BATCH_CELLS // columns, 2048), MAX_BATCH_ROWS)


class FrameSource(Source):
    def __init__(self, name: str, cells: pa.Table, reading: Reading) -> None:
        if not cells.num_rows:
            raise no_rows(name)
        self.name, self.reading, self.schema, self._cells = name, reading, cells.schema, cells
        index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
        self.row_names = {column for column in index if isinstance(column, str)}
        check_columns(self)

    @property
    def rows(self) -> int:
        return int(self._cells.num_rows)

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator[Piece]:
        size = batch_rows(len(columns))
        return (Batch(self._cells[block], block.start) for block in blocks(self.rows, size))


class Kind(NamedTuple):
    """What one library's tables can do."""

    cells: Callable[[Any], pa.Table]
    take: Callable[[Any, Rows], Any]
    # With the last cells of these columns, given by place, replaced. It may change the frame.
    ending_in: Callable[[Any, dict[int, pa.ChunkedArray]], Any]
    with_column: Callable[[Any, str, pa.Array], Any]
    select: Callable[[Any, list[int]], Any]


def kind_of(frame: Any) -> Kind:
    for library, name, kind in _KINDS:
        if library in sys.modules and isinstance(frame, getattr(sys.modules[library], name)):
            return kind
    raise UsageError(
        f"a {type(frame).__name__} is not a table.",
        "Pass a pandas or polars DataFrame or an Arrow Table; for files, use the command.",
    )


def as_table(name: str, frame: Any, reading: Reading) -> Table:
    return Table(FrameSource(name, kind_of(frame).cells(frame), reading))


def _pandas_cells(frame: Any) -> pa.Table:
    names = [str(name) for name in frame.columns]
    return pa.Table.from_arrays([_pandas_column(column) for _, column in frame.items()], names)


def _pandas_column(column: Any) -> pa.Array:
    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed objects, which are judged as a CSV's cells
        return pa.array(column.astype(object).map(str, na_action="ignore"), pa.string())


def _pandas_ending_in(frame: Any, endings: dict[int, pa.ChunkedArray]) -> Any:
    import pandas as pd

    columns = [column.reset_index(drop=True) for _, column in frame.items()]
    for place, cells in endings.items():
        column, ending = columns[place], cells.to_pandas(integer_object_nulls=True)
        if hasattr(column, "cat") and not ending.dropna().isin(column.cat.categories).all():
            raise UsageError(f"{column.name} is a category, so it cannot hold new numbers.")
        parts = [column.iloc[: len(column) - len(cells)], ending.astype(column.dtype)]
        columns[place] = pd.concat(parts, ignore_index=True)
    result = pd.concat(columns, axis=1, ignore_index=True)
    result.index, result.columns, result.attrs = frame.index, frame.columns, frame.attrs
    return result


def _polars_cells(frame: Any) -> pa.Table:
    import polars as pl

    objects = pl.col(pl.Object).map_elements(str, return_dtype=pl.String)
    return frame.with_columns(objects, pl.col(pl.Int128).cast(pl.String)).to_arrow()


def _polars_ending_in(frame: Any, endings: dict[int, pa.ChunkedArray]) -> Any:
    import polars as pl

    for place, cells in endings.items():
        column = frame.to_series(place)
        start = column.head(len(column) - len(cells))
        frame.replace_column(place, pl.concat([start, pl.Series(cells).cast(column.dtype)]))
    return frame


def _arrow_ending_in(table: pa.Table, endings: dict[int, pa.ChunkedArray]) -> pa.Table:
    columns = table.columns
    for place, cells in endings.items():
        start = columns[place].slice(0, table.num_rows - len(cells))
        columns[place] = pa.chunked_array(start.chunks + cells.chunks)
    return pa.Table.from_arrays(columns, schema=table.schema)


def _pandas_with(frame: Any, name: str, cells: pa.Array) -> Any:
    return frame.assign(**{name: cells.to_pandas().array})


def _polars_with(frame: Any, name: str, cells: pa.Array) -> Any:
    import polars as pl

    return pl.DataFrame([*frame.get_columns(), pl.Series(name, cells)])


_PANDAS = Kind(
    _pandas_cells,
    lambda frame, rows: frame.take(rows),
    _pandas_ending_in,
    _pandas_with,
    lambda frame, places: frame.iloc[:, places],
)
_POLARS = Kind(
    _polars_cells,
    lambda frame, rows: frame[rows],
    _polars_ending_in,
    _polars_with,
    lambda frame, places: frame[:, places],
)
_ARROW = Kind(
    lambda table: table, arrow.take, _arrow_ending_in, pa.Table.append_column, pa.Table.select
)
_KINDS = (
    ("pandas", "DataFrame", _PANDAS),
    ("polars", "DataFrame", _POLARS),
    ("pyarrow", "Table", _ARROW),
)
