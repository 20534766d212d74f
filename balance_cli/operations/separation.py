"""Which rows must stay on one side: groups, twins, entities, texts and stretches of time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from balance_cli.errors import UsageError
from balance_cli.operations.clues import Clues, gather_clues
from balance_cli.operations.dataset import Dataset
from balance_cli.results import Leak, LeakKind
from balance_cli.runtime.remarks import counted, found_leak, quoted, warn
from balance_cli.sampling.arrays import Floats, Keys, Mask, Rows, every_row, first_equal, where
from balance_cli.sampling.splits.chronological import filled_if_in_order, stretches
from balance_cli.sampling.splits.units import confined_classes, linked, without_natural_repeats
from balance_cli.schema import identity, kinship, twins
from balance_cli.schema.assigning import Assignment
from balance_cli.schema.calendar import parse_gap
from balance_cli.settings import Separating, flag_of, not_with, only_with, options_given, part_of
from balance_cli.tables.names import find_column, find_columns, folded

STRETCHES = 20
STRETCHES_PER_PART = 4
MAX_UNDATED = 0.02
MAX_STRAYS = 0.25  # of the rows may lie outside the stretch that their unit is in


@dataclass(frozen=True)
class Repeats:
    repeats: int
    together: int
    spread: int


@dataclass(frozen=True)
class Units:
    data: Dataset  # its schema names the group, if one was found
    first: Rows  # for each row, the first of its unit
    repeats: Repeats | None = None
    loose_ids: dict[str, Keys] = field(default_factory=dict)  # ids that were not followed

    @cached_property
    def leaders(self) -> Mask:
        return self.first == every_row(len(self.first))


def following(data: Dataset, asked: Separating) -> Dataset:
    """With the way to cut it settled: as it was cut before, unless the user says otherwise."""
    before = part_of(data.settled, Separating)
    earlier = [column for column in (before.group, before.time) if column]
    if earlier and asked.duplicates and not asked.group:
        raise UsageError(
            f"this file was split by {quoted(earlier[0])}, which --duplicates would undo.",
            "Drop it.",
        )
    if asked == Separating():
        return data
    given = options_given(asked)
    news = {
        name
        for name, value in given.items()
        if folded(str(value)) != folded(str(getattr(before, name)))
    }
    if news <= {"stratify", "gap", "date_format"}:  # these only add to what was
        asked = replace(before, **given)
    _check_separating(asked)
    asked = replace(
        asked, stratify=list(dict.fromkeys(find_columns(data.table, asked.stratify, "--stratify")))
    )
    asked = replace(asked, group=asked.group or asked.stable_by)
    for option in ("stable_by", "time", "group"):
        if typed := getattr(asked, option):
            column = find_column(data.table, typed, flag := flag_of(option))
            _refuse_target(data, [column], flag)
            asked = replace(asked, **{option: column})  # type: ignore[arg-type]
            if option != "group" or column != asked.stable_by:
                data = data.settling({column: Assignment("ignored", flag)})
    _refuse_target(data, asked.stratify, "--stratify")
    for column in (column for column in earlier if column not in (asked.group, asked.time)):
        warn(f"The earlier split kept {quoted(column)} apart, and this one does not.")
    return replace(data, settled=replace(data.settled, **vars(asked)))


def _check_separating(how: Separating) -> None:
    not_with(how, "time", "duplicates no_group stratify stable_by", "decides the split")
    not_with(how, "stable_by", "duplicates stratify", "decides each row's side alone")
    if how.stable_by and folded(how.group or how.stable_by) != folded(how.stable_by):
        raise UsageError("--stable-by keeps its own column's groups whole.", "Drop --group.")
    only_with(how, "time", "date_format gap")
    parse_gap(how.gap)


def _refuse_target(data: Dataset, columns: Sequence[str], flag: str) -> None:
    if named := [column for column in columns if column in data.labels.columns]:
        raise UsageError(f"{flag} names the target, {quoted(named[0])}.", "Name another.")


def find_units(data: Dataset, shares: Sequence[Fraction]) -> Units:
    """Each finding is judged on what the earlier ones leave, so that none is counted twice."""
    how, clues = data.settled, gather_clues(data)
    units = Units(data, every_row(len(data.table)))
    if how.group:
        units = replace(units, first=groups_of(data, how.group))
    units = _with_twins(units, clues.twin, shares[1])
    loose_ids = dict(clues.ids)
    while loose_ids:
        rows = units.leaders
        labels, roles = data.labels.codes[rows], data.rough_roles
        aucs = {
            n: kinship.entity_leak(n, roles[n].role, k[rows], labels) for n, k in loose_ids.items()
        }
        if not aucs[column := max(aucs, key=aucs.__getitem__)]:
            break
        units = _with_entity(units, column)
        del loose_ids[column]
    for column, passages in clues.texts.items():
        for keys in passages:
            units = _with_texts(units, column, keys)
    if found := _leaking_time(units, clues):
        column, placed = found
        units = _with_stretches(units, column, clues.times[column], placed, len(shares))
    return replace(units, loose_ids=loose_ids)


def _leaking_time(units: Units, clues: Clues) -> tuple[str, Floats] | None:
    """The column in which neighbours tell most, and for each row its unit's time in it."""
    rows, labels = units.leaders, units.data.labels.codes
    series = [keys[rows[: len(keys)]] for keys in clues.series] if clues.times else []
    best, found = 0.0, None
    # A copy may bear the time of its import, so a unit's own is its first row's or its earliest.
    for place in (_first_time,) if rows.all() else (_first_time, _earliest_time):
        placed = {n: place(units.first, filled_if_in_order(t)) for n, t in clues.times.items()}
        aucs = kinship.time_leaks({n: t[rows] for n, t in placed.items()}, labels[rows], series)
        for name, auc in aucs.items():
            if auc > best:
                best, found = auc, (name, placed[name])
    return found


