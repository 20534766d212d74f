"""The first records of a CSV file, and the dialect that they show."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from balance_cli.errors import InputError, UsageError
from balance_cli.settings import Reading
from balance_cli.tables.csv.tokens import Dialect, find_records

SEPARATORS = "\t;|,"  # on a tie the first wins: commas also turn up inside numbers and text
SAMPLE_RECORDS = 200
SAMPLE_BYTES = 65_536
MIN_RECORDS = 12
MANY_COMMAS = 10  # different numbers; a few such as `1,2` may be lists

_COMMA_DECIMAL = re.compile(r"[-+]?(0,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+|[\d.]+\.\d{3},\d+)")
_POINT_DECIMAL = re.compile(r"[-+]?(0\.\d+|\d+\.(\d\d?|\d{4,})|\d{4,}\.\d+|[\d,]+,\d{3}[.,]\d+)")
_POINTED_CELL = re.compile(rb'(?m)(?:^|;)[ "]*(-?\d+\.\d+)[ "]*(?=;|\r|$)')
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class SampledRow(NamedTuple):
    start: int
    end: int
    cells: list[str]


def dialect_asked(reading: Reading) -> Dialect:
    """Its separator is empty unless the user has named one."""

    def mark(flag: str, typed: str, example: str) -> str:
        if len(typed) > 1 or not typed.isascii() or typed.isalnum() or typed in ("\r", "\n"):
            raise UsageError(
                f"{flag} {typed} is not one plain character.", f"Try {flag} {example}."
            )
        return typed

    sep, quote = reading.sep or "", reading.quote or '"'
    sep = mark("--sep", "\t" if sep.lower() in ("\\t", "tab") else sep, "';' or --sep tab")
    quote = mark("--quote", "" if quote.lower() == "none" else quote, "none")
    escape = mark("--escape", "" if reading.escape == quote else reading.escape or "", "'\\'")
    if sep and sep in (quote, escape):
        raise UsageError(f"{sep} cannot both separate and quote cells.", "Choose another --sep.")
    return Dialect(sep, quote=quote, escape=escape)


def split_cells(record: bytes, dialect: Dialect) -> list[str]:
    text = record.decode(errors="replace")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    marks: Any = {
        "delimiter": dialect.sep,
        "quotechar": dialect.quote or None,
        "escapechar": dialect.escape or None,
        "quoting": csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
    }
    return next(csv.reader([text], skipinitialspace=dialect.padded, **marks), [])


def sample_lines(head: bytes, dialect: Dialect) -> list[SampledRow]:
    records = find_records(head, dialect)
    count = min(SAMPLE_RECORDS, max(MIN_RECORDS, int(records.ends.searchsorted(SAMPLE_BYTES))))
    spans = zip(records.starts[:count].tolist(), records.ends[:count].tolist(), strict=True)
    return [SampledRow(start, end, split_cells(head[start:end], dialect)) for start, end in spans]


def usual_width(lines: list[SampledRow]) -> int:
    """The commonest number of cells; on a tie, the widest."""
    widths = Counter(len(line.cells) for line in lines)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def find_dialect(head: bytes, asked: Dialect) -> Dialect:
    """The separator that cuts the most records to one width, and how the file spaces them."""
    head = head[: max(SAMPLE_BYTES, *(4 * head.find(end) for end in (b"\n", b"\r")))]
    head = head if re.search(rb"[\r\n]", head) else head + b"\n"

    def evenness(sep: str) -> tuple[int, int]:
        lines = sample_lines(head, replace(asked, sep=sep, padded=True))
        width = usual_width(lines)
        even = sum(len(line.cells) == width for line in lines)
        return even if width > 1 else 0, width

    if not (sep := asked.sep):
        present = [
            s for s in SEPARATORS if s.encode() in head and s not in (asked.quote, asked.escape)
        ] or [","]
        sep = max(present, key=evenness) if len(present) > 1 else present[0]
    line_end = re.search(rb"\r\n|\n|\r", re.sub(rb'"[^"]*"', b"", head[:SAMPLE_BYTES]))
    dialect = replace(asked, sep=sep, newline=line_end[0].decode() if line_end else "\n")
    body = head[len(head) // 2 :] if head.count(b"\n") > 3 else head
    padded = sep != " " and 2 * body.count(sep.encode() + b" ") > body.count(sep.encode())
    if padded:  # prose inside quotes has spaces after its commas too
        cells = [c for line in sample_lines(head, dialect)[-20:] for c in line.cells[1:] if c]
        padded = 2 * sum(cell.startswith(" ") for cell in cells) > len(cells)
    return replace(dialect, padded=padded)


def decimal_mark(name: str, rows: list[SampledRow], sep: str) -> str | None:
    """The mark that the sample proves, if it proves just one. `1,234` proves nothing."""
    columns = [
        {cell.strip() for cell in column}
        for column in zip_longest(*(row.cells for row in rows), fillvalue="")
    ]
    cells = set().union(*columns)
    commas = set(filter(_COMMA_DECIMAL.fullmatch, cells))
    if any(map(_POINT_DECIMAL.fullmatch, cells)):
        return None if commas else "."
    if sep == ",":
        return None  # between commas, a quoted "1,2" is as likely to be a list
    # `1.125` in a column with no decimal comma of its own.
    unsure = sorted(
        cell for c in columns if not c & commas for cell in c if _GROUPED.fullmatch(cell)
    )
    if not unsure or (sep == ";" and len(commas) >= MANY_COMMAS):
        return "," if commas else None
    # Semicolons come from places that write a thousand as 1.000.
    if sep == ";" or len(commas) >= MANY_COMMAS:
        raise _unsure_of_point(name, unsure[0])
    return None


def points_are_decimal(name: str, block: bytes) -> bool:
    """For rows between semicolons, past a sample that had no fraction to judge by."""
    has_points = re.search(rb"\.\d", block)
    cells = [cell.decode() for cell in _POINTED_CELL.findall(block)] if has_points else []
    if any(map(_POINT_DECIMAL.fullmatch, cells)):
        return True
    if unsure := next(filter(_GROUPED.fullmatch, cells), None):
        raise _unsure_of_point(name, unsure)
    return False


def _unsure_of_point(name: str, number: str) -> InputError:
    return InputError(
        f'{name} has numbers such as "{number}", where the point may mark thousands.',
        "Pass --decimal , if it does, or --decimal . if it marks decimals.",
    )
