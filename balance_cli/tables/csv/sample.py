"""The first records of a CSV file, and the dialect that they show."""

import csv
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from balance_cli.errors import InputError, UsageError
from balance_cli.tables.csv.tokens import Dialect, find_records

SEPARATORS = "\t;|,"  # on a tie the first wins: commas also turn up inside numbers and text
SAMPLE_RECORDS = 200
SAMPLE_BYTES = 65_536
MIN_RECORDS = 12

_COMMA_DECIMAL = re.compile(r"[-+]?(0,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+|[\d.]+\.\d{3},\d+)")
_POINT_DECIMAL = re.compile(r"[-+]?(0\.\d+|\d+\.(\d\d?|\d{4,})|\d{4,}\.\d+|[\d,]+,\d{3}[.,]\d+)")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class SampledRow(NamedTuple):
    start: int
    end: int
    cells: list[str]


def parse_sep(text: str) -> str:
    sep = {"\\t": "\t", "tab": "\t"}.get(text.lower(), text)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise UsageError(f"--sep {text} is not one plain character.", "Try --sep ';' or --sep tab.")
    return sep


def split_cells(record: bytes, dialect: Dialect) -> list[str]:
    text = record.decode(errors="replace")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return next(csv.reader([text], delimiter=dialect.sep, skipinitialspace=dialect.padded), [])


def sample_lines(head: bytes, dialect: Dialect) -> list[SampledRow]:
    records = find_records(head, dialect)
    count = min(SAMPLE_RECORDS, max(MIN_RECORDS, int(records.ends.searchsorted(SAMPLE_BYTES))))
    spans = zip(records.starts[:count].tolist(), records.ends[:count].tolist(), strict=True)
    return [SampledRow(start, end, split_cells(head[start:end], dialect)) for start, end in spans]


def usual_width(lines: list[SampledRow]) -> int:
    """The commonest number of cells; on a tie, the widest."""
    widths = Counter(len(line.cells) for line in lines)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def find_dialect(head: bytes, sep: str | None) -> Dialect:
    """The separator that cuts the most records to one width, and how the file spaces them."""
    head = head[: max(SAMPLE_BYTES, *(4 * head.find(end) for end in (b"\n", b"\r")))]
    head = head if re.search(rb"[\r\n]", head) else head + b"\n"

    def evenness(sep: str) -> tuple[int, int]:
        lines = sample_lines(head, Dialect(sep, padded=True))
        width = usual_width(lines)
        even = sum(len(line.cells) == width for line in lines)
        return even if width > 1 else 0, width

    if not sep:
        present = [sep for sep in SEPARATORS if sep.encode() in head] or [","]
        sep = max(present, key=evenness) if len(present) > 1 else present[0]
    line_end = re.search(rb"\r\n|\n|\r", re.sub(rb'"[^"]*"', b"", head[:SAMPLE_BYTES]))
    dialect = Dialect(sep, newline=line_end[0].decode() if line_end else "\n")
    body = head[len(head) // 2 :] if head.count(b"\n") > 3 else head
    padded = sep != " " and 2 * body.count(sep.encode() + b" ") > body.count(sep.encode())
    if padded:  # prose inside quotes has spaces after its commas too
        cells = [c for line in sample_lines(head, dialect)[-20:] for c in line.cells[1:] if c]
        padded = 2 * sum(cell.startswith(" ") for cell in cells) > len(cells)
    return replace(dialect, padded=padded)


def decimal_mark(name: str, rows: list[SampledRow], sep: str) -> str | None:
    """The mark that the sample proves, if it proves just one. `1,234` proves nothing."""
    cells = {cell.strip() for row in rows for cell in row.cells}
    point = any(map(_POINT_DECIMAL.fullmatch, cells))
    comma = any(map(_COMMA_DECIMAL.fullmatch, cells))
    if point and not comma:
        return "."
    # Semicolons come from places that write a thousand as 1.000.
    if (
        sep == ";"
        and not (point or comma)
        and (unsure := sorted(filter(_GROUPED.fullmatch, cells)))
    ):
        raise InputError(
            f'{name} has numbers such as "{unsure[0]}", where the point may mark thousands.',
            "Pass --decimal , if it does, or --decimal . if it marks decimals.",
        )
    # Between commas, a quoted "1,2" is as likely to be a list.
    return "," if comma and not point and sep != "," else None
