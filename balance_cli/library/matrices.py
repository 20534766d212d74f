"""A matrix of one plain numeric type, read and rebuilt a block at a time with no copy between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from balance_cli.output.apply import new_rows
from balance_cli.output.new_rows import Output
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Rows, blocks
from balance_cli.sampling.synthesis import likenesses
from balance_cli.settings import Reading
from balance_cli.tables.arrow import from_numpy, to_numpy, whole
from balance_cli.tables.frames import batch_rows
from balance_cli.tables.table import Piece, Source, check_columns

CACHED_CELLS = 30_000  # are turned from rows to columns at a time


def as_matrix(x: Any) -> NDArray[Any] | None:
    """If it is such an array, or such a pandas table."""
    if not (type(x) is np.ndarray or hasattr(x, "iloc")) or x.ndim != 2 or not x.size:
        return None
    kind, *others = {x.dtype} if isinstance(x, np.ndarray) else set(x.dtypes)
    is_plain = isinstance(kind, np.dtype) and kind.isnative and kind.char in "fdbBhHiIlLqQ"
    return np.asarray(x) if is_plain and not others else None


class MatrixSource(Source):
    """The last of the names is that of the labels."""

    def __init__(self, matrix: NDArray[Any], labels: pa.Array, names: list[str], reading: Reading):
        self.name, self.reading, self.row_names = "X", reading, set()
        self.matrix, self.labels = matrix, labels
        kinds = [pa.from_numpy_dtype(matrix.dtype)] * matrix.shape[1] + [labels.type]
        self.schema = pa.schema(zip(names, kinds, strict=True))
        self.places = {name: place for place, name in enumerate(names[:-1])}
        check_columns(self)

    @property
    def rows(self) -> int:
        return len(self.matrix)

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator[Piece]:
        spans = blocks(self.rows, batch_rows(len(columns)))
        return (_Block(self, span.start, span.stop - span.start) for span in spans)


@dataclass(frozen=True)
class _Block:
    source: MatrixSource
    start: int
    rows: int

    def loaded(self) -> "_Block":
        return self

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table:
        source, span = self.source, slice(self.start, self.start + self.rows)
        cells, labels = source.matrix[span], whole(source.labels[span])
        if rows is not None:
            cells, labels = cells[rows], labels.take(from_numpy(rows))
        if len(columns) > 2 and cells.strides[0] != cells.itemsize:
            cells = _copied(cells, np.empty(cells.shape, cells.dtype, order="F"))
        own = (source.places.get(name) for name in columns)
        arrays = [labels if place is None else from_numpy(cells[:, place]) for place in own]
        return pa.Table.from_arrays(arrays, list(columns))


def _copied(cells: NDArray[Any], into: NDArray[Any]) -> NDArray[Any]:
    for block in blocks(len(cells), CACHED_CELLS // cells.shape[1] + 16):
        into[block] = cells[block]
    return into


def planned_matrix(output: Output, source: MatrixSource) -> NDArray[Any]:
    """Before any shuffle. A new row is its nearer parent, but for its numbers and voted levels."""
    matrix, rows = source.matrix, output.table.in_source(likenesses(output.plan))
    result = np.empty_like(matrix, shape=(len(rows), matrix.shape[1]))
    made = {source.places[name]: name for name in output.made_columns}

    def copy(span: slice) -> None:
        own = rows[span]
        is_run = own[-1] - own[0] == len(own) - 1 and span.stop <= len(output.plan.keep)
        result[span] = matrix[own[0] : own[-1] + 1] if is_run else matrix[own]

    def overwrite(place: int, start: int, new: pa.Table) -> None:
        cells = {
            at: to_numpy(whole(new.column(name)), matrix.dtype.type) for at, name in made.items()
        }
        for block in blocks(new.num_rows, CACHED_CELLS):
            for at, column in cells.items():
                result[start:][block, at] = column[block]

    copied = len(output.plan.keep) if len(made) == matrix.shape[1] else len(rows)
    list(each(copy, blocks(copied, batch_rows(matrix.shape[1]) // 4), "Copying", "threads"))
    list(new_rows(output, overwrite) if made else ())
    return result