def _first_time(first: Rows, times: Floats) -> Floats:
    return times[first]


def _earliest_time(first: Rows, times: Floats) -> Floats:
    earliest = np.full(len(times), np.nan)
    np.fmin.at(earliest, first, times)
    return earliest[first]


def groups_of(data: Dataset, column: str) -> Rows:
    groups, blanks = identity.row_groups(data.table, find_column(data.table, column, "--group"))
    if blanks:
        warn(f"{quoted(column)} is missing in {counted(blanks, 'row')}; each is its own group.")
    return groups


def _with_twins(units: Units, twin: Rows, held_share: Fraction) -> Units:
    data, single = units.data, every_row(len(twin))
    mode, labels, grouped = data.settled.duplicates or "auto", data.labels.codes, data.settled.group
    if (twin == single).all():
        return replace(units, repeats=None if grouped else Repeats(0, 0, 0))
    kept = twin if mode == "together" else single
    if mode == "auto":
        telling = twins.telling_columns(data.rough_roles) or data.table.columns
        kept = twins.leaking_twins(data.table, telling, twin, labels)
    leaks = bool((kept != single).any())
    if grouped:
        if (units.first[kept] != units.first).any():
            return _joined(units, kept, "twins", None, "Groups that share identical rows")
        return units
    # Rows that are the same in every cell stay together even where chance could explain them.
    rows = where((np.bincount(twin)[twin] > 1) & (np.bincount(kept)[kept] == 1))
    same = single.copy()
    if len(rows):
        same[rows] = rows[_identical(data, rows)]
    repeats = int(np.count_nonzero(np.minimum(kept, same) != single))
    if mode in ("auto", "identical"):
        kept = np.minimum(kept, without_natural_repeats(same, labels, held_share))
    together = int(np.count_nonzero(kept != single))
    if leaks:
        message = f"Rows identical but for ids and dates stay on one side ({together:,} repeats)."
        found_leak(Leak("twins", None, "kept together", message, together))
    return replace(units, first=kept, repeats=Repeats(repeats, together, repeats - together))


