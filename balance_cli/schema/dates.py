"""Every way that a column of written dates can be read, as seconds since 1970."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.sampling.arrays import Floats
from balance_cli.tables.arrow import text, to_numpy
from balance_cli.tables.cells import matches, one_of

_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?"
)
_MOMENT = rf"(?s)^(?P<day>.*?)(?:(?:^|[ t,_]+|(?P<log>/\d{{4}}):){_CLOCK}(?P<year> \d{{4}})?)?$"
_PACKED_CLOCK = r"^(\d{8})[t_ ]?(\d\d)(\d\d)(\d\d)?"
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {n[:size]: at for at, n in enumerate(_MONTHS.split(), 1) for size in (3, 4, len(n))}
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|\bof\b")
_TOKEN = re.compile(r"[qw]\d+|\d+|[^\W\d_年月日년월일]+")
_ZONES = {
    "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
    "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
}  # fmt: skip
_HALVES = {"am": "上午|午前|오전", "pm": "下午|午後|오후"}  # which stand before the clock
_STRAY = {"stray": ""}  # the fields of a day that does not fit
SCREENED_DAYS = 3
_EPOCH = date(1970, 1, 1).toordinal()

# The orders of a day's fields, with Y for a year of four digits. Nobody writes year, day, month.
_ORDERS = (
    "Ymd", "dmY", "mdY", "ymd", "dmy", "mdy", "Ym", "mY", "ym", "my",
    "Yq", "qY", "yq", "qy", "Yw", "wY", "md", "dm", "",
)  # fmt: skip


def readings(spellings: pa.Array) -> dict[str, Floats]:
    """By `strptime` format, each reading that fits some first spellings; NaN where it does not."""
    parts = pc.extract_regex(_with_plain_clocks(pc.utf8_lower(spellings)), _MOMENT)
    joined = pc.binary_join_element_wise(*map(parts.field, ("day", "log", "year")), text(""))
    encoded = pc.dictionary_encode(joined)
    days, day_of = encoded.dictionary.to_pylist(), to_numpy(encoded.indices, np.int32)
    found, fields, example = {}, {}, {}
    for order in _ORDERS:
        fitting = (
            d for d in days[:SCREENED_DAYS] if not np.isnan(_day_number(_fields(d, order), 0))
        )
        if (day := next(fitting, None)) is not None:
            fields[order] = [_fields(d, order) if _alike(d, day, order) else _STRAY for d in days]
            example[order] = days.index(day)
    if any(_is_plainly_daily(fields.get(order, [])) for order in ("dmy", "mdy")):
        fields.pop("ymd", None)
    for order, own in fields.items():
        first_year = _first_year([int(day["y"]) for day in own if "y" in day])
        numbers = np.array([_day_number(day, first_year) for day in own])
        spelling = spellings[int((day_of == example[order]).argmax())].as_py()
        found[_format(spelling, days[example[order]], order)] = numbers[day_of] * 86_400
    seconds = _seconds(parts) if found else 0
    return {name: times + seconds for name, times in found.items()}


def _with_plain_clocks(texts: pa.Array) -> pa.Array:
    changes = [(_PACKED_CLOCK, r"\1 \2:\3:\4")]
    if matches(texts, rf".*(\b({'|'.join(_ZONES)})\b|{'|'.join(_HALVES.values())}).*").any():
        changes += [(rf"(?:{words}) ?([\d:]+)", rf" \1 {half}") for half, words in _HALVES.items()]
        changes += [(rf" {zone}\b", f"{hours:+03}") for zone, hours in _ZONES.items()]
    for old, new in changes:
        texts = pc.replace_substring_regex(texts, old, new)
    return texts


def _alike(day: str, example: str, order: str) -> bool:
    """`08/12/2022` beside `22.03.2022` may come from a place that puts the month first."""
    if order[:2] not in ("dm", "md") or re.search("[a-z]", day):
        return True
    return re.findall(r"[^\d\s]", day)[:1] == re.findall(r"[^\d\s]", example)[:1]


def _fields(day: str, order: str) -> dict[str, str]:
    """The day's text cut up in this order; with a stray key if it cannot be."""
    tokens = _TOKEN.findall(re.sub(r"^(\d)q", r"q\1 ", _FILLER.sub("", day)))
    if len(tokens) == 1 and tokens[0].isdigit() and "y" in order.lower():
        tokens = _unpacked(tokens[0], order)
    fields = dict(zip(order, tokens, strict=False))
    years_fit = len(fields.get("Y", "2000")) == 4 and len(fields.get("y", "00")) == 2
    return fields if years_fit and len(tokens) == len(order) else _STRAY


