"""Leaks between a train and a test table, and columns that give the label away."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from balance_cli.errors import LeakError
from balance_cli.operations.clues import suspects, text_columns
from balance_cli.operations.dataset import Dataset
from balance_cli.results import Leak, LeakKind
from balance_cli.runtime.remarks import counted, found_leak, quoted
from balance_cli.sampling.arrays import Codes, Keys, Mask, Rows, among, every_row, where
from balance_cli.sampling.splits.units import linked
from balance_cli.schema import identity, kinship, texts, twins
from balance_cli.schema.giveaways import find_giveaways
from balance_cli.schema.times import loose_times
from balance_cli.settings import Separating
from balance_cli.tables.names import matching_columns
from balance_cli.tables.table import Table


def _labels_as(train: Dataset, test: Dataset) -> Codes:
    """The test labels as the train table numbers them, with one more for any that it lacks."""
    known = train.labels.index_of(test.labels.names)
    codes = [len(train.labels.names) if code is None else code for code in known]
    return np.array(codes)[test.labels.codes]


def shared_rows(train: Dataset, test: Dataset) -> tuple[Mask, Mask] | None:
    """Which test rows have a twin in train, and which of those chance does not explain."""
    names = matching_columns(train.table, test.table)
    columns = [name for name in twins.telling_columns(train.rough_roles) if name in names]
    columns = columns or [name for name in train.rough_roles if name in names]
    if not columns:
        return None
    twin = identity.twins_across((train.table, columns), (test.table, [names[c] for c in columns]))
    ours = twin[: len(train.table)]
    theirs = twin[len(train.table) :]
    labels = _labels_as(train, test)
    shared = theirs < len(ours)
    suspect = shared & ~twins.usual_row(theirs, labels)
    commonest = np.bincount(labels).argmax()
    sides = []
    for is_common in (True, False):
        pool = where((train.labels.codes == commonest) == is_common)
        asked = (labels == commonest) == is_common
        sides.append((pool, (suspect & among(theirs, ours[pool]))[asked]))
    return shared, suspect & twins.beyond_chance(train.table, columns, sides)


def refuse_shared(valid: Dataset, test: Dataset, are_scores: bool = False) -> None:
    """Parts of one split share only what the split saw fit to."""
    ours, theirs = (d.input.record.splits if d.input.record else [] for d in (valid, test))
    is_one_split = ours and theirs and ours[-1].id == theirs[-1].id
    if is_one_split and valid.input.intact and test.input.intact:
        return
    what, group = "", test.settled.group
    if are_scores:
        count = _copied_scores(valid, test)
    else:
        count = int(found[1].sum()) if (found := shared_rows(valid, test)) else 0
    if not count and group in test.table.columns and group in valid.table.columns:
        keys, known = (identity.row_keys(data.table, [group]) for data in (test, valid))
        what, count = f"the {group} of ", int(np.sum(among(keys, known) & (keys != 0)))
    if count:
        raise LeakError(
            f"{valid.input.name} holds {what}{counted(count, 'row')} of {test.input.name}, so "
            "tuning on it would flatter.",
            "Make three parts with `balance split --valid FILE`."
            + (
                " If they only have equal scores, add a column of ids to both."
                if are_scores
                else ""
            ),
        )


def _copied_scores(valid: Dataset, test: Dataset) -> int:
    """Rows that are the same in every cell. Different rows often get one score, so only those
    count that are unique in their own file, and only if they outnumber what its pairs foretell.
    """
    names = matching_columns(valid.table, test.table)
    ids = [
        n
        for n in names
        if n != "row" and n in valid.rough_roles and valid.rough_roles[n].role == "id"
    ]
    columns = [name for name in names if name != "row" or not ids]
    known = identity.row_keys(valid.table, columns)
    keys, counts = np.unique(
        identity.row_keys(test.table, [names[c] for c in columns]), return_counts=True
    )
    found = int(among(keys[counts == 1], known).sum())
    by_chance = 2 * np.sum(counts == 2) * len(valid.table) / len(test.table)
    return found if found > 3 * by_chance + 4 * by_chance**0.5 + (0 if ids else 3) else 0


def unseen_rows(
    trains: Sequence[Dataset], test: Dataset, asked: Separating, noun: str
) -> tuple[Rows, list[int | None]]:
    """The test rows that may be scored; and for each train table, how many have a twin in it."""
    found = [shared_rows(train, test) for train in trains]
    seen = np.zeros(len(test.table), bool)
    for shared, leaking in filter(None, found) if asked.duplicates != "apart" else ():
        seen |= shared if asked.duplicates == "together" else leaking
    _leave_out(noun, "twins", None, seen, "identical to a train row, ids and dates aside")
    if group := test.settled.group if asked.group else None:
        keys = identity.row_keys(test.table, [group])
        known = [identity.row_keys(t.table, [str(t.settled.group)]) for t in trains]
        in_train = among(keys, np.concatenate(known)) & (keys != 0)
        _leave_out(noun, "entity", group, in_train & ~seen, f"whose {group} is in train too")
        seen |= in_train
    if np.count_nonzero(test.labels.take(~seen).counts) < 2 and seen.any():
        held = f"the {group} of " if group else ""
        how = "by that --group" if group else "from rows that have not been resampled"
        raise LeakError(
            f"train holds {held}{seen.sum():,} of the {len(seen):,} rows of {test.input.name}, "
            "which leaves no two classes to score.",
            f"Make the two with `balance split`, {how}.",
        )
    if not asked.no_group:
        report_kinship(trains[0], test, ~seen)
    return where(~seen), [int(pair[0].sum()) if pair else None for pair in found]


def _leave_out(noun: str, kind: LeakKind, column: str | None, rows: Mask, which: str) -> None:
    if count := int(rows.sum()):
        message = f"Left out of every figure: {counted(count, noun)} {which}."
        found_leak(Leak(kind, column, "left out", message, count))


def report_kinship(train: Dataset, test: Dataset, scored: Mask) -> None:
    """Say if train rows tell the labels of these test rows through an entity or through time."""
    how, names = train.settled, matching_columns(train.table, test.table)
    if not scored.any():
        return
    labels = np.concatenate([train.labels.codes, _labels_as(train, test)[scored]])
    in_train = every_row(len(labels)) < len(train.table)

    tested, trained = test.input.name, train.input.name
    for name, keys in _passages([train], test):
        keys = keys[np.append(np.ones(len(train.table), bool), scored)]
        if kinship.text_leak(train.rough_roles[name].role, keys, labels, in_train):
            rows = _held_by_train(keys, in_train)
            message = (
                f"{counted(rows, 'row')} of {tested} have text in {name} that {trained} has with "
                "the same label, so scores will flatter. Split again, at random or with --group."
            )
            found_leak(Leak("entity", name, "reported", message, rows))
            break
    if how.time:  # a forecast meets the same customers again
        return
    ids, dates, series, _ = ([n for n in kind if n in names] for kind in suspects(train))

    def both(read: Callable[[Table, str], Any], name: str) -> Any:
        return np.concatenate([read(train.table, name), read(test.table, names[name])[scored]])

    keyed = {
        name: both(lambda table, column: identity.row_keys(table, [column]), name)
        for name in ([*ids, *series] if dates else ids)
    }
    for name in ids:
        keys = keyed[name]
        if kinship.entity_leak(name, train.rough_roles[name].role, keys, labels, in_train):
            rows = _held_by_train(keys, in_train)
            message = (
                f"{counted(rows, 'row')} of {tested} have their {name} in {trained}, and its rows "
                "share their label, so scores will flatter. Split again, with --group."
            )
            found_leak(Leak("entity", name, "reported", message, rows))
    times = {name: both(loose_times, name) for name in dates}
    for name in kinship.time_leaks(times, labels, list(keyed.values()), in_train):
        message = (
            f"Rows of {tested} lie close in {name} to rows of {trained} with the same label, "
            "so scores will flatter. Split again; to forecast, with --time."
        )
        found_leak(Leak("time", name, "reported", message))


def _held_by_train(keys: Keys, in_train: Mask) -> int:
    return int((among(keys[~in_train], keys[in_train]) & (keys[~in_train] != 0)).sum())


def _passages(trains: Sequence[Dataset], test: Dataset) -> Iterator[tuple[str, Keys]]:
    """Each text column's shared passages, over the train rows, if any, and the test rows."""
    first = (trains or [test])[0]
    names = matching_columns(first.table, test.table)
    for name in (name for name in text_columns(first) if name in names):
        parts = [part for train in trains for part in texts.read_passages(train.table, name)]
        parts += texts.read_passages(test.table, names[name])
        yield from ((name, keys) for keys in texts.shared_passages(parts))


