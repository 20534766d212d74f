"""A file as the user means it: its record, its classes and its columns' roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from balance_cli.errors import InputError, UsageError
from balance_cli.runtime.remarks import counted, listed, note, quoted
from balance_cli.sampling.arrays import Counts, Rows, every_row, where
from balance_cli.settings import Input, Reading, Roles, Splitting, Target
from balance_cli.tables.columns.bins import binned, find_edges, read_numbers
from balance_cli.tables.columns.features import Encoding, choose_encoding
from balance_cli.tables.columns.identity import first_twins
from balance_cli.tables.columns.labels import UNLABELLED, Labels, read_labels
from balance_cli.tables.columns.names import find_column, find_columns
from balance_cli.tables.columns.roles import FEATURE_ROLES, Column, Role, Verdict, decide_roles
from balance_cli.tables.opening import Opened, open_table
from balance_cli.tables.records import Record, read_record
from balance_cli.tables.table import Table

TARGET: Verdict = ("target", "the target")


@dataclass(frozen=True)
class File:
    path: str
    opened: Opened
    record: Record | None

    @property
    def name(self) -> str:
        return self.opened.table.name

    @property
    def intact(self) -> bool:
        """Whether the file is exactly what its record describes."""
        return self.record is not None and self.record.hash == self.opened.content_hash()

    @property
    def role(self) -> str | None:
        return self.record.role if self.record else None


@dataclass(frozen=True)
class Dataset:
    file: File
    table: Table  # the labelled rows
    labels: Labels
    settled: dict[str, Verdict]  # roles that the user or the record has fixed
    bins_asked: str

    def take(self, rows: Rows) -> "Dataset":
        return replace(self, table=self.table.subset(rows), labels=self.labels.take(rows))

    def settling(self, roles: dict[str, Verdict]) -> "Dataset":
        """With these roles too, where none is settled yet."""
        return replace(self, settled=roles | self.settled)

    def original_counts(self) -> Counts | None:
        """Before any resampling, if the record says."""
        original = self.file.record.original if self.file.record else {}
        if not original or None in (labels := self.labels.index_of(list(original))):
            return None
        return np.bincount(np.array(labels), list(original.values()), len(self.labels.names))

    @property
    def splitting(self) -> Splitting:
        """How the file was split, which its folds follow."""
        if not (record := self.file.record):
            return Splitting()
        remembered = (record.group, record.time, record.date_format, record.duplicates)
        return Splitting(None, *(cast(Any, value or None) for value in remembered))

    @cached_property
    def columns(self) -> list[Column]:
        splits = self.file.record.splits if self.file.record else []
        origin_rows = splits[0].rows if splits else self.table.source.rows
        settled = self.settled | {self.labels.column: TARGET}
        if real := self._before_copying():
            found = decide_roles(real, settled, origin_rows)
            settled |= {c.name: (c.role, c.why) for c in found if c.role in ("id", "text")}
        return decide_roles(self.table, settled, origin_rows)

    def _before_copying(self) -> Table | None:
        """The rows that `oversample` started from: among its copies, an id looks like none."""
        record = self.file.record
        if not record or not any(step["command"] == "oversample" for step in record.steps):
            return None
        twins = first_twins(self.table, self.table.columns)
        distinct = where(twins == every_row(len(twins)))
        # Rows that were mostly repeats to begin with have no id.
        started_with = min(sum(record.before.values()), sum(record.original.values()))
        return self.table.subset(distinct) if len(distinct) > 0.9 * started_with else None

    @cached_property
    def encoding(self) -> Encoding:
        return choose_encoding(self.table, self.columns)

    @property
    def carried(self) -> dict[str, str]:
        """The role of each column that is neither the target nor a feature."""
        return {c.name: c.role for c in self.columns if c.role not in (*FEATURE_ROLES, "target")}


@contextmanager
def open_file(path: str, reading: Reading) -> Iterator[File]:
    record = read_record(path)
    with open_table(path, reading, record) as opened:
        yield File(path, opened, record)


def load_dataset(file: File, given: Input, like: Dataset | None = None) -> Dataset:
    """`like` is a file read before this one, whose target and bins stand in for missing ones."""
    table, record = file.opened.table, file.record
    typed = given.target.target or (like and like.labels.column) or (record and record.target)
    if not typed:
        raise UsageError(
            f"{file.name} has no record to name its target.",
            f"Pass -t COLUMN. Its columns are {listed(table.columns, 30)}.",
        )
    target = find_column(table, typed, "--target")
    labels, bins_asked = _labels(file, target, given.target, like)
    if len(unlabelled := where(labels.codes == UNLABELLED)):
        _allow_unlabelled(table, target, unlabelled, given.target)
        rows = where(labels.codes != UNLABELLED)
        table, labels = table.subset(rows), labels.take(rows)
    return Dataset(file, table, labels, _settled_roles(file, target, given.roles), bins_asked)


def _labels(file: File, target: str, given: Target, like: Dataset | None) -> tuple[Labels, str]:
    table, record = file.opened.table, file.record
    edges, asked = None, given.bins or ""
    if like and like.labels.edges:
        edges, asked = like.labels.edges, like.bins_asked
    elif record and record.bins and record.target == target:
        edges, asked = record.bins, record.bins_asked
    if not edges and not asked:
        return read_labels(table, target), ""
    values = read_numbers(table, target, "--bins")
    if edges and given.bins not in (None, asked) and find_edges(given.bins or "", values) != edges:
        raise UsageError(
            f"the bins of {file.name} were fixed by --bins {asked} when it was made.",
            "Drop --bins, or split the original file again with the new ones.",
        )
    return binned(target, values, edges or find_edges(asked, values), table.source.reading), asked


def _allow_unlabelled(table: Table, target: str, rows: Rows, given: Target) -> None:
    if len(rows) == len(table):
        raise InputError(f"{quoted(target)} is empty in {table.name}.", "Is it the right column?")
    if given.drop_unlabelled:
        note(f"Left out {counted(len(rows), 'unlabelled row')} of {table.name}.")
        return
    cell = str(table.subset(rows[:1]).head([target], 1).column(0)[0].as_py() or "").strip()
    others = f" (and {counted(len(rows) - 1, 'other row')})" if len(rows) > 1 else ""
    raise InputError(
        f"{table.position(rows[0])}{others} has no label in {quoted(target)}.",
        "Pass --drop-unlabelled to leave such rows out"
        + (f", or --exact-labels if {quoted(cell)} is a class." if cell else "."),
    )


def _settled_roles(file: File, target: str, roles: Roles) -> dict[str, Verdict]:
    table = file.opened.table
    flagged: dict[str, Verdict] = {}
    flags: dict[Role, tuple[str, list[str]]] = {
        "ignored": ("--ignore", roles.ignore),
        "category": ("--categorical", roles.categorical),
        "number": ("--numeric", roles.numeric),
    }
    for role, (flag, typed) in flags.items():
        for name in find_columns(table, typed, flag):
            other = "--target" if name == target else flagged.setdefault(name, (role, flag))[1]
            if other != flag:
                raise UsageError(f"{quoted(name)} is named by {other} and {flag}.", "Choose one.")
    recorded = file.record.roles if file.record else {}
    return {name: (cast(Role, role), why) for name, (role, why) in recorded.items()} | flagged


def require_two_classes(data: Dataset) -> None:
    if np.count_nonzero(data.labels.counts) < 2:
        only = quoted(data.labels.names[int(data.labels.counts.argmax())])
        raise InputError(
            f"{quoted(data.labels.column)} has one class only in {data.file.name}: {only}.",
            "Choose other --bins." if data.labels.edges else "Is it the right column?",
        )