def _identical(data: Dataset, rows: Rows) -> Rows:
    """For each of these rows, the first that is the same in every cell."""
    table, sets = data.table.subset(rows), data.labels.sets
    if not sets:
        return identity.first_twins(table, table.columns)
    first = identity.first_twins(table, [n for n in table.columns if n not in data.labels.columns])
    return first_equal(sets.take(rows).keys() + first.astype(np.uint64))


def _with_entity(units: Units, column: str) -> Units:
    data, groups = units.data, identity.row_groups(units.data.table, column)[0]
    if data.rough_roles[column].role != "id":
        data = data.settling({column: Assignment("id", "its rows share their label")})
    if data.settled.group:
        return _joined(replace(units, data=data), groups, "entity", column, f"Rows of one {column}")
    message = (
        f"Rows of one {column} share their label, so each stays on one side, "
        "and it is no feature (see --no-group)."
    )
    found_leak(Leak("entity", column, "kept together", message))
    grouped = replace(
        units, data=replace(data, settled=replace(data.settled, group=column)), first=groups
    )
    if (groups[units.first] == groups).all():
        return grouped
    return _joined(grouped, units.first, "twins", None, "Groups that share identical rows")


def _with_texts(units: Units, column: str, keys: Keys) -> Units:
    """Unlike an id, a text stays something to learn from."""
    rows, role = units.leaders, units.data.rough_roles[column].role
    if not kinship.text_leak(role, keys[rows], units.data.labels.codes[rows]):
        return units
    subject = f"Rows with the same text in {column}, which share their label,"
    return _joined(units, identity.key_groups(keys), "entity", column, subject)


def _joined(units: Units, links: Rows, kind: LeakKind, column: str | None, subject: str) -> Units:
    first, too = linked(units.first, links), " too" if units.data.settled.group else ""
    if _too_coarse(units, first):
        message = f"{subject} cannot stay on one side{too}, so scores may flatter."
        found_leak(Leak(kind, column, "reported", message))
        return units
    found_leak(Leak(kind, column, "kept together", f"{subject} stay on one side{too}."))
    return replace(units, first=first)


def _with_stretches(units: Units, column: str, times: Floats, placed: Floats, parts: int) -> Units:
    count = max(STRETCHES, STRETCHES_PER_PART * parts)
    stretch = stretches(placed, units.data.labels.codes, count)
    first = np.where(np.isnan(placed), units.first, first_equal(stretch))
    strays = 0
    if units.data.settled.group:  # a twin adds nothing new, wherever it lies
        strays = (abs(times - placed) > (np.nanmax(placed) - np.nanmin(placed)) / count).mean()
    finding = f"Rows close in {column} share their label"
    if strays > MAX_STRAYS or stretch.max() + 1 < parts or _too_coarse(units, first):
        message = f"{finding}, but stretches of time cannot stay whole. Try --time."
        found_leak(Leak("time", column, "reported", message))
        return units
    message = (
        f"{finding}, so {stretch.max() + 1} stretches of time stay whole (see --no-group). "
        "To forecast, pass --time."
    )
    found_leak(Leak("time", column, "kept together", message))
    if (undated := int(np.isnan(placed).sum())) > MAX_UNDATED * len(placed):
        message = f"{counted(undated, 'row')} with no {column} fit no stretch: scores may flatter."
        found_leak(Leak("time", column, "reported", message, undated))
    return replace(units, first=first)


def _too_coarse(units: Units, first: Rows) -> bool:
    """Whether these larger units would swallow half the rows, or many a class."""
    labels = units.data.labels.codes
    before, after = (confined_classes(labels, rows).sum() for rows in (units.first, first))
    largest = max(np.bincount(units.first).max(), len(first) / 2)
    return bool(np.bincount(first).max() > largest or after - before > labels.max() // 10)
