"""A table is some rows of a source, and every pass over it is a map over its pieces."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import listed
from balance_cli.runtime.workers import Place, each
from balance_cli.sampling.arrays import Rows
from balance_cli.settings import Reading
from balance_cli.tables.arrow import take

if TYPE_CHECKING:
    from balance_cli.tables.csv.layout import Layout

Answer = TypeVar("Answer")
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
    place: Place = "threads"  # where its pieces can be read
    layout: "Layout | None" = None  # of a text file, whose cells have no types
    format: str = "csv"  # in which it is written again, unless a suffix says otherwise

    @property
    def rows(self) -> int: ...

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator[Piece]:
        """`rows` is a hint that only so many of the first will be used."""

    def writer_options(self, as_parquet: bool) -> dict[str, Any]:
        """How to store its cells as it does. It refuses if some would lose their meaning."""
        return {}

    @property
    def taken_names(self) -> list[str]:
        """Those that an appended column cannot have."""
        return list(self.schema.names)

    def reveal(self, names: Sequence[str]) -> None:
        """Make a column of each of these that lies inside another column's cells."""
        return None

    def allow_absent(self, name: str) -> bool:
        """Give it this column, all blank, if its format leaves such columns out."""
        return False

    def position(self, row: int) -> str:
        """Where a user will find this row."""
        return f"row {row + 1}"


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows.", "Check the step that makes it.")


def check_columns(source: Source) -> None:
    names = source.schema.names
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Drop the columns that the model will not use.",
        )
    if repeats := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source.name} has two columns named {listed(repeats)}.", "Rename one.")


@dataclass(frozen=True)
class Selection:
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
    profiles: dict[str, Any] = field(default_factory=dict)  # of the columns read so far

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

    def cell(self, row: int, column: str) -> Any:
        return self.subset(np.array([row])).head([column], 1).column(0)[0].as_py()

    def position(self, row: int) -> str:
        return f"{self.source.position(int(self.in_source(np.array([row]))[0]))} of {self.name}"

    def selection_in(self, piece: Piece) -> Selection:
        if self.rows is None:
            return Selection(piece, None, piece.start)
        edges = np.array([piece.start, piece.start + piece.rows], self.rows.dtype)
        first, last = np.searchsorted(self.rows, edges).tolist()
        whole = last - first == piece.rows
        return Selection(piece, None if whole else self.rows[first:last] - piece.start, first)

    def selections(self, columns: Sequence[str]) -> Iterator[Selection]:
        reach = int(self.rows[-1]) + 1 if self.rows is not None and len(self.rows) else None
        for selection in filter(len, map(self.selection_in, self.source.pieces(columns, reach))):
            yield selection
            if self.rows is not None and selection.start + len(selection) == len(self.rows):
                break  # later pieces need not be decoded

    def map(
        self, function: Callable[[pa.Table], Answer], columns: Sequence[str], doing: str
    ) -> Iterator[Answer]:
        """Yield the function's result for these columns of each part, in order."""
        on_part = partial(_read_and_call, function, columns)
        return each(on_part, self.selections(columns) if columns else (), doing, self.source.place)

    def map_each(
        self, jobs: Sequence[tuple[Callable[[pa.Table], Any], Sequence[str]]], doing: str
    ) -> list[tuple[Any, ...]]:
        """What `map` would yield for each function and its columns, from one pass."""
        columns = list(dict.fromkeys(name for _, names in jobs for name in names))
        return list(zip(*self.map(partial(_call_each, jobs), columns, doing), strict=True))

    def head(self, columns: Sequence[str], count: int) -> pa.Table:
        first = Table(self.source, self.in_source(np.arange(min(count, len(self)))))
        return pa.concat_tables(selection.read(columns) for selection in first.selections(columns))


def _read_and_call(
    function: Callable[[pa.Table], Answer], columns: Sequence[str], part: Selection
) -> Answer:
    return function(part.read(columns))


def _call_each(jobs: Sequence[tuple[Callable[..., Any], Sequence[str]]], part: pa.Table) -> Any:
    return [function(part.select(list(names))) for function, names in jobs]