def text_groups(trains: Sequence[Dataset], test: Dataset) -> Rows | None:
    """Test rows that share a text and its label are no independent evidence."""
    plain = [train for train in trains if train.input.purpose != "resampled"][:1]
    labels = np.concatenate([*(train.labels.codes for train in plain), test.labels.codes])
    roles, links = (plain or [test])[0].rough_roles, []
    for name, keys in _passages(plain, test):
        if kinship.text_leak(roles[name].role, keys, labels):
            links.append(identity.key_groups(keys[-len(test.table) :]))
    return reduce(linked, links) if links else None


def report_giveaways(train: Dataset, tests: Sequence[Dataset] = ()) -> None:
    """On real rows if there are any: resampled ones crowd together, and so seem to be telling."""
    roles, data = train.schema.roles, train
    if train.input.purpose == "resampled" and tests:
        data = tests[0]
        roles = {name: roles[name] for name in data.table.columns if name in roles}
    entity = train.settled.group if train.settled.group in roles else None
    for name, how in find_giveaways(data.table, roles, data.labels.codes, entity).items():
        advice = "If it is known only afterwards, leave it out with --ignore."
        if kinship.is_named_entity(name, roles[name].role):
            advice = "`balance split` keeps its rows together; --group makes sure."
        message = f"{quoted(name)} {how}. {advice}"
        found_leak(Leak("giveaway", name, "reported", message))
