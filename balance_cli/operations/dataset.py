"""A table as the user means it: its classes and its schema."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError, UsageError
from balance_cli.operations.inputs import Input
from balance_cli.runtime.remarks import counted, listed, note, quoted
from balance_cli.sampling.arrays import Counts, Rows, every_row, where
from balance_cli.schema.assigning import (
    ADDED_WEIGHTS,
    FEATURE_ROLES,
    MARK,
    OWN_WEIGHTS,
    TEXT,
    Assignment,
    Role,
)
from balance_cli.schema.bins import binned, find_edges, read_numbers
from balance_cli.schema.encoding import Encoding, choose_encoding
from balance_cli.schema.identity import first_twins
from balance_cli.schema.label_sets import is_list, read_flag_columns, read_label_lists
from balance_cli.schema.labels import UNLABELLED, Labels, read_labels
from balance_cli.schema.profile import profiles
from balance_cli.schema.records import Schema
from balance_cli.schema.roles import Column, describe_columns, learn_roles
from balance_cli.settings import Common, part_of
from balance_cli.tables.arrow import is_text, leaves
from balance_cli.tables.cells import read_cells
from balance_cli.tables.names import find_column, find_columns
from balance_cli.tables.table import Table

STRAY_SHARE = 0.02  # a column that fewer rows fill is not much of a feature


@dataclass(frozen=True)
class Dataset:
    input: Input
    table: Table  # the labelled rows
    labels: Labels
    settled: Schema  # by the record and the user; `schema` adds the roles that they leave open

    def take(self, rows: Rows) -> "Dataset":
        return replace(self, table=self.table.subset(rows), labels=self.labels.take(rows))

    def settling(self, roles: dict[str, Assignment]) -> "Dataset":
        """With these roles too, unless the user has chosen others."""
        chosen = {name: role for name, role in self.settled.roles.items() if role.by_user}
        return replace(
            self, settled=replace(self.settled, roles=self.settled.roles | roles | chosen)
        )

    @cached_property
    def schema(self) -> Schema:
        return replace(self.settled, roles=self._learnt_roles(roughly=False))

    @cached_property
    def rough_roles(self) -> dict[str, Assignment]:
        """Right about ids and dates, which is all that a split needs, and quicker."""
        return self._learnt_roles(roughly=True)

    def _learnt_roles(self, roughly: bool) -> dict[str, Assignment]:
        record, roles = self.input.record, self.settled.roles
        names = [name for name in self.table.columns if name not in self.labels.columns]
        if unknown := [name for name in names if name not in roles]:
            cut_from = record.splits[0].rows if record and record.splits else 0
            origin_rows = max(cut_from, self.table.source.rows)
            roles = roles | learn_roles(self._without_copies(), unknown, origin_rows, roughly)
        return {name: roles[name] for name in names}

    def _without_copies(self) -> Table:
        """For a column that an oversampled file's record lacks: among copies, an id seems none."""
        record = self.input.record
        if not record or not any(step.get("command") == "oversample" for step in record.steps):
            return self.table
        twins = first_twins(self.table, self.table.columns)
        distinct = where(twins == every_row(len(twins)))
        had_few_repeats = len(distinct) > 0.9 * sum(record.original.values())
        return self.table.subset(distinct) if had_few_repeats else self.table

    @cached_property
    def columns(self) -> list[Column]:
        """This reads every cell."""
        profiles(self.table, self.table.columns)  # first, so that one pass serves the schema too
        target = dict.fromkeys(self.labels.columns, Assignment("target", "the target"))
        return describe_columns(self.table, self.schema.roles | target)

    @cached_property
    def encoding(self) -> Encoding:
        return choose_encoding(self.table, self.columns)

    @cached_property
    def for_models(self) -> Encoding:
        """With the texts that the user has named or, if there is no other feature, with all."""
        texts = [column for column in self.columns if column.why == TEXT]
        is_stray = (c.profile.present < STRAY_SHARE * c.profile.rows for c in self.encoding.columns)
        if not texts and all(is_stray):
            kinds = self.table.source.schema.types
            texts = [c for c, kind in zip(self.columns, kinds, strict=True) if _is_prose(c, kind)]
        if not texts and (prose := [c.name for c in self.columns if c.role == "text"]):
            note(f"Text is learnt from only if --text names it: {listed(prose)}.")
        return replace(self.encoding, texts=texts)

    @property
    def roles(self) -> dict[str, Assignment]:
        """As every cell bears them out."""
        return {c.name: Assignment(c.role, c.why) for c in self.columns if c.role != "target"}

    @property
    def carried(self) -> dict[str, str]:
        """The role of each column that is neither the target nor a feature."""
        named = {OWN_WEIGHTS: "weight", ADDED_WEIGHTS: "weight", MARK: "mark"}
        roles = self.roles.items()
        return {n: named.get(why, role) for n, (role, why) in roles if role not in FEATURE_ROLES}

    @property
    def unused_by_models(self) -> dict[str, str]:
        used = {column.name for column in self.for_models.texts}
        return {name: role for name, role in self.carried.items() if name not in used}

    def column_for(self, flag: str) -> str | None:
        """The column of weights or marks that this flag named, now or for an earlier table."""
        named = (name for name, (_, why) in self.settled.roles.items() if why == flag)
        return next((name for name in named if name in self.table.columns), None)

    def original_counts(self) -> Counts | None:
        """Before any resampling, if the record says."""
        original = self.input.record.original if self.input.record else {}
        if not original or None in (labels := self.labels.index_of(list(original))):
            return None
        return np.bincount(np.array(labels), list(original.values()), len(self.labels.names))


