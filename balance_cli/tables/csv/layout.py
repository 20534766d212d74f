"""Which lines of a CSV file are the table: titles, the header, units and totals set apart."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import counted, listed, note
from balance_cli.settings import Reading
from balance_cli.tables.cells import MISSING
from balance_cli.tables.csv.sample import (
    SampledRow,
    decimal_mark,
    dialect_asked,
    find_dialect,
    sample_lines,
    split_cells,
    usual_width,
)
from balance_cli.tables.csv.tokens import Dialect

BOM = b"\xef\xbb\xbf"
MAX_TITLE_LINES = 30
ESCAPES = """It escapes a quote as \\", where CSV has "". Pass --escape '\\'."""

_SEP_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(\r\n|\n|\r)', re.I)
_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale)\s*:?\s*", re.I)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    decimal: str | None
    names: list[str]
    width: int  # one more than the names, if every row ends in a separator
    header: bytes  # as written, with any byte-order mark
    start: int  # of the first data row
    cut: int  # bytes to leave off the end of the file
    unnamed_first: bool
    unnamed_last: bool  # the header ends in a separator too, so that may be a column after all
    first_lines: list[tuple[int, list[str]]]  # line number and cells, for error messages


def find_layout(name: str, head: bytes, tail: bytes, reading: Reading) -> Layout:
    """`head` and `tail` are the two ends of the file, and `head` ends in a line end."""
    bom = BOM if head.startswith(BOM) else b""
    offset, dialect, lines = _sample(head, len(bom), reading)
    if not lines:
        raise InputError(f"{name} is empty.", "Check the step that makes it.")

    def number_of(line: SampledRow) -> int:
        return len(head[: line.start + 1].splitlines())

    if not (reading.quote or reading.escape):
        sep = re.escape(dialect.sep.encode())
        escaped = re.compile(rb'(?:^|%s)"[^"]*\\"[^"\s%s]' % (sep, sep))
        if odd := next(
            (line for line in lines if escaped.search(head[line.start : line.end])), None
        ):
            raise InputError(f"line {number_of(odd)} of {name} is not standard CSV.", ESCAPES)
    first_lines = [(number_of(line), line.cells) for line in lines[:MAX_TITLE_LINES]]
    if reading.skip_rows is None and not reading.no_header and (titles := _titles(lines)):
        lines = lines[titles:]
        note(f"Skipped {counted(number_of(lines[0]) - 1, 'line')} above the header of {name}.")
    header, rows = (None, lines) if reading.no_header else (lines[0], lines[1:])
    if header and reading.skip_rows != 0 and _is_data(header, rows):
        raise InputError(
            f"line {number_of(header)} of {name} looks like data, not a header.",
            "Pass --no-header, and name columns as column_1, column_2 and so on. "
            "If it is the header, pass --skip-rows 0.",
        )
    start = header.end if header else offset
    if rows and reading.units_row:
        start, rows = rows[0].end, rows[1:]
    elif rows and header and reading.units_row is None and _is_units(rows):
        raise InputError(
            f"line {number_of(rows[0])} of {name} has words where other rows have numbers "
            f"({listed(filter(None, rows[0].cells), 4)}), like a row of units.",
            "Pass --units-row to leave it out, --no-units-row if it is data, "
            f"or --skip-rows {number_of(rows[0]) - 1} if it is the header.",
        )
    names, width = _names(header, rows, trusted=reading.skip_rows == 0)
    return Layout(
        dialect=dialect,
        decimal=reading.decimal or decimal_mark(name, rows, dialect.sep),
        names=_distinct(names, name),
        width=width,
        header=bom + (head[header.start : header.end] if header else b""),
        start=start,
        cut=_totals(name, tail, rows, dialect, reading.totals_row),
        unnamed_first=header is not None and not names[0].strip(),
        unnamed_last=len(names) < width == len(header.cells if header else rows[0].cells),
        first_lines=first_lines,
    )


def _sample(head: bytes, offset: int, reading: Reading) -> tuple[int, Dialect, list[SampledRow]]:
    """Where the lines start, past --skip-rows and any `sep=;`; their dialect; and the first few."""
    offset += sum(map(len, head[offset:].splitlines(keepends=True)[: reading.skip_rows or 0]))
    asked = dialect_asked(reading)
    if hint := _SEP_LINE.match(head, offset):
        asked, offset = replace(asked, sep=asked.sep or hint[1].decode()), hint.end()
    dialect = find_dialect(head[offset:], asked)
    lines = sample_lines(head[offset:], dialect)
    return offset, dialect, [SampledRow(a + offset, b + offset, cells) for a, b, cells in lines]


