"""A report before it has a format. All strings are plain text; each renderer escapes them."""

import math
import re
from dataclasses import dataclass
from typing import Literal

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Line:
    text: str
    kind: Literal["heading", "plain", "verdict", "aside", "command", "warning"] = "plain"


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[str]]
    align: str = "l"  # l or r per column; the rest are r

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.header), "r")


Block = Line | TextTable
VERDICT = Line("Verdict", "heading")


def with_notes(blocks: list[Block], notes: list[str]) -> list[Block]:
    """Notes go before the closing part, so that a report ends with its answer or next step."""
    closes = (b is VERDICT or (isinstance(b, Line) and b.kind == "command") for b in blocks)
    at = [*closes, True].index(True)
    return [*blocks[:at], *map(Line, notes), *blocks[at:]]


def visible(text: str) -> str:
    """Control characters spelled out, so that a label cannot move the cursor or break a row."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def figure(value: float, sign: str = "") -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.3f}"


def percent(share: float) -> str:
    if math.isnan(share):
        return "n/a"
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def ratio(counts: dict[str, int]) -> str:
    sizes = counts.values()
    if len(sizes) < 2 or not min(sizes):
        return "n/a"
    return f"{max(sizes) / min(sizes):,.2f}".rstrip("0").rstrip(".") + ":1"
