"""What each column is for. docs/columns.md states these rules for users; keep the two in step."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import counted, quoted
from balance_cli.tables.columns.profile import (
    Profile,
    count_distinct,
    estimated_distinct,
    is_scalar,
    profiles,
)
from balance_cli.tables.table import Table

Role = Literal[
    "target", "number", "category", "flag",
    "id", "text", "date", "constant", "ignored", "other", "unclear",
]  # fmt: skip
Verdict = tuple[Role, str]  # the role, and why
FEATURE_ROLES = ("number", "category", "flag")

FEW_LEVELS = 20
MAX_ID_LEVELS = 50

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|nbr)|id .*|row( ?(id|num|number|names?))?|idx|index( level \d+)?"
    r"|unnamed \d+"
)
_MAYBE_ID_NAME = re.compile(
    r".*(?<!pa|ac|gr|lu|ip|ol|qu|al|um|ro)(?<!\bb|\bm)id|.* (no|number|key)"
)
_CODE_NAME = re.compile(r"(.* )?(zip|zipcode|postcode|code)")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|time|ts|epoch|at|day|dob)( .*)?")


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    why: str
    profile: Profile
    problem: InputError | None = None  # why an unclear column cannot be used as it is


def decide_roles(
    table: Table, settled: Mapping[str, Verdict], origin_rows: int = 0
) -> list[Column]:
    """`origin_rows` is the size of the table that this one was cut from, if it was."""
    found = profiles(table)
    open_columns = [name for name in found if name not in settled]
    distinct = count_distinct(table, [n for n in open_columns if _needs_count(n, found[n])])
    columns = []
    for field in table.source.schema:
        name, profile = field.name, found[field.name]
        levels = distinct.get(name, estimated_distinct(profile.sketch))
        role, why = (
            settled.get(name)
            or (("id", "the file's row names") if name in table.source.row_names else None)
            or _by_type(field.type, profile)
            or (_by_words(name, profile, levels) if profile.words else None)
            or _by_numbers(name, profile, levels, max(origin_rows, profile.rows))
        )
        if role == "number" and not _all_numeric(field.type, profile):
            role, why = "unclear", "--numeric, but it holds other things"
        problem = _problem(table, name, profile) if role == "unclear" else None
        columns.append(Column(name, role, why, profile, problem))
    return columns


def _spaced(name: str) -> str:
    """`PassengerId` and `passenger_id` as `passenger id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _needs_count(name: str, profile: Profile) -> bool:
    if profile.words:
        return profile.words < profile.present
    patterns = (_ID_NAME, _MAYBE_ID_NAME, _CODE_NAME)
    return not profile.decimals and any(pattern.fullmatch(_spaced(name)) for pattern in patterns)


def _all_numeric(kind: pa.DataType, profile: Profile) -> bool:
    return is_scalar(kind) and profile.words == profile.shapes["digits"] + profile.shapes["boolean"]


def _by_type(kind: pa.DataType, profile: Profile) -> Verdict | None:
    if not profile.present:
        return "constant", "always missing"
    if pa.types.is_temporal(kind):
        return "date", f"stored as {kind}"
    if not is_scalar(kind):
        return "other", f"stored as {str(kind).partition('<')[0]}"
    if pa.types.is_dictionary(kind) and not profile.words:
        return "category", "stored as a category"
    return None


def _by_words(name: str, profile: Profile, levels: int) -> Verdict:
    shapes, present, words = profile.shapes, profile.present, profile.words
    if shapes["boolean"] == present:
        return "flag", "true or false"
    if shapes["date"] >= 0.8 * present:
        return "date", "dates or times"
    numbers = present - words + shapes["marked"] - shapes["digits"]
    is_codes = 2 * (shapes["digits"] + shapes["lettered"]) > words or (
        2 * shapes["mixed"] > words >= 0.05 * present
    )
    if words <= max(1, 0.005 * present) and levels > FEW_LEVELS and not shapes["digits"]:
        is_codes = False  # among so many numbers, a lone `x1` is a slip
    is_scale = levels <= FEW_LEVELS and words >= 0.05 * present and not shapes["comma"]
    if 2 * numbers > present and not is_codes and not is_scale and not _is_id_name(name):
        return "unclear", "numbers mixed with other text"
    if _mostly_distinct(levels, present) or (levels > 100 and profile.spaces >= 5 * words):
        if profile.spaces >= 2 * words:
            return "text", "free text"
        return "id", "text that seldom repeats"
    if _is_id_name(name) and levels > MAX_ID_LEVELS:
        return "id", "named like an id"
    if levels == 1 and not profile.missing:
        return "constant", "one value"
    mixture = ", numbers among them" if words < present else ""
    return "category", counted(levels, "level") + mixture


def _by_numbers(name: str, profile: Profile, levels: int, origin_rows: int) -> Verdict:
    if len(profile.few) < 2 and profile.count in (0, profile.rows):
        return "constant", "one value"
    if len(profile.few) == 2 and profile.count == profile.present:
        return "flag", "two values"
    spaced = _spaced(name)
    if _DATE_NAME.fullmatch(spaced) and _in_date_range(spaced, profile):
        return "date", "named like a date, in the range of one"
    if profile.decimals:
        digits = profile.precision
        return "number", "full precision" if digits is None else counted(digits, "decimal")
    many = levels > MAX_ID_LEVELS or _mostly_distinct(levels, profile.present)
    if _is_id_name(name) and many:
        return "id", "named like an id"
    if _MAYBE_ID_NAME.fullmatch(spaced) and levels > 0.9 * profile.present:
        return "id", "named like an id"
    if (
        profile.rising
        and profile.count >= 20
        and 0 <= profile.low < profile.high <= 2 * origin_rows
    ):
        return "id", "counts the rows"
    if _is_id_name(name) or _CODE_NAME.fullmatch(spaced):
        return "category", f"named like a code, {counted(levels, 'level')}"
    return "number", "whole numbers"


def _is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(_spaced(name)))


def _mostly_distinct(levels: int, present: int) -> bool:
    return 2 * levels > present and (levels > FEW_LEVELS or levels == present > 4)


def _in_date_range(name: str, profile: Profile) -> bool:
    """20240131, seconds or milliseconds since 1970, or a spreadsheet's days since 1900."""
    ranges = [(19000101, 21001231), (5e8, 4e9), (5e11, 4e12)]
    if re.search(r"\bdate|timestamp|^time$", name):  # many a measurement is in this range
        ranges.append((25_569, 55_000))
    return any(low <= profile.low and profile.high <= high for low, high in ranges)


def _problem(table: Table, name: str, profile: Profile) -> InputError:
    others = "or pass --categorical or --ignore for the column."
    if not profile.first_word:
        return InputError(f"column {quoted(name)} holds no numbers.", f"Drop --numeric, {others}")
    row, word = profile.first_word
    cause = f"column {quoted(name)} holds numbers, but {table.position(row)} has {quoted(word)}."
    if 2 * profile.shapes["comma"] > profile.words:
        mark = "Pass --decimal , if commas mark decimals, --decimal . if they mark thousands,"
        return InputError(cause, f"{mark} {others}")
    if 2 * profile.shapes["marked"] > profile.words:
        return InputError(cause, f"Remove signs and units, name the mark with --decimal, {others}")
    return InputError(cause, f"If that means missing, pass --na {quoted(word.strip())}; {others}")
