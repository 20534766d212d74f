"""Cutting a dataset into parts: for `split`, for `--test-out` and for cross-validation."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from balance_cli.errors import InputError, UsageError
from balance_cli.operations.dataset import Dataset
from balance_cli.runtime.remarks import counted, listed, quoted, warn
from balance_cli.sampling.arrays import Codes, Rows, every_row, where
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.quotas import parse_share
from balance_cli.sampling.splits.chronological import periods
from balance_cli.sampling.splits.stratified import stratified_parts
from balance_cli.sampling.splits.units import without_natural_repeats
from balance_cli.schema.bins import binned, find_edges
from balance_cli.schema.identity import first_twins, row_groups
from balance_cli.schema.roles import Assignment
from balance_cli.schema.times import read_times
from balance_cli.settings import Separating, not_with, only_with
from balance_cli.tables.names import find_column

HELD_OUT_SHARE = "0.2"
IN_TIME_ORDER = ["train", "valid", "test"]


@dataclass(frozen=True)
class Repeats:
    repeats: int
    together: int
    spread: int


@dataclass(frozen=True)
class Separation:
    """What kept rows together or apart."""

    group: str | None = None
    groups: int | None = None
    time: str | None = None
    duplicates: Repeats | None = None


@dataclass(frozen=True)
class Partition:
    data: Dataset  # its schema says how it was cut, and has bins from the train rows
    cuts: list[dict[str, Rows]]  # rows by role: one cut, or one per fold
    separation: Separation


def check_separating(how: Separating) -> None:
    not_with(how, "group", "time duplicates", "decides the split")
    not_with(how, "time", "duplicates", "decides the split")
    only_with(how, "time", "date_format")


def holdout_shares(test_size: str | None, valid_size: str | None) -> dict[str, Fraction]:
    held = {"test": parse_share(test_size or HELD_OUT_SHARE, "--test-size")}
    if valid_size:
        held["valid"] = parse_share(valid_size, "--valid-size")
    if sum(held.values()) >= 1:
        raise UsageError("--test-size and --valid-size leave no train rows.", "Lower them.")
    return {"train": 1 - sum(held.values(), Fraction()), **held}


def hold_out(data: Dataset, how: Separating, shares: dict[str, Fraction], seed: int) -> Partition:
    roles = sorted(shares, key=IN_TIME_ORDER.index) if how.time else list(shares)
    data, parts, separation = _assign(data, how, [shares[r] for r in roles], seed)
    cut = {role: where(parts == roles.index(role)) for role in shares}
    _check_classes(data, cut, "")
    return Partition(data, [cut], separation)


def make_folds(data: Dataset, how: Separating, folds: int, seed: int) -> Partition:
    if folds > len(data.table) // 2:
        raise InputError(f"{data.input.name} has too few rows for {folds} folds.", "Lower --folds.")
    # Time folds chain forward from a first period, which is only trained on.
    count = folds + 1 if how.time else folds
    data, parts, separation = _assign(data, how, [Fraction(1, count)] * count, seed)
    cuts = [
        {
            "train": where(parts < part if how.time else parts != part),
            "valid": where(parts == part),
        }
        for part in range(count - folds, count)
    ]
    for cut in cuts:
        _check_classes(data, cut, " of some folds")
    return Partition(data, cuts, separation)


def _assign(
    data: Dataset, how: Separating, shares: list[Fraction], seed: int
) -> tuple[Dataset, Codes, Separation]:
    chance = Chance(seed).about("split")
    if how.time:
        column = _key_column(data, how.time, "--time")
        parts = periods(read_times(data.table, column, how.date_format), shares)
        data = _binned_by(data, where(parts == 0)).settling(
            {column: Assignment("ignored", "--time")}
        )
        how, separation = replace(how, time=column), Separation(time=column)
    elif how.group:
        column = _key_column(data, how.group, "--group")
        groups = _groups(data, column)
        parts = stratified_parts(data.labels.codes, shares, groups, chance)
        count = int(np.count_nonzero(groups == every_row(len(groups))))
        data = data.settling({column: Assignment("ignored", "--group")})
        how, separation = replace(how, group=column), Separation(column, count)
    else:
        parts, repeats = _keeping_twins(data, how.duplicates or "auto", shares, chance)
        separation = Separation(duplicates=repeats)
    return replace(data, settled=replace(data.settled, **vars(how))), parts, separation


def _key_column(data: Dataset, typed: str, flag: str) -> str:
    if (column := find_column(data.table, typed, flag)) == data.labels.column:
        raise UsageError(f"{flag} names the target, {quoted(column)}.", "Name another column.")
    return column


def _binned_by(data: Dataset, rows: Rows) -> Dataset:
    """Quantile edges from the past alone, unless an earlier split has fixed them."""
    labels, record = data.labels, data.input.record
    if labels.values is None or (record and record.bins):
        return data
    edges = find_edges(data.settled.bins_asked, labels.values[rows])
    labels = binned(labels.column, labels.values, edges, labels.reading)
    return replace(data, labels=labels, settled=replace(data.settled, bins=edges))


def _groups(data: Dataset, column: str) -> Rows:
    groups, blanks = row_groups(data.table, column)
    if blanks:
        warn(f"{quoted(column)} is missing in {counted(blanks, 'row')}; each is its own group.")
    codes, counts = data.labels.codes, data.labels.counts
    some_group = np.zeros(len(counts), groups.dtype)
    some_group[codes] = groups
    spread = np.bincount(codes[groups != some_group[codes]], minlength=len(counts)) > 0
    if confined := [data.labels.names[c] for c in np.flatnonzero(~spread & (counts > 1))]:
        raise InputError(
            f"every row of class {listed(confined)} is in one group of {quoted(column)}, "
            "so the class cannot be on both sides.",
            "Gather that class from more groups, or group by a finer column.",
        )
    return groups


def _keeping_twins(
    data: Dataset, mode: str, shares: list[Fraction], chance: Chance
) -> tuple[Codes, Repeats]:
    columns, codes = data.table.columns, data.labels.codes
    if mode == "together":
        columns = [data.labels.column, *(n for n, a in data.schema.roles.items() if a.role != "id")]
    twin, single = first_twins(data.table, columns), every_row(len(codes))
    units, repeats = twin, int(np.count_nonzero(twin != single))
    if repeats and mode != "together":
        units = single if mode == "apart" else without_natural_repeats(twin, codes, shares[1])
    together = int(np.count_nonzero(units != single))
    parts = stratified_parts(codes, shares, units if together else None, chance)
    return parts, Repeats(repeats, together, repeats - together)


def _check_classes(data: Dataset, cut: dict[str, Rows], of: str) -> None:
    labels, how = data.labels, data.settled
    for role, rows in cut.items():
        if not len(rows):
            raise InputError(
                f"{data.input.name} has too few rows or groups to fill the {role} part{of}.",
                "Ask for fewer parts, or gather more rows.",
            )
        absent = (labels.take(rows).counts == 0) & (labels.counts > 0)
        names = listed(labels.names[c] for c in np.flatnonzero(absent))
        if how.group and len(cut) == 2 and not of and (labels.counts[absent] > 1).any():
            raise InputError(
                f"the groups of {quoted(how.group)} leave no row of class {names} for the "
                f"{role} part without taking all of another class.",
                "Group by a finer column, or change --test-size.",
            )
        if names:
            why = "none falls in that period" if how.time else "it has too few to share"
            warn(f"The {role} part{of} has no row of class {names}: {why}.")
