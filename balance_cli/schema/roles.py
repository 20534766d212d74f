"""What each column is for. docs/columns.md states these rules for users; keep the two in step."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import counted, quoted
from balance_cli.sampling.arrays import every_row, repeated
from balance_cli.schema.identity import count_distinct, quick_keys
from balance_cli.schema.profile import Profile, is_scalar, profiles
from balance_cli.tables.table import Table

Role = Literal[
    "target", "number", "category", "flag",
    "id", "text", "date", "constant", "ignored", "other", "unclear",
]  # fmt: skip
FEATURE_ROLES = ("number", "category", "flag")

FEW_LEVELS = 20
MAX_ID_LEVELS = 50
MIN_COUNTER_ROWS = 20
SAMPLE_CELLS = 100_000
MIN_SAMPLE_ROWS = 1000
COUNTER = "counts the rows"
NEVER_REPEATS = "text that hardly ever repeats"
UNIQUE = (COUNTER, NEVER_REPEATS)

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


def sample_of(table: Table) -> Table:
    size = max(SAMPLE_CELLS // len(table.source.schema), MIN_SAMPLE_ROWS)
    return table.subset(every_row(min(size, len(table))))


def learn_roles(
    table: Table, names: Sequence[str], origin_rows: int, roughly: bool = False
) -> dict[str, Assignment]:
    """From the first rows where they leave no doubt, and otherwise from all.

    `origin_rows` is the size of the table that this one was cut from, or its own. `roughly` is for
    a caller that needs only the ids and dates to be right.
    """
    sample = sample_of(table)
    roles = _assign(sample, names, origin_rows * len(sample) // len(table))
    doubtful = [n for n in names if not _is_sure(n, *roles[n], sample.profiles[n])]
    # A panel lists all its shops before it repeats one.
    unique = [name for name in names if roles[name].why in UNIQUE]
    if sample is not table and (unique := [name for name in unique if not is_id_name(name)]):
        jobs = [(partial(quick_keys, table.source.reading), [name]) for name in unique]
        found = zip(
            unique, map(np.concatenate, table.map_each(jobs, "Counting values")), strict=True
        )
        doubtful += [name for name, keys in found if 2 * len(repeated(keys)) > len(keys)]
    if roughly:
        doubtful = [
            n for n in doubtful if roles[n].role not in ("flag", "constant") or _is_named(n)
        ]
    return roles | _assign(table, doubtful, origin_rows)


def _is_named(name: str) -> bool:
    return any(p.fullmatch(spaced(name)) for p in (_ID_NAME, _MAYBE_ID_NAME, _DATE_NAME))


def _is_sure(name: str, role: Role, why: str, sample: Profile) -> bool:
    """Whether later rows could hardly change the role, however the table is sorted."""
    if role == "number":
        return len(sample.few) > 2 and not _needs_count(name, sample)
    if role == "id":
        return is_id_name(name) or why in UNIQUE
    if role == "category":
        return sample.words == sample.present and not is_id_name(name)
    return role == "text" or (role in ("date", "other") and not sample.count)


def describe_columns(table: Table, roles: Mapping[str, Assignment]) -> list[Column]:
    """Each column with the facts of all its cells, which may overrule the first rows."""
    found = profiles(table, table.columns)
    columns = []
    for field, (name, profile) in zip(table.source.schema, found.items(), strict=True):
        role, why = assignment = roles[name]
        if role in ("number", "unclear") and not _all_numeric(field.type, profile):
            role, why = _assign(table, [name], len(table))[name]
            if assignment.by_user:
                role, why = "unclear", "--numeric, but it holds other things"
        elif role == "date" and 2 * profile.shapes["date"] < profile.words:
            role, why = _assign(table, [name], len(table))[name]
        elif role in ("number", "unclear") and not assignment.by_user:
            role, why = _as_number(profile)
        problem = _problem(table, name, profile) if role == "unclear" else None
        columns.append(Column(name, role, why, profile, problem))
    return columns


def _assign(table: Table, names: Sequence[str], origin_rows: int) -> dict[str, Assignment]:
    found = profiles(table, names)
    levels = count_distinct(table, [name for name in names if _needs_count(name, found[name])])
    roles, is_lone = {}, len(table.source.schema) == 2
    for name, profile in found.items():
        if name in table.source.row_names:
            roles[name] = Assignment("id", "the file's row names")
        elif stored := _by_type(table.source.schema.field(name).type, profile):
            roles[name] = Assignment(*stored)
        elif profile.words:
            roles[name] = Assignment(*_by_words(name, profile, levels[name]))
        else:
            roles[name] = Assignment(
                *_by_numbers(name, profile, levels.get(name, 0), origin_rows, is_lone)
            )
    return roles


def spaced(name: str) -> str:
    """`PassengerId` and `passenger_id` as `passenger id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _needs_count(name: str, profile: Profile) -> bool:
    if profile.words:
        return True
    patterns = (_ID_NAME, _MAYBE_ID_NAME, _CODE_NAME)
    is_named = any(pattern.fullmatch(spaced(name)) for pattern in patterns)
    return not profile.decimals and (is_named or profile.distinct)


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
    if 2 * numbers > present and not is_codes and not is_scale and not is_id_name(name):
        return "unclear", "numbers mixed with other text"
    if _mostly_distinct(levels, present) or (levels > 100 and profile.spaces >= 5 * words):
        if profile.spaces >= 2 * words:
            return "text", "free text"
        return "id", NEVER_REPEATS if levels >= 0.95 * present else "text that seldom repeats"
    if is_id_name(name) and levels > MAX_ID_LEVELS:
        return "id", "named like an id"
    if levels == 1 and not profile.missing:
        return "constant", "one value"
    return "category", "words that repeat" if words == present else "codes, numbers among them"


def _by_numbers(
    name: str, profile: Profile, levels: int, origin_rows: int, is_lone: bool
) -> tuple[Role, str]:
    if len(profile.few) < 2 and profile.count in (0, profile.rows):
        return "constant", "one value"
    if len(profile.few) == 2 and profile.count == profile.present:
        return "flag", "two values"
    words = spaced(name)
    if _DATE_NAME.fullmatch(words) and _in_date_range(words, profile):
        return "date", "named like a date, in the range of one"
    if profile.decimals:
        return _as_number(profile)
    many = levels > MAX_ID_LEVELS or _mostly_distinct(levels, profile.present)
    if is_id_name(name) and many:
        return "id", "named like an id"
    if _MAYBE_ID_NAME.fullmatch(words) and levels > 0.9 * profile.present:
        return "id", "named like an id"
    # Beside the target alone, a column is meant as a feature unless it plainly counts.
    if _is_counter(profile, levels, origin_rows) and (
        not is_lone or _counts_up(profile, origin_rows)
    ):
        return "id", COUNTER
    if is_id_name(name) or _CODE_NAME.fullmatch(words):
        return "category", "named like a code"
    return _as_number(profile)


def _counts_up(profile: Profile, origin_rows: int) -> bool:
    return profile.rising and profile.high - profile.low <= 2 * origin_rows


def _is_counter(profile: Profile, levels: int, origin_rows: int) -> bool:
    """Whole numbers, from anywhere and by any step, that repeat less than a measurement would."""
    if profile.count < MIN_COUNTER_ROWS or not profile.distinct or levels < profile.count:
        return False
    step = np.gcd.reduce(np.diff(profile.opening).astype(np.int64)) or 1
    steps = (profile.high - profile.low) / step
    ties_by_chance = profile.count**2 / (2 * steps)
    is_ordered = profile.rising or profile.falling
    return bool(
        steps <= (2 if is_ordered else 1.3) * origin_rows or (is_ordered and ties_by_chance > 10)
    )


def _as_number(profile: Profile) -> tuple[Role, str]:
    if not profile.decimals:
        return "number", "whole numbers"
    digits = profile.precision
    return "number", "full precision" if digits is None else counted(digits, "decimal")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(spaced(name)))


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