def _filled(line: SampledRow) -> int:
    return sum(bool(cell.strip()) for cell in line.cells)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def _titles(lines: list[SampledRow]) -> int:
    """How many lines come before the first that is as wide as the table and free of numbers."""
    width = usual_width(lines)
    for index, (line, below) in enumerate(pairwise(lines[:MAX_TITLE_LINES])):
        spans_table = abs(len(line.cells) - width) <= 1 and 2 * _filled(line) > width
        spans_table |= len(line.cells) == width == _filled(line) + 1 and not line.cells[0].strip()
        header_below = _filled(below) == width and not any(map(_is_number, below.cells))
        if spans_table and not (_filled(line) < width - 1 + bool(line.cells[0]) and header_below):
            return 0 if any(map(_is_number, line.cells)) else index
    return 0


def _columns(rows: list[SampledRow], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(row.cells for row in rows if len(row.cells) == width), strict=True))


def _is_numeric(column: tuple[str, ...]) -> bool:
    present = [cell for cell in column[:30] if not _is_missing(cell)]
    return bool(present) and all(map(_is_number, present))


def _is_data(header: SampledRow, rows: list[SampledRow]) -> bool:
    """Whether every cell of the first line would be at home in the column below it."""
    cells = [cell.strip() for cell in header.cells]
    if cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1)):
        return False
    evidence = 0
    for cell, column in zip(header.cells, _columns(rows, len(cells)), strict=False):
        numeric = _is_numeric(column)
        fits = _is_number(cell) if numeric else cell.strip() in map(str.strip, column)
        anything_goes = not numeric and len(column) > 4 and 2 * len(set(column)) > len(column)
        if not (fits or anything_goes or _is_missing(cell)):
            return False
        if fits and cell.strip():
            evidence += 2 if numeric else 1
    return evidence >= 2  # a column may well be named after one of its values, such as "spam"


def _is_units(rows: list[SampledRow]) -> bool:
    first, *rest = rows
    pairs = zip(first.cells, _columns(rest, len(first.cells)), strict=False)
    over_numbers = [cell for cell, column in pairs if len(column) > 2 and _is_numeric(column)]
    words = [cell for cell in over_numbers if not _is_missing(cell)]
    lone_code = len(words) == 1 and _filled(first) == len(first.cells) and words[0][-1].isdigit()
    return bool(words) and not lone_code and not any(map(_is_number, words))


def _names(
    header: SampledRow | None, rows: list[SampledRow], trusted: bool
) -> tuple[list[str], int]:
    """The column names, and the number of cells in a data row."""
    width = usual_width(rows or [header] if header else rows)
    names = list(header.cells) if header else [""] * width
    columns = _columns(rows, width)
    ends_blank = bool(columns) and not "".join(columns[-1]).strip()
    if len(names) == width + 1 and not names[-1].strip():
        return names[:-1], width
    if ends_blank and len(names) in (width, width - 1) and not "".join(names[width - 1 :]).strip():
        return names[: width - 1], width
    if len(names) == width - 1 and (trusted or 2 * len(set(columns[0])) > len(rows) > 1):
        return ["", *names], width  # R writes row names, and no header cell for them
    return names, len(names)


def _distinct(names: list[str], file: str) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for index, name in enumerate(names, 1):
        name = name if name.strip() else f"column_{index}"
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} (column {index})")
    if repeats := [name for name, count in seen.items() if count > 1]:
        note(f"{file} repeats {listed(repeats)} in its header; later ones go by their position.")
    return result


def _totals(
    name: str, tail: bytes, rows: list[SampledRow], dialect: Dialect, drop: bool | None
) -> int:
    """How many bytes a final totals line takes, if the user has said to leave it out."""
    content = tail.rstrip(b" \t\r\n" + dialect.sep.encode())
    last = tail[max(content.rfind(b"\n"), content.rfind(b"\r")) + 1 :]
    if drop is None and last.strip() and len(rows) > 1:
        cells = split_cells(last.splitlines()[0], dialect)
        word = next((cell for cell in cells if cell.strip()), "")
        if _TOTAL.fullmatch(word) and not any(word in row.cells for row in rows[:-1]):
            raise InputError(
                f'the last line of {name} starts with "{word}", like a row of totals.',
                "Pass --totals-row to leave it out, or --no-totals-row if it is data.",
            )
    return len(last) if drop else 0
