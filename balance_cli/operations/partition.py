"""Cutting a dataset into parts: for `split`, for `--test-out` and for cross-validation."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from balance_cli.errors import InputError, UsageError
from balance_cli.operations import forecasting, stable
from balance_cli.operations.carrying import read_levels
from balance_cli.operations.dataset import Dataset
from balance_cli.operations.separation import Repeats, Units, find_units, groups_of
from balance_cli.runtime.remarks import listed, note, quoted, warn
from balance_cli.sampling.arrays import Codes, Rows, among, every_row, where
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.quotas import parse_size
from balance_cli.sampling.splits.chronological import GAP, OTHER_GROUP
from balance_cli.sampling.splits.stratified import (
    parts_by_labels,
    parts_by_strata,
    stratified_parts,
)
from balance_cli.sampling.splits.units import confined_classes
from balance_cli.schema.assigning import FEW_LEVELS
from balance_cli.schema.bins import binned, find_edges
from balance_cli.schema.kinship import is_named_entity
from balance_cli.settings import HoldingOut, not_with

HELD_OUT_SHARE = "0.2"
IN_TIME_ORDER = ["train", "valid", "test"]
MAX_STRATA = 5000  # levels of one column
Cut = dict[str, Rows]  # by role


@dataclass(frozen=True)
class LeftOut:
    """Rows in no part; over all folds, if there are several."""

    gap: int
    group: int  # in another period than their group's part


@dataclass(frozen=True)
class Separation:
    """What kept rows together or apart."""

    group: str | None = None
    groups: int | None = None
    time: str | None = None
    stable_by: str | None = None
    duplicates: Repeats | None = None
    left_out: int | None = None
    left_out_for: LeftOut | None = None
    strata: dict[str, dict[str, dict[str, int]]] | None = None  # rows by column, part and level


@dataclass(frozen=True)
class Partition:
    units: Units  # its data's schema says how it was cut
    cuts: list[Cut]  # one, or one per fold
    shares: dict[str, Fraction] = field(default_factory=dict)  # that were aimed at, by role
    left_out: LeftOut | None = None
    strata: dict[str, tuple[Codes, list[str]]] = field(default_factory=dict)

    @property
    def data(self) -> Dataset:
        return self.units.data

    @property
    def separation(self) -> Separation:
        how, left_out = self.data.settled, self.left_out
        parts = (
            {f"fold-{n}.valid": cut["valid"] for n, cut in enumerate(self.cuts, 1)}
            if self.cuts[1:]
            else self.cuts[0]
        )
        strata = {
            column: {
                part: dict(
                    zip(names, np.bincount(codes[rows], minlength=len(names)).tolist(), strict=True)
                )
                for part, rows in parts.items()
            }
            for column, (codes, names) in self.strata.items()
        }
        return Separation(
            how.group,
            int(self.units.leaders.sum()) if how.group else None,
            how.time,
            how.stable_by,
            self.units.repeats,
            left_out.gap + left_out.group if left_out else None,
            left_out,
            strata or None,
        )


def hold_out(data: Dataset, asked: HoldingOut, valid_size: str | None, seed: int) -> Partition:
    how = data.settled
    shares, is_exact = _shares(data, asked, valid_size)
    roles, strata = list(shares), _strata(data)
    if how.time:
        roles, units = sorted(roles, key=IN_TIME_ORDER.index), _groups_alone(data)
        groups, chance = units.first if how.group else None, Chance(seed).about("groups")
        parts = forecasting.in_time(
            data, [shares[r] for r in roles], asked.test_from, groups, chance
        )
    elif how.stable_by:
        roles = [*roles[1:], "train"]  # so that a validation part takes nothing from the test part
        units, parts = stable.stable_parts(data, [shares[r] for r in roles], "split", seed)
        parts[parts == stable.NO_KEY] = roles.index("train")
    else:
        units, parts = _at_random(data, list(shares.values()), strata, seed, is_exact)
    cut = {role: where(parts == roles.index(role)) for role in shares}
    made = Partition(units, [cut], shares, _left_out(data, [parts]), strata)
    _check_parts(made, "")
    made = _binned_by_past(made)
    _refuse_one_sided(made)
    _warn_of_classes(made, "")
    _note_shared_ids(units, cut)
    return made


def make_folds(data: Dataset, folds: int, seed: int, rebins: bool = True) -> Partition:
    if folds > len(data.table) // 2:
        raise InputError(f"{data.input.name} has too few rows for {folds} folds.", "Lower --folds.")
    how, shares, strata, left_out = data.settled, [Fraction(1, folds)] * folds, _strata(data), None
    if how.time:
        units, chance = _groups_alone(data), Chance(seed).about("groups")
        sides = forecasting.forward_folds(data, folds, units.first if how.group else None, chance)
        cuts = [{"train": where(s == 0), "valid": where(s == 1)} for s in sides]
        left_out = _left_out(data, sides)
    else:
        units, parts = (
            stable.stable_parts(data, shares, "folds", seed)
            if how.stable_by
            else _at_random(data, shares, strata, seed)
        )
        cuts = [{"train": where(parts != f), "valid": where(parts == f)} for f in range(folds)]
    made = Partition(units, cuts, {"valid": shares[0]}, left_out, strata)
    _check_parts(made, " of some folds")
    made = _binned_by_past(made) if rebins else made
    _warn_of_classes(made, " of some folds")
    return made


def _shares(
    data: Dataset, asked: HoldingOut, valid_size: str | None
) -> tuple[dict[str, Fraction], bool]:
    """By role; and whether any was given as a number of rows."""
    how = data.settled
    not_with(asked, "test_from", "test_size", "decides the test part")
    if asked.test_from and not how.time:
        raise UsageError("--test-from applies only with --time.", "Add that, or drop it.")
    sizes = {"test": parse_size(asked.test_size or HELD_OUT_SHARE, "--test-size")}
    sizes |= {"valid": parse_size(valid_size, "--valid-size")} if valid_size else {}
    if (is_exact := any(isinstance(size, int) for size in sizes.values())) and (
        how.stable_by or (how.group and how.time)
    ):
        why = "--stable-by" if how.stable_by else "--group with --time"
        raise UsageError(f"{why} cannot meet a number of rows.", "Give a share, such as 0.2.")
    held = {
        role: Fraction(s, len(data.table)) if isinstance(s, int) else s for role, s in sizes.items()
    }
    if sum(held.values()) >= 1 and not asked.test_from:
        flags = " and ".join(f"--{role}-size" for role in held)
        raise UsageError(
            f"{flags} would leave none of the {len(data.table):,} rows to train on.",
            "Ask for less.",
        )
    return {"train": 1 - sum(held.values(), Fraction()), **held}, is_exact


def _strata(data: Dataset) -> dict[str, tuple[Codes, list[str]]]:
    most = min(MAX_STRATA, max(len(data.table) // 2, FEW_LEVELS))
    return read_levels(data.table, data.settled.stratify, "--stratify", most)


def _groups_alone(data: Dataset) -> Units:
    group = data.settled.group
    return Units(data, groups_of(data, group) if group else every_row(len(data.table)))


def _at_random(
    data: Dataset,
    shares: list[Fraction],
    strata: dict[str, tuple[Codes, list[str]]],
    seed: int,
    is_exact: bool = False,
) -> tuple[Units, Codes]:
    units, labels, chance = find_units(data, shares), data.labels, Chance(seed).about("split")
    first = None if units.leaders.all() and not data.settled.group else units.first
    columns = [codes for codes, _ in strata.values()]
    if labels.sets:
        return units, parts_by_labels(labels.sets, columns, shares, first, chance)
    if columns:
        return units, parts_by_strata(labels.codes, columns, shares, first, chance, is_exact)
    return units, stratified_parts(labels.codes, shares, first, chance, is_exact)


def _left_out(data: Dataset, sides: list[Codes]) -> LeftOut | None:
    if not (data.settled.time and (data.settled.gap or data.settled.group)):
        return None
    return LeftOut(*(sum(int(np.sum(side == why)) for side in sides) for why in (GAP, OTHER_GROUP)))


def _binned_by_past(made: Partition) -> Partition:
    """Under --time, quantile edges come from the first period, unless a record has fixed them."""
    data = made.data
    labels, record = data.labels, data.input.record
    if not data.settled.time or labels.values is None or (record and record.bins):
        return made
    edges = find_edges(data.settled.bins_asked, labels.values[made.cuts[0]["train"]])
    labels = binned(labels.column, labels.values, edges, labels.reading)
    data = replace(data, labels=labels, settled=replace(data.settled, bins=edges))
    return replace(made, units=replace(made.units, data=data))


def _refuse_one_sided(made: Partition) -> None:
    """Groups must leave two classes to tell apart in the train rows, and two in the test rows."""
    labels, group, (cut,) = made.data.labels, made.data.settled.group, made.cuts
    if labels.sets or made.data.settled.time or made.data.settled.stable_by:
        return  # these do not choose groups by their class
    in_both = np.minimum(labels.take(cut["train"]).counts, labels.take(cut["test"]).counts) > 0
    if not group or in_both.sum() > 1 or not (lost := ~in_both & (labels.counts > 1)).any():
        return
    if (confined := confined_classes(labels.codes, made.units.first) & lost).any():
        raise InputError(
            f"every row of class {listed(labels.names[c] for c in where(confined))} is in one "
            f"group of {quoted(group)}, so the class cannot be on both sides.",
            "Gather that class from more groups, group by a finer column, or pass --no-group.",
        )
    if len(cut) == 2:
        raise InputError(
            f"the groups of {quoted(group)} cannot put class "
            f"{listed(labels.names[c] for c in where(lost))} on both sides without taking all of "
            "another class.",
            "Group by a finer column, or change --test-size.",
        )


def _check_parts(made: Partition, of: str) -> None:
    if empty := [role for cut in made.cuts for role, rows in cut.items() if not len(rows)]:
        gap = ", shorten --gap" if made.data.settled.gap else ""
        raise InputError(
            f"{made.data.input.name} has too few rows or groups to fill the {empty[0]} part{of}.",
            f"Ask for fewer parts{gap}, or gather more rows.",
        )


def _warn_of_classes(made: Partition, of: str) -> None:
    labels, how = made.data.labels, made.data.settled
    names, counts = list(labels.tally), np.array([*labels.tally.values()])
    for role, rows in (part for cut in made.cuts for part in cut.items()):
        held = np.array([*labels.take(rows).tally.values()])
        if absent := listed(names[c] for c in where((held == 0) & (counts > 0))):
            few = "its rows lie in too few groups" if how.group else "it has too few to share"
            why = "none falls in that period" if how.time else few
            warn(f"The {role} part{of} has no row of class {absent}: {why}.")
        if how.stable_by and role != "train":
            stable.warn_if_far_off(names, counts, held, made.shares[role], f"{role} part{of}")


def _note_shared_ids(units: Units, cut: dict[str, Rows]) -> None:
    for name, keys in units.loose_ids.items():
        role, held = units.data.rough_roles[name].role, keys[cut["test"]]
        if role != "id" and not (is_named_entity(name, role) and len(np.unique(held)) > FEW_LEVELS):
            continue
        if shared := int(among(held[held != 0], keys[cut["train"]]).sum()):
            note(
                f"{shared:,} of the {len(held):,} test rows have their {name} in "
                "train too. That hardly tells their label; to test on new ones only, pass --group."
            )