def _unpacked(digits: str, order: str) -> list[str]:
    """`20240131` as three fields. Stored as a number, a whole date may have lost a first zero."""
    widths = [4 if field == "Y" else 2 for field in order]
    if len(digits) + 1 == sum(widths) > 4:
        digits = "0" + digits
    match = re.fullmatch("".join(f"(.{{{width}}})" for width in widths), digits)
    return list(match.groups()) if match else []


def _day_number(fields: dict[str, str], first_year: int) -> float:
    """Days since 1970. A two-digit year lies in the hundred from `first_year`."""
    try:
        year = int(fields.get("Y", 2000))
        if "y" in fields:
            year = 1900 + first_year + (int(fields["y"]) - first_year) % 100
            year += 100 if first_year < 50 else 0
        if "stray" in fields or not (1700 <= year <= 2299 or year in (1, 9999)):
            return np.nan
        if "w" in fields:
            week = _numbered(fields["w"].removeprefix("w"), "")
            return date.fromisocalendar(year, 1, 1).toordinal() - _EPOCH + _weeks_in(week)
        month = fields.get("m", "1")
        month_number = _MONTH.get(month) or _numbered(month, "")
        if "q" in fields:
            month_number = 3 * _numbered(fields["q"], "q") - 2
        return date(year, month_number, _numbered(fields.get("d", "1"), "")).toordinal() - _EPOCH
    except ValueError:
        return np.nan


def _weeks_in(week: int) -> float:
    """In days. Some calendars count from 0, and week 53 must still come before the next year."""
    return 6.8 * week if week <= 53 else np.nan


def _numbered(token: str, letter: str) -> int:
    if not re.fullmatch(rf"{letter}\d\d?", token):
        raise ValueError(token)
    return int(token.removeprefix(letter))


def _first_year(two_digit_years: list[int]) -> int:
    """The one after the longest gap, so that 98 comes before 03, and 65 before 72."""
    years = np.unique(two_digit_years or [0])
    return int(years[np.diff(years, prepend=years[-1] - 100).argmax()])


def _is_plainly_daily(days: list[dict[str, str]]) -> bool:
    """Whole months of a few years, which read year first would be 28 years of a few days."""
    if any(np.isnan(_day_number(day, 0)) for day in days):
        return False
    years = {day["y"] for day in days}
    return len({day["d"] for day in days}) >= 28 and len(years) <= 7 and years != {"01"}


def _seconds(parts: pa.StructArray) -> Floats:
    def number(name: str) -> Floats:
        digits = pc.replace_substring(pc.utf8_lpad(parts.field(name), 1, "0"), ",", ".")
        return to_numpy(digits.cast(pa.float64()), np.float64)

    hour, minute, half = number("hour"), number("minute"), parts.field("half")
    is_valid = (hour <= np.where(one_of(half, [""]), 24, 12)) & (minute < 60)
    hour = np.where(one_of(half, [""]), hour, hour % 12 + 12 * one_of(half, ["p"]))
    sign = np.where(one_of(parts.field("sign"), ["-"]), -1, 1)
    offset = sign * (number("zh") * 60 + number("zm"))
    return np.where(is_valid, (hour * 60 + minute - offset) * 60 + number("second"), np.nan)


def _format(spelling: str, day: str, order: str) -> str:
    """What `--date-format` would be for this reading."""
    codes = ["%V" if field == "w" else f"%{field}" for field in order]
    tokens = _TOKEN.findall(day)
    if len(tokens) != len(order):
        return "".join(codes)
    for place, token in enumerate(tokens):
        if token in _MONTH:
            codes[place] = "%b" if len(token) == 3 else "%B"
    marks = _TOKEN.split(day)
    pattern = "".join(mark + code for mark, code in zip(marks, [*codes, ""], strict=True))
    clock = spelling[len(day) :]
    hour = "%I" if re.search("(?i)[ap]m", clock) else "%H"
    for old, new in (
        (r"\d\d?:\d\d", f"{hour}:%M"),
        (r":\d\d", ":%S"),
        (r"\.\d+", ".%f"),
        ("(?i)[ap]m", "%p"),
        (r"Z|[+-]\d.*", "%z"),
    ):
        clock = re.sub(old, new, clock, count=1)
    return pattern + clock
