"""Learning each column's role from as few rows as will do, and checking it against all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import quoted
from balance_cli.sampling.arrays import every_row, repeated
from balance_cli.schema import assigning, naming
from balance_cli.schema.assigning import Assignment, Role
from balance_cli.schema.identity import count_distinct, quick_keys
from balance_cli.schema.profile import MAX_SPELLINGS, Profile, is_scalar, profiles
from balance_cli.settings import Reading
from balance_cli.tables.arrow import texts
from balance_cli.tables.cells import read_cells
from balance_cli.tables.table import Table

SAMPLE_CELLS = 100_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 1000, 20_000


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    why: str
    profile: Profile
    problem: InputError | None = None  # why an unclear column cannot be used as it is


def sample_of(table: Table) -> Table:
    size = max(SAMPLE_CELLS // len(table.source.schema), MIN_SAMPLE_ROWS)
    return table.subset(every_row(min(size, MAX_SAMPLE_ROWS, len(table))))


def learn_roles(
    table: Table, names: Sequence[str], origin_rows: int, roughly: bool = False
) -> dict[str, Assignment]:
    """From the first rows where they leave no doubt, and otherwise from all.

    `origin_rows` is the size of the table that this one was cut from, or its own. `roughly` is for
    a caller that needs only the ids and dates to be right.
    """
    sample = sample_of(table)
    roles = _assign(sample, names, origin_rows * len(sample) // len(table))
    if sample is table:
        return roles
    doubtful = [name for name in names if not _is_sure(name, roles[name], sample.profiles[name])]
    if roughly:
        few = {name for name in doubtful if roles[name].role in ("flag", "constant")}
        doubtful = [
            n for n in doubtful if n not in few or naming.may_be_id(n) or naming.may_be_date(n)
        ]
    # A panel lists all its shops before it repeats one.
    unique = [
        name for name in names if roles[name].why in assigning.UNIQUE and not naming.is_id(name)
    ]
    jobs = [(partial(quick_keys, table.source.reading), [name]) for name in unique]
    for name, parts in zip(unique, table.map_each(jobs, "Counting values"), strict=True):
        if 2 * len(repeated(np.concatenate(parts))) > len(table):
            doubtful.append(name)
    return roles | _assign(table, doubtful, origin_rows)


def _is_sure(name: str, assignment: Assignment, sample: Profile) -> bool:
    """Whether later rows could hardly change the role, however the table is sorted."""
    role, why = assignment
    if role == "number":
        return len(sample.few) > 2 and not assigning.needs_count(name, sample)
    if role == "id":
        return naming.is_id(name) or why in assigning.UNIQUE
    if role == "category":
        return sample.words == sample.present and not naming.is_id(name)
    return role == "text" or (role in ("date", "other") and not sample.count)


def _assign(table: Table, names: Sequence[str], origin_rows: int) -> dict[str, Assignment]:
    found, schema = profiles(table, names), table.source.schema
    counted = [name for name in names if assigning.needs_count(name, found[name])]
    levels = {name: _levels_seen(found[name], table.source.reading) for name in counted}
    levels |= count_distinct(table, [name for name in counted if not levels[name]])
    roles = {}
    for name, profile in found.items():
        facts = assigning.Facts(
            schema.field(name), profile, levels.get(name, 0), origin_rows, len(schema) == 2
        )
        is_index = name in table.source.row_names
        roles[name] = (
            Assignment("id", "the file's row names") if is_index else assigning.assign(facts)
        )
    return roles


def _levels_seen(profile: Profile, reading: Reading) -> int:
    """0 unless the profile has kept every spelling."""
    if profile.words < profile.present or len(profile.spellings) > MAX_SPELLINGS:
        return 0
    return len(set(read_cells(texts(profile.spellings), reading).keys().tolist()))


def describe_columns(table: Table, roles: Mapping[str, Assignment]) -> list[Column]:
    """Each column with the facts of all its cells, which may overrule the first rows."""
    found = profiles(table, table.columns)
    columns = []
    for field, (name, profile) in zip(table.source.schema, found.items(), strict=True):
        role, why = assignment = roles[name]
        as_numbers = profile.shapes["digits"] + profile.shapes["boolean"]
        is_numeric = is_scalar(field.type) and profile.words == as_numbers
        has_few_dates = 2 * profile.shapes["date"] < profile.words - as_numbers
        if role in ("number", "unclear") and assignment.by_user:
            if not is_numeric:
                role, why = "unclear", "--numeric, but it holds other things"
        elif role in ("number", "unclear") and is_numeric:
            role, why = assigning.as_number(profile)
        elif role in ("number", "unclear") or (role == "date" and has_few_dates):
            role, why = _assign(table, [name], len(table))[name]
        problem = _problem(table, name, profile) if role == "unclear" else None
        columns.append(Column(name, role, why, profile, problem))
    return columns


def _problem(table: Table, name: str, profile: Profile) -> InputError:
    others = "or pass --categorical or --ignore for the column."
    if not profile.first_word:
        return InputError(f"column {quoted(name)} holds no numbers.", f"Drop --numeric, {others}")
    row, word = profile.first_word
    cause = f"column {quoted(name)} holds numbers, but {table.position(row)} has {quoted(word)}."
    if 2 * profile.shapes["comma"] > profile.words:
        mark = "Pass --decimal , if commas mark decimals, --decimal . if they mark thousands,"
        return InputError(cause, f"{mark} {others}")
    if 2 * (profile.shapes["marked"] + profile.shapes["mixed"]) > profile.words > 1:
        return InputError(cause, f"Remove signs and units, name the mark with --decimal, {others}")
    return InputError(cause, f"If that means missing, pass --na {quoted(word.strip())}; {others}")
