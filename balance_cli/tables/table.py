"""A table is some rows of a source, and every pass over it is a map over its pieces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa

from balance_cli.runtime.workers import Place, each
from balance_cli.sampling.arrays import Rows
from balance_cli.settings import Reading
from balance_cli.tables.arrow import take

Result = TypeVar("Result")
MAX_COLUMNS = 100_000


class Piece(Protocol):
    """Consecutive rows that can be read without the others."""

    @property
    def start(self) -> int: ...

    @property
    def rows(self) -> int: ...

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table: ...

    def loaded(self) -> "Piece":
        """The same piece, ready to be read several times over."""


@dataclass(frozen=True)
class Batch:
    """Rows already decoded. Streaming these keeps memory flat whatever the row group's size."""

    table: pa.Table
    start: int

    @property
    def rows(self) -> int:
        return int(self.table.num_rows)

    def loaded(self) -> "Batch":
        return self

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table:
        table = self.table.select(list(columns))
        return table if rows is None else take(table, rows)


class Source(Protocol):
    name: str
    schema: pa.Schema  # all strings for CSV
    reading: Reading  # as given, plus what the file itself settled
    row_names: set[str]  # columns that the format marks as an index
    place: Place

    @property
    def rows(self) -> int: ...

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]: ...

    def __hash__(self) -> int: ...

    def position(self, row: int) -> str:
        """Where a user will find this row: "line 12"."""


@dataclass(frozen=True)
class Part:
    """The table's rows within one piece."""

    piece: Piece
    rows: Rows | None  # within the piece; None for all
    start: int  # within the table

    def __len__(self) -> int:
        return self.piece.rows if self.rows is None else len(self.rows)

    def read(self, columns: Sequence[str]) -> pa.Table:
        return self.piece.read(columns, self.rows)


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    rows: Rows | None = None  # ascending; None for all

    def __len__(self) -> int:
        return self.source.rows if self.rows is None else len(self.rows)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def columns(self) -> list[str]:
        return list(self.source.schema.names)

    def in_source(self, rows: Rows) -> Rows:
        return rows if self.rows is None else self.rows[rows]

    def subset(self, rows: Rows | None) -> "Table":
        whole = rows is None or len(rows) == len(self)
        return self if whole or rows is None else Table(self.source, self.in_source(rows))

    def position(self, row: int) -> str:
        return f"{self.source.position(int(self.in_source(np.array([row]))[0]))} of {self.name}"

    def part_of(self, piece: Piece) -> Part:
        if self.rows is None:
            return Part(piece, None, piece.start)
        edges = np.array([piece.start, piece.start + piece.rows], self.rows.dtype)
        first, last = np.searchsorted(self.rows, edges).tolist()
        whole = last - first == piece.rows
        return Part(piece, None if whole else self.rows[first:last] - piece.start, first)

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        return filter(len, map(self.part_of, self.source.pieces(columns)))

    def map(
        self, function: Callable[[pa.Table], Result], columns: Sequence[str], doing: str
    ) -> Iterator[Result]:
        """Yield the function's result for these columns of each part, in order."""
        on_part = partial(_read_and_call, function, columns)
        return each(on_part, self.parts(columns), doing, self.source.place)

    def head(self, columns: Sequence[str], count: int) -> pa.Table:
        tables = []
        for part in self.parts(columns):
            wanted = min(count - part.start, len(part))
            rows = np.arange(wanted) if part.rows is None else part.rows[:wanted]
            tables.append(part.piece.read(columns, rows))
            if part.start + wanted == count:
                break
        return pa.concat_tables(tables)


def _read_and_call(
    function: Callable[[pa.Table], Result], columns: Sequence[str], part: Part
) -> Result:
    return function(part.read(columns))
