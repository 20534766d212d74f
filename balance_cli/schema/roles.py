"""What each column is for. docs/columns.md states these rules for users; keep the two in step."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import counted, quoted
from balance_cli.sampling.arrays import every_row
from balance_cli.schema.identity import count_distinct
from balance_cli.schema.profile import Profile, is_scalar, profiles
from balance_cli.tables.table import Table

Role = Literal[
    "target", "number", "category", "flag",
    "id", "text", "date", "constant", "ignored", "other", "unclear",
]  # fmt: skip
FEATURE_ROLES = ("number", "category", "flag")

FEW_LEVELS = 20
MAX_ID_LEVELS = 50
SAMPLE_CELLS = 200_000
MIN_SAMPLE_ROWS = 1000
NEVER_REPEATS = "text that hardly ever repeats"

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|nbr)|id .*|row( ?(id|num|number|names?))?|idx|index( level \d+)?"
    r"|unnamed \d+"
)
_MAYBE_ID_NAME = re.compile(
    r".*(?<!pa|ac|gr|lu|ip|ol|qu|al|um|ro)(?<!\bb|\bm)id|.* (no|number|key)"
)
_CODE_NAME = re.compile(r"(.* )?(zip|zipcode|postcode|code)")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|time|ts|epoch|at|day|dob)( .*)?")


class Assignment(NamedTuple):
    role: Role
    why: str

    @property
    def by_user(self) -> bool:
        return self.why.startswith("--")


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    why: str
    profile: Profile
    problem: InputError | None = None  # why an unclear column cannot be used as it is


def learn_roles(table: Table, names: Sequence[str], origin_rows: int) -> dict[str, Assignment]:
    """From the first rows where they leave no doubt, and otherwise from all.

    `origin_rows` is the size of the table that this one was cut from, or its own.
    """
    size = max(SAMPLE_CELLS // len(table.source.schema), MIN_SAMPLE_ROWS)
    sample = table.subset(every_row(min(size, len(table))))
    roles = _assign(sample, names, origin_rows)
    doubtful = [n for n in names if not _is_sure(n, *roles[n], sample.profiles[n])]
    return roles | _assign(table, doubtful, origin_rows)


def _is_sure(name: str, role: Role, why: str, sample: Profile) -> bool:
    """Whether later rows could hardly change the role, however the table is sorted."""
    if role == "number":
        may_be_id = sample.rising or _needs_count(name, sample)
        return len(sample.few) > 2 and not may_be_id
    if role == "id":
        return _is_id_name(name) or why == NEVER_REPEATS
    if role == "category":
        return sample.words == sample.present and not _is_id_name(name)
    return role == "text" or (role in ("date", "other") and not sample.count)


def describe_columns(table: Table, roles: Mapping[str, Assignment]) -> list[Column]:
    """Each column with the facts of all its cells, which may show that a number is none."""
    found = profiles(table, table.columns)
    columns = []
    for field, (name, profile) in zip(table.source.schema, found.items(), strict=True):
        role, why = assignment = roles[name]
        if role in ("number", "unclear") and not _all_numeric(field.type, profile):
            role, why = _assign(table, [name], len(table))[name]
            if assignment.by_user:
                role, why = "unclear", "--numeric, but it holds other things"
        elif role in ("number", "unclear") and not assignment.by_user:
            role, why = _as_number(profile)
        problem = _problem(table, name, profile) if role == "unclear" else None
        columns.append(Column(name, role, why, profile, problem))
    return columns


def _assign(table: Table, names: Sequence[str], origin_rows: int) -> dict[str, Assignment]:
    found = profiles(table, names)
    levels = count_distinct(table, [name for name in names if _needs_count(name, found[name])])
    roles = {}
    for name, profile in found.items():
        if name in table.source.row_names:
            roles[name] = Assignment("id", "the file's row names")
        elif stored := _by_type(table.source.schema.field(name).type, profile):
            roles[name] = Assignment(*stored)
        elif profile.words:
            roles[name] = Assignment(*_by_words(name, profile, levels[name]))
        else:
            roles[name] = Assignment(*_by_numbers(name, profile, levels.get(name, 0), origin_rows))
    return roles


def _spaced(name: str) -> str:
    """`PassengerId` and `passenger_id` as `passenger id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _needs_count(name: str, profile: Profile) -> bool:
    if profile.words:
        return True
    patterns = (_ID_NAME, _MAYBE_ID_NAME, _CODE_NAME)
    return not profile.decimals and any(pattern.fullmatch(_spaced(name)) for pattern in patterns)


def _all_numeric(kind: pa.DataType, profile: Profile) -> bool:
    return is_scalar(kind) and profile.words == profile.shapes["digits"] + profile.shapes["boolean"]


def _by_type(kind: pa.DataType, profile: Profile) -> tuple[Role, str] | None:
    if not profile.present:
        return "constant", "always missing"
    if pa.types.is_temporal(kind):
        return "date", f"stored as {kind}"
    if not is_scalar(kind):
        return "other", f"stored as {str(kind).partition('<')[0]}"
    if pa.types.is_dictionary(kind) and not profile.words:
        return "category", "stored as a category"
    return None


def _by_words(name: str, profile: Profile, levels: int) -> tuple[Role, str]:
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
        return "id", NEVER_REPEATS if levels >= 0.95 * present else "text that seldom repeats"
    if _is_id_name(name) and levels > MAX_ID_LEVELS:
        return "id", "named like an id"
    if levels == 1 and not profile.missing:
        return "constant", "one value"
    return "category", "words that repeat" if words == present else "codes, numbers among them"


def _by_numbers(name: str, profile: Profile, levels: int, origin_rows: int) -> tuple[Role, str]:
    if len(profile.few) < 2 and profile.count in (0, profile.rows):
        return "constant", "one value"
    if len(profile.few) == 2 and profile.count == profile.present:
        return "flag", "two values"
    spaced = _spaced(name)
    if _DATE_NAME.fullmatch(spaced) and _in_date_range(spaced, profile):
        return "date", "named like a date, in the range of one"
    if profile.decimals:
        return _as_number(profile)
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
        return "category", "named like a code"
    return _as_number(profile)


def _as_number(profile: Profile) -> tuple[Role, str]:
    if not profile.decimals:
        return "number", "whole numbers"
    digits = profile.precision
    return "number", "full precision" if digits is None else counted(digits, "decimal")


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