def load_dataset(input: Input, asked: Common, like: Schema | None = None) -> Dataset:
    """`like` is from a table read before this one, and has the first say on target and bins."""
    table, schemas = input.table, [schema for schema in (like, input.record) if schema]
    if not asked.target and not schemas:
        raise UsageError(
            f"{input.name} has no record to name its target.",
            f"Pass -t COLUMN. Its columns are {listed(table.columns, 30)}.",
        )
    typed = asked.target or schemas[0].targets or [schemas[0].target]
    table.source.reveal([*typed, *(input.record.roles if input.record else ())])
    columns = list(dict.fromkeys(find_columns(table, typed, "--target")))
    target = ", ".join(columns)
    fixed = next((s for s in schemas if s.bins and (s is like or s.target == target)), None)
    sep = asked.label_sep or next((s.label_sep for s in schemas if s.target == target), "")
    if not sep and len(columns) == 1 and is_list(table.source.schema.field(target).type):
        sep = ","
    if sep or columns[1:]:
        labels = _label_sets(table, columns, sep, asked)
    else:
        labels = _labels(table, target, asked.bins, fixed)
    if len(unlabelled := where(labels.codes == UNLABELLED)):
        _allow_unlabelled(table, labels.columns, unlabelled, asked.drop_unlabelled)
        rows = where(labels.codes != UNLABELLED)
        table, labels = table.subset(rows), labels.take(rows)
    settled = replace(
        part_of(input.record, Schema) if input.record else Schema(target=target),
        target=target,
        targets=list(labels.sources),
        label_sep=sep,
        bins=labels.edges or [],
        bins_asked=fixed.bins_asked if fixed else asked.bins or "",
        roles=_with_flagged(_recorded_roles(input), _flagged_roles(table, columns, asked)),
    )
    return Dataset(input, table, labels, settled)


def _label_sets(table: Table, columns: list[str], sep: str, asked: Common) -> Labels:
    if asked.bins:
        raise UsageError(
            "--bins cuts one number, and this target has many labels a row.", "Drop it."
        )
    if sep and columns[1:]:
        raise UsageError("--label-sep parts the labels of one column.", "Pass one -t, or drop it.")
    return read_label_lists(table, columns[0], sep) if sep else read_flag_columns(table, columns)


def _labels(table: Table, target: str, bins: str | None, fixed: Schema | None) -> Labels:
    if not bins and not fixed:
        return read_labels(table, target)
    values = read_numbers(table, target, "--bins")
    edges = fixed.bins if fixed else find_edges(bins or "", values)
    if bins and fixed and bins != fixed.bins_asked and find_edges(bins, values) != edges:
        raise UsageError(
            f"the bins of {table.name} were fixed by --bins {fixed.bins_asked} when it was made.",
            "Drop --bins, or split the original file again with the new ones.",
        )
    return binned(target, values, edges, table.source.reading)


