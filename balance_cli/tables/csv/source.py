"""A CSV file as pieces of whole records, indexed during the first pass."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError, UsageError
from balance_cli.runtime.remarks import counted
from balance_cli.sampling.arrays import Rows
from balance_cli.settings import Reading
from balance_cli.tables.arrow import over_bytes, raw_text
from balance_cli.tables.csv.layout import BOM, ESCAPES, Layout, find_layout
from balance_cli.tables.csv.sample import points_are_decimal
from balance_cli.tables.csv.tokens import CellGrid, RaggedRowError, Records, find_records, slices
from balance_cli.tables.table import Source

PIECE_BYTES = 4 << 20
PIECE_BYTES_PER_COLUMN = 16_384  # enough rows that work per column outweighs calls per column
MAX_RECORD_BYTES = 64 << 20
HEAD_BYTES = 1 << 18


class CsvSource(Source):
    layout: Layout

    def __init__(self, name: str, file: pa.NativeFile, reading: Reading) -> None:
        if reading.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal {reading.decimal} is neither . nor ,", "Pass one of them.")
        self.name, self._file = name, file
        self.size = file.size()
        self._newline = b"\n"
        tail = self.bytes_at(max(self.size - HEAD_BYTES, 0), HEAD_BYTES)
        self.layout = find_layout(name, self._head(), tail, reading)
        self._newline = self.layout.dialect.newline.encode()
        self.reading = replace(reading, decimal=self.layout.decimal)
        self.size -= self.layout.cut
        self._pieces: list[CsvPiece] = []
        self._indexed = self.layout.start
        self._has_mark = bool(self.layout.decimal) or self.layout.dialect.sep != ";"
        if self.layout.unnamed_last:
            full = replace(self.layout, names=[*self.layout.names, f"column_{self.layout.width}"])
            trimmed, self.layout = self.layout, full
            if not any(piece.grid(None).fills_last_column().any() for piece in self.pieces(())):
                self.layout = trimmed
        self.schema = pa.schema([(column, pa.string()) for column in self.layout.names])
        self.row_names = {self.layout.names[0]} if self.layout.unnamed_first else set()
        self.column_index = {column: index for index, column in enumerate(self.layout.names)}

    def bytes_at(self, offset: int, size: int) -> bytes:
        """Part of the file, which always seems to end in a line end."""
        block = bytes(self._file.read_at(max(min(size, self.size - offset), 0), offset))
        if offset + len(block) < self.size or block.endswith((b"\n", b"\r")) or not block:
            return block
        return block + self._newline

    def _head(self) -> bytes:
        size = HEAD_BYTES
        while size < min(self.size, 2 * MAX_RECORD_BYTES):
            if len(self.bytes_at(0, size).splitlines()) > 40:
                break
            size *= 4
        head = self.bytes_at(0, size)
        if head.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in head[:4]:
            raise InputError(f"{self.name} is not UTF-8 text.", "Try --encoding utf-16.")
        if len(head.splitlines()[0] if head else b"") > MAX_RECORD_BYTES:
            raise self._too_long(0)
        return head

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces(()))

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator["CsvPiece"]:
        yield from list(self._pieces)
        while self._indexed < self.size:
            piece = self._next_piece()
            self._indexed += piece.records.size
            if piece.rows:
                self._pieces.append(replace(piece, block=None))
                yield piece
        if not self._pieces:
            raise InputError(
                f"{self.name} has a header but no rows.", "Check the step that makes it."
            )

    def _next_piece(self) -> "CsvPiece":
        offset = self._indexed
        size = min(max(PIECE_BYTES, PIECE_BYTES_PER_COLUMN * self.layout.width), 32 << 20)
        while True:
            block = self.bytes_at(offset, size)
            if offset + size < self.size:
                block = block.removesuffix(b"\r")
            records = find_records(block, self.layout.dialect)
            if records.broken_quote is not None:
                raise self._unclosed(offset + records.broken_quote)
            if records.size:
                break
            if size >= MAX_RECORD_BYTES:
                raise self._too_long(offset)
            if offset + size >= self.size:
                raise self._unclosed(offset)
            size = min(size * 4, MAX_RECORD_BYTES)
        if records.quotes_span_lines and not self.reading.quote:
            self._check_no_rows_in_quotes(block, records, offset)
        self._has_mark = self._has_mark or points_are_decimal(self.name, block[: records.size])
        if not self._pieces:
            self._check_text(self.bytes_at(0, offset), 0)
        if not block.isascii():
            self._check_text(block[: records.size], offset)
        last = self._pieces[-1] if self._pieces else None
        start = last.start + last.rows if last else 0
        return CsvPiece(self, offset, start, records, b'"' in block, block)

    def _check_text(self, block: bytes, offset: int) -> None:
        try:
            block.decode()
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.line_at(offset + error.start)} of {self.name} is not UTF-8 text.",
                "Name the file's encoding, such as --encoding cp1252.",
            ) from None

    def _check_no_rows_in_quotes(self, block: bytes, records: Records, offset: int) -> None:
        """An inch mark can close a stray quote rows later. Each line between is then a row."""
        sep, width = self.layout.dialect.sep.encode(), self.layout.width
        breaks = np.flatnonzero(np.frombuffer(block, np.uint8) == ord(self._newline[-1:]))
        before, after = np.searchsorted(breaks, [records.starts, records.ends])
        several = np.flatnonzero(after - before > 1)
        rows = [block[records.starts[n] : records.ends[n]].splitlines() for n in several[:50]]
        if all(line.count(sep) == width - 1 for lines in rows for line in lines):
            swallowed = sum(len(lines) - 1 for lines in rows) * (width - 1)
            if swallowed >= (1 if sep == b"\t" else 4):
                raise InputError(
                    f"{self.line_at(offset + records.starts[several[0]])} of {self.name} opens a "
                    f"quote that spans {len(rows[0])} lines, each of which looks like a row.",
                    "Pass --quote none if quotes are text, or --quote '\"' if that is one cell.",
                )

    def _unclosed(self, offset: int) -> InputError:
        remedy = "Close it, or pass --quote none if quotes are only text."
        if b'\\"' in self.bytes_at(offset, HEAD_BYTES) and not self.reading.escape:
            remedy = ESCAPES
        cause = f"{self.line_at(offset)} of {self.name} opens a quote that is never closed."
        return InputError(cause, remedy)

    def _too_long(self, offset: int) -> InputError:
        return InputError(
            f"the record at {self.line_at(offset)} of {self.name} is longer than the limit of "
            f"{MAX_RECORD_BYTES >> 20} MiB.",
            "Look for an unclosed quote there, or pass --quote none.",
        )

    def line_at(self, offset: int) -> str:
        feeds = returns = 0
        for start in range(0, offset, PIECE_BYTES):
            block = self._file.read_at(min(PIECE_BYTES, offset - start), start)
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
        return f"line {max(feeds, returns) + 1}"

    def position(self, row: int) -> str:
        piece = next(piece for piece in self._pieces if row < piece.start + piece.rows)
        return self.line_at(piece.offset + int(piece.records.starts[row - piece.start]))


@dataclass(frozen=True)
class CsvPiece:
    source: CsvSource
    offset: int
    start: int
    records: Records
    has_quotes: bool
    block: bytes | None  # still at hand in the pass that indexes it

    @property
    def rows(self) -> int:
        return len(self.records.starts)

    def loaded(self) -> "CsvPiece":
        return replace(
            self, block=self.block or self.source.bytes_at(self.offset, self.records.size)
        )

    def lines(self, rows: Rows | None) -> pa.Array:
        """The records exactly as written, each with its line end."""
        starts, ends, size = self.records[:3]
        block = self.loaded().block or b""
        if len(block) < size:
            raise InputError(f"{self.source.name} changed while it was being read.")
        if rows is None and starts[0] == 0 and (starts[1:] == ends[:-1]).all():
            return over_bytes(block, np.append(starts, ends[-1]))
        which = slice(None) if rows is None else rows
        return slices(np.frombuffer(block, np.uint8), starts[which], ends[which])

    def grid(self, rows: Rows | None) -> CellGrid:
        layout = self.source.layout
        try:
            grid = CellGrid(
                self.lines(rows), layout.dialect, layout.width, self.records.quotes_matter
            )
            if layout.width > len(layout.names) and (extra := grid.fills_last_column()).any():
                raise RaggedRowError(int(extra.argmax()), layout.width)
        except RaggedRowError as error:
            row, cells = error.args
            raise self._ragged(int(row if rows is None else rows[row]), cells) from None
        return grid

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table:
        layout = self.source.layout
        is_regular = layout.dialect.is_standard and layout.width == len(layout.names)
        if is_regular and 4 * len(columns) > layout.width:
            with suppress(pa.ArrowInvalid):  # a ragged row, which the grid will name
                return _by_arrow(self.lines(rows), layout, columns)
        grid, index = self.grid(rows), self.source.column_index
        cells = grid.values([index[column] for column in columns], self.has_quotes)
        return pa.Table.from_arrays(cells, list(columns))

    def _ragged(self, row: int, cells: int) -> InputError:
        source = self.source
        remedy = "Mend that line, or name the separator with --sep."
        line = self.lines(np.array([row]))[0].as_py()
        if '\\"' in line and not source.reading.escape:
            remedy = ESCAPES
        elif '"' in line and source.layout.dialect.quote == '"':
            remedy = "Mend that line, or pass --quote none if quotes are only text."
        elif re.search(rf"(^|\W)'.*{re.escape(source.layout.dialect.sep)}.*'", line):
            remedy = """Mend that line, or pass --quote "'" if that mark quotes cells."""
        elif self.offset + int(self.records.ends[row]) >= source.size - 2:
            remedy = "The file may be cut off. If that line is a footer, pass --totals-row."
        elif self.start + row == 0:
            remedy += " If the header is lower down, pass --skip-rows N."
        return InputError(
            f"{source.position(self.start + row)} of {source.name} has {counted(cells, 'cell')}, "
            f"and the table has {counted(len(source.layout.names), 'column')}.",
            remedy,
        )


def _by_arrow(lines: pa.Array, layout: Layout, columns: Sequence[str]) -> pa.Table:
    """Twice as fast as the grid for most of a row's cells, but it cannot tell where they lie."""
    from pyarrow import csv

    data, wanted = raw_text(lines)[0], list(dict.fromkeys(columns))
    if data[:3].tobytes() == BOM:
        raise pa.ArrowInvalid("it would be dropped")
    table = csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=layout.names),
        csv.ParseOptions(delimiter=layout.dialect.sep, newlines_in_values=True),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
        ),
    )
    return table.select(list(columns))
