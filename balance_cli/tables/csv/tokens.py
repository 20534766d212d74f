"""Where records and cells lie in a block of CSV bytes.

Kept rows are copied and new rows reuse their parents' cells, quotes and all, which takes byte
offsets that no CSV library exposes. The quoting rules are those of Python's `csv` module.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from balance_cli.sampling.arrays import Mask, Rows, blocks, rank_in_run, run_starts
from balance_cli.tables.arrow import from_numpy, over_bytes, raw_text, text, to_numpy
from balance_cli.tables.csv.bits import Bits

GROUP_CELLS = 60_000
FEW_COLUMNS = 8  # times fewer than a table's, and their separators are found without the others

Bytes = NDArray[np.uint8]
QUOTE, SPACE, TAB, LF, CR, LETTER = b'" \t\n\rx'


@dataclass(frozen=True)
class Dialect:
    sep: str = ","
    padded: bool = False  # spaces after a separator belong to it
    newline: str = "\n"
    quote: str = '"'  # empty if there is none
    escape: str = ""

    @property
    def is_standard(self) -> bool:
        return self.quote == '"' and not (self.escape or self.padded)

    def standardised(self, data: Bytes) -> Bytes:
        """The same bytes with `"` as the quote, and a plain letter for whatever is only text."""
        if self.quote == '"' and not self.escape:
            return data
        plain = np.where(data == QUOTE, LETTER, data)
        if self.quote:
            plain[data == ord(self.quote)] = QUOTE
        if self.escape:
            marks = np.flatnonzero(data[:-1] == ord(self.escape))
            escaping = marks[rank_in_run(marks - np.arange(len(marks))) % 2 == 0]
            plain[escaping + 1] = LETTER
        return plain


class Records(NamedTuple):
    """The complete records at the start of a block, less the blank ones."""

    starts: Rows
    ends: Rows  # past the line end
    size: int  # bytes that they take, blank records included
    quotes_matter: bool  # some quoted cell holds a separator or a line break
    quotes_span_lines: bool
    broken_quote: int | None  # where a quote opens that is never properly closed


def _among(values: Bytes, *wanted: int) -> Mask:
    table = np.zeros(256, bool)
    table[list(wanted)] = True
    return table.take(values)


def _opens_cell(data: Bytes, positions: Rows, dialect: Dialect, *also: int) -> Mask:
    before = positions - 1
    while dialect.padded and (spaces := (data[before] == SPACE) & (before >= 0)).any():
        before -= spaces
    return _among(data[before], ord(dialect.sep), LF, CR, *also) | (before < 0)


def quote_edges(data: Bytes, dialect: Dialect) -> Rows:
    """Positions at which quoting turns on, off, on, off..."""
    quotes = np.flatnonzero(data == QUOTE)
    opening = quotes[::2]
    if (_opens_cell(data, opening, dialect) | (data[opening - 1] == QUOTE)).all():
        return quotes  # no stray quote, so counting is enough
    # A run of quotes matters only if its length is odd. At a cell's start it toggles quoting;
    # anywhere else it closes a quoted cell or is a stray, and either way quoting is off after it.
    first = np.flatnonzero(run_starts(quotes - np.arange(len(quotes))))
    length = np.diff(first, append=len(quotes))
    first, length = quotes[first[length % 2 == 1]], length[length % 2 == 1]
    toggles = _opens_cell(data, first, dialect)
    count = np.cumsum(toggles)
    inside = (count - np.maximum.accumulate(count * ~toggles)) % 2 == 1
    return np.where(inside, first, first + length - 1)[np.diff(inside, prepend=False)]


def _inside(edges: Rows, size: int) -> Mask:
    state = np.zeros(len(edges) + 1, bool)
    state[1::2] = True
    return state.repeat(np.diff(edges, prepend=0, append=size))


def find_records(block: bytes, dialect: Dialect) -> Records:
    """`block` starts at a record, and does not end halfway through a CRLF."""
    data = dialect.standardised(np.frombuffer(block, np.uint8))
    breaks = data == LF
    if b"\r" in block:
        breaks |= (data == CR) > np.append(breaks[1:], False)
    quotes_matter, span_lines, broken = False, False, None
    if dialect.quote and dialect.quote.encode() in block:
        edges = quote_edges(data, dialect)
        inside = _inside(edges, len(data))
        quoted_breaks = breaks & inside
        quotes_matter = bool(((data == ord(dialect.sep)) & inside).any())
        if span_lines := bool(quoted_breaks.any()):
            quotes_matter, breaks = True, breaks ^ quoted_breaks
            broken = _broken_quote(data, edges, np.flatnonzero(quoted_breaks), dialect)
    ends = (np.flatnonzero(breaks) + 1).astype(np.int32)
    offsets = np.concatenate([np.zeros(1, np.int32), ends])
    filled = ~_blank(data, offsets, dialect)
    starts, size = offsets[:-1][filled], int(offsets[-1])
    return Records(starts, ends[filled], size, quotes_matter, span_lines, broken)


def _broken_quote(data: Bytes, edges: Rows, quoted_breaks: Rows, dialect: Dialect) -> int | None:
    """A quote that spans lines and closes in mid-cell has swallowed rows up to some later quote."""
    closing = np.unique(np.searchsorted(edges, quoted_breaks))
    closing = closing[closing < len(edges)]
    closing = closing[edges[closing] + 1 < len(data)]
    after = edges[closing] + 1
    while dialect.sep != " " and (spaces := (data[after] == SPACE) & (after < len(data) - 1)).any():
        after += spaces
    proper = _among(data[after], ord(dialect.sep), LF, CR, SPACE) | (
        data[edges[closing] + 1] == QUOTE
    )
    return None if proper.all() else int(edges[closing[~proper][0] - 1])


def _blank(data: Bytes, offsets: Rows, dialect: Dialect) -> Mask:
    """Records of nothing but separators, spaces and empty quotes."""
    blank = np.ones(len(offsets) - 1, bool)
    for byte in range(2):
        at = np.minimum(offsets[:-1] + byte, offsets[1:] - 1)
        blank &= _among(data[at], ord(dialect.sep), SPACE, TAB, LF, CR, QUOTE)
    if blank.any():
        suspects = over_bytes(data, offsets).take(from_numpy(np.flatnonzero(blank)))
        pattern = rf'^(?:[\s\x{ord(dialect.sep):02x}]|" *")*$'
        blank[blank] = to_numpy(pc.match_substring_regex(suspects, pattern), bool)
    return blank


def slices(data: Bytes, starts: Rows, ends: Rows) -> pa.Array:
    """The text of each span; those of a matrix, column by column. Spans must not overlap."""
    offsets = np.zeros(2 * starts.size + 1, np.int32)
    spans = offsets[:-1].reshape(*starts.shape, 2)
    spans[..., 0], spans[..., 1], offsets[-1] = starts, ends, len(data)
    wanted = np.arange(0, 2 * starts.size, 2, dtype=np.int32).reshape(starts.shape).T
    return pc.take(over_bytes(data, offsets), from_numpy(wanted.ravel()), boundscheck=False)


class RaggedRowError(Exception):
    """Its arguments are the row, and the number of cells that it has."""


class CellGrid:
    """The cells of whole, non-blank records that lie back to back."""

    def __init__(self, lines: pa.Array, dialect: Dialect, width: int, quotes_matter: bool) -> None:
        data, offsets = raw_text(lines)
        self.data, self.dialect, self.starts = data, dialect, offsets[:-1]
        stops = offsets[1:] - 1
        self.stops = stops - ((self.data[stops] == LF) & (self.data[stops - 1] == CR))
        plain = dialect.standardised(data)
        self.is_sep, self.inner = plain == ord(dialect.sep), width - 1
        if quotes_matter:
            self.is_sep &= ~_inside(quote_edges(plain, dialect), len(data))
        self.bits = Bits.of(self.is_sep)
        if ((cells := np.diff(self.bits.before(offsets)) + 1) != width).any():
            row = int((cells != width).argmax())
            raise RaggedRowError(row, int(cells[row]))

    def raw(self, columns: Sequence[int]) -> list[pa.Array]:
        """The cells as written, with their quotes and padding."""
        return self._by_group(columns, partial(slices, self.data))

    def values(self, columns: Sequence[int], has_quotes: bool) -> list[pa.Array]:
        return self._by_group(columns, partial(self._values, has_quotes))

    def fills_last_column(self) -> Mask:
        return np.diff(raw_text(self.values([self.inner], has_quotes=True)[0])[1]) > 0

    def _by_group(self, columns: Sequence[int], cut: Callable[..., pa.Array]) -> list[pa.Array]:
        """Cut many short columns at once, as calls would otherwise cost more than the work."""
        ordered, rows = sorted(set(columns)), len(self.starts)
        edge_after, cells = self._edges(ordered), dict[int, pa.Array]()
        for block in blocks(len(ordered), GROUP_CELLS // rows + 1):
            group = np.array(ordered[block])
            joined = cut(edge_after(group - 1) + 1, edge_after(group))
            cells |= {c: joined.slice(at * rows, rows) for at, c in enumerate(ordered[block])}
        return [cells[column] for column in columns]

    def _edges(self, columns: list[int]) -> Callable[[Rows], Rows]:
        """For ascending columns, the byte after each cell; for column -1, before the row."""
        rows, beside = len(self.starts), {*columns, *(column - 1 for column in columns)}
        wanted = np.array(sorted(beside - {-1, self.inner}), int)
        if FEW_COLUMNS * len(wanted) < self.inner:
            seps = self.bits.nth((np.arange(rows) * self.inner)[:, None] + wanted)
        else:
            wanted = np.arange(self.inner)
            seps = np.flatnonzero(self.is_sep).reshape(rows, self.inner)

        def edge_after(group: Rows) -> Rows:
            places = np.searchsorted(wanted, group)
            edges = (
                seps.take(places, 1, mode="clip")
                if seps.size
                else np.empty((rows, len(group)), int)
            )
            if group[0] < 0:
                edges[:, 0] = self.starts - 1
            if group[-1] == self.inner:
                edges[:, -1] = self.stops
            return edges

        return edge_after

    def _values(self, has_quotes: bool, starts: Rows, stops: Rows) -> pa.Array:
        while self.dialect.padded and (spaces := self.data.take(starts) == SPACE).any():
            starts = starts + spaces
        if self.dialect.quote != '"' or self.dialect.escape:
            return _unquoted(slices(self.data, starts, stops), self.dialect)
        if not has_quotes or not (opens := self.data.take(starts) == QUOTE).any():
            return slices(self.data, starts, stops)
        closed = opens & (self.data.take(stops - 1) == QUOTE) & (stops - starts > 1)
        cells = slices(self.data, starts + closed, stops - closed)
        if not (raw_text(cells)[0] == QUOTE).any():
            return cells
        # Rare enough to be slow: doubled quotes, or text after the closing quote.
        written = slices(self.data, starts, stops)
        parts = pc.extract_regex(written, r'(?s)^"(?P<inside>(?:[^"]|"")*)"(?P<after>.*)')
        inside = pc.replace_substring(parts.field("inside"), '""', '"')
        unquoted = pc.binary_join_element_wise(inside, parts.field("after"), text(""))
        return pc.if_else(parts.is_valid(), unquoted, written)


def _unquoted(cells: pa.Array, dialect: Dialect) -> pa.Array:
    """For a dialect of the user's own."""
    quote, escape, sep = (
        f"\\x{ord(c):02x}" if c else "" for c in (dialect.quote, dialect.escape, dialect.sep)
    )
    if quote:
        is_quoted = pc.starts_with(cells, dialect.quote)
        inner = pc.replace_substring_regex(cells, rf"(?s)^{quote}(.*){quote} *$", r"\1")
        pair = rf"({escape}.)|{quote}({quote})" if escape else rf"({quote}){quote}()"
        cells = pc.if_else(is_quoted, pc.replace_substring_regex(inner, pair, r"\1\2"), cells)
    if escape:
        cells = pc.replace_substring_regex(cells, rf"{escape}([{quote}{escape}{sep}\r\n])", r"\1")
    return cells