def _allow_unlabelled(table: Table, columns: Sequence[str], rows: Rows, drop: bool) -> None:
    first = table.subset(rows[:1]).head(columns, 1).columns
    blanks = [read_cells(cell, table.source.reading).missing()[0] for cell in first]
    target = columns[int(np.argmax(blanks))]
    if columns[1:] and (len(rows) == len(table) or not drop):
        raise InputError(
            f"{table.position(rows[0])} has a blank in {quoted(target)}, and "
            f"{counted(len(rows), 'row')} in all have one among the labels.",
            "Write 0 where a label does not apply, or drop such rows with --drop-unlabelled.",
        )
    if len(rows) == len(table):
        raise InputError(f"{quoted(target)} is empty in {table.name}.", "Is it the right column?")
    if drop:
        note(f"Left out {counted(len(rows), 'unlabelled row')} of {table.name}.")
        return
    cell = str(table.cell(rows[0], target) or "").strip()
    others = f" (and {counted(len(rows) - 1, 'other row')})" if len(rows) > 1 else ""
    raise InputError(
        f"{table.position(rows[0])}{others} has no label in {quoted(target)}.",
        "Pass --drop-unlabelled to leave such rows out"
        + (f", or --exact-labels if {quoted(cell)} is a class." if cell else "."),
    )


def _recorded_roles(input: Input) -> dict[str, Assignment]:
    """Unresampled rows that were edited, or are now read another way, are looked at afresh."""
    if not (record := input.record):
        return {}
    reading = input.table.source.reading
    read_alike = reading.na == record.reading.na and (
        not input.table.source.layout or reading.decimal == record.reading.decimal
    )
    if record.role == "resampled" or (input.intact and read_alike):
        return record.roles
    # An id stays one: rows that were sorted or thinned out can no longer show it.
    return {name: a for name, a in record.roles.items() if a.by_user or a.role == "id"}


def _with_flagged(
    recorded: dict[str, Assignment], flagged: dict[str, Assignment]
) -> dict[str, Assignment]:
    """A table has one column of the user's own weights, and appended ones never become that."""
    roles = recorded | flagged
    for name in (name for name, (_, why) in flagged.items() if why == OWN_WEIGHTS):
        if name in recorded and recorded[name].why == ADDED_WEIGHTS:
            return roles | {name: recorded[name]}
        earlier = [n for n, (_, why) in roles.items() if why == OWN_WEIGHTS and n != name]
        roles |= dict.fromkeys(earlier, Assignment("ignored", f"{OWN_WEIGHTS}, earlier"))
    return roles


def _flagged_roles(table: Table, targets: list[str], asked: Common) -> dict[str, Assignment]:
    weight = [find_column(table, asked.weight, OWN_WEIGHTS)] if asked.weight else []
    flags: dict[str, tuple[Role, list[str]]] = {
        "--ignore": ("ignored", asked.ignore),
        "--categorical": ("category", asked.categorical),
        "--numeric": ("number", asked.numeric),
        TEXT: ("text", getattr(asked, "text", [])),
        OWN_WEIGHTS: ("ignored", weight),
    }
    roles = dict.fromkeys(targets, Assignment("target", "--target"))
    for flag, (role, typed) in flags.items():
        for name in find_columns(table, typed, flag):
            if (other := roles.setdefault(name, Assignment(role, flag)).why) != flag:
                raise UsageError(f"{quoted(name)} is named by {other} and {flag}.", "Choose one.")
    return {name: role for name, role in roles.items() if name not in targets}


def require_one_label(data: Dataset, what: str) -> None:
    if data.labels.sets:
        raise UsageError(
            f"{what} needs one label a row, and the target has many.",
            "Only inspect, split and plain oversample take those. Name one 0/1 column with -t, "
            "and --ignore the other labels.",
        )


def require_two_classes(data: Dataset) -> None:
    if not data.labels.sets and np.count_nonzero(data.labels.counts) < 2:
        only = quoted(data.labels.names[int(data.labels.counts.argmax())])
        raise InputError(
            f"{quoted(data.labels.column)} has one class only in {data.input.name}: {only}.",
            "Choose other --bins." if data.labels.edges else "Is it the right column?",
        )


def _is_prose(column: Column, kind: pa.DataType) -> bool:
    """A chat is a list of messages. Chinese and Japanese have no spaces to count."""
    if column.role == "other" and is_list(kind):
        return any(is_text(leaf.type) for leaf in leaves(pa.nulls(0, kind)))
    profile = column.profile
    is_unspaced = any("\u3040" <= c <= "\u9fff" for word in profile.spellings for c in word[:20])
    return column.role in ("text", "id") and (2 * profile.spaces > profile.words or is_unspaced)
