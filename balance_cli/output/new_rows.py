"""The rows that a plan adds, made a batch at a time from parents held in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.output.sinks import Form
from balance_cli.output.text import NumberStyle, TextForm
from balance_cli.sampling.arrays import ROW, Floats, Rows, every_row, union, where
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.synthesis import Parents, level_donors, nearer_parent, new_numbers
from balance_cli.schema.encoding import Encoding, read_ticks
from balance_cli.schema.labels import Labels
from balance_cli.schema.roles import Column
from balance_cli.settings import Reading
from balance_cli.tables.arrow import Held, from_numpy
from balance_cli.tables.table import Selection, Table

STYLE_EXAMPLES = 30


@dataclass(frozen=True)
class Output:
    """A table that is planned, and not yet made."""

    table: Table  # the rows that the plan's positions count
    plan: Plan
    labels: Labels | None = None  # needed if the plan adds rows
    encoding: Encoding | None = None  # needed if the plan makes new rows
    order: Rows | None = None  # a shuffle of the output rows


@dataclass(frozen=True)
class Copies:
    held: Held

    def make(self, plan: Plan, first: int) -> pa.Table:
        return self.held.take(plan.source)


@dataclass(frozen=True)
class Blends:
    """Each dictionary is keyed by a column's place in the table."""

    form: Form
    width: int
    parents: Parents
    numeric: dict[int, tuple[int, Column, NumberStyle]]  # with its place among the numbers
    voted: dict[int, int]  # its place among the levels
    copied: dict[int, int]  # its place among the held cells
    held: Held

    def make(self, plan: Plan, first: int) -> pa.Table:
        numbers = np.ascontiguousarray(new_numbers(self.parents, plan, first).T)
        nearer = nearer_parent(plan)
        cells = []
        for column in range(self.width):
            if column in self.numeric:
                cells.append(self._numbers(column, numbers, nearer))
            else:
                donors = level_donors(plan, self.voted[column]) if column in self.voted else nearer
                cells.append(self.held.cells(self.copied[column], donors))
        return self.form.assemble(cells)

    def _numbers(self, column: int, numbers: Floats, nearer: Rows) -> pa.Array:
        place, described, style = self.numeric[column]
        ticks = numbers[place]
        if column not in self.copied or not (blank := np.isnan(ticks)).any():
            return self.form.numbers(described, ticks, style)
        # A blank or an infinity is copied, so that it keeps the file's own spelling.
        spelled = self.form.numbers(described, np.where(blank, 0, ticks), style)
        return pc.if_else(from_numpy(blank), self.held.cells(self.copied[column], nearer), spelled)


class Gatherer:
    """Collects the rows that a plan copies or blends, while the source streams past."""

    def __init__(self, output: Output, form: Form) -> None:
        assert output.labels
        table, labels, plan = output.table, output.labels.codes, output.plan
        grows = np.bincount(labels[plan.source], minlength=int(labels.max()) + 1) > 0
        neighbors = plan.source[:0] if plan.neighbor is None else plan.neighbor
        needed = union(len(labels), where(grows[labels]), neighbors)
        place = np.zeros(len(labels), ROW)
        place[needed] = np.arange(len(needed))
        self.plan = replace(plan, keep=plan.keep[:0]).renumbered(place)  # among the parents
        self.table, self.labels, self.form = table.subset(needed), labels[needed], form
        self.encoding = output.encoding
        self.exact = Encoding(self.encoding.numbers if self.encoding else [], [])
        complete = {c.name for c in self.exact.numbers if c.profile.count == c.profile.rows}
        # With a binned target every column may be a number, and Arrow needs one to count rows.
        self.copied = [at for at, name in enumerate(table.columns) if name not in complete] or [0]
        self.numbers = np.empty((len(needed), len(self.exact.numbers)))
        self.cells: list[pa.Table] = []
        self.count = 0

    @property
    def load(self) -> Callable[[int, Selection], tuple[pa.Table, Floats]]:
        """Runs on the workers."""
        copied = self.copied if self.encoding else None
        return partial(_load_parents, self.form, self.exact, self.table.source.reading, copied)

    def add(self, loaded: tuple[pa.Table, Floats]) -> None:
        cells, ticks = loaded
        self.cells.append(cells)
        self.numbers[self.count : self.count + len(ticks)] = ticks
        self.count += len(ticks)

    def maker(self) -> Copies | Blends:
        held, self.cells = Held(self.cells), []
        if self.encoding is None:
            return Copies(held)
        index = {name: place for place, name in enumerate(self.table.columns)}
        numbers, levels = self.exact.numbers, self.encoding.levels
        styles = _styles(self.table, self.form, [index[column.name] for column in numbers])
        return Blends(
            self.form,
            len(index),
            Parents.of(self.numbers, self.exact.rounded, self.labels, self.plan),
            numeric={index[c.name]: (at, c, styles[at]) for at, c in enumerate(numbers)},
            voted={index[c.name]: at for at, c in enumerate(levels) if c.role == "category"},
            copied={column: place for place, column in enumerate(self.copied)},
            held=held,
        )


def _load_parents(
    form: Form,
    encoding: Encoding,
    reading: Reading,
    copied: list[int] | None,
    _: int,
    part: Selection,
) -> tuple[pa.Table, Floats]:
    names = [column.name for column in encoding.numbers]
    ticks = read_ticks(encoding, reading, part.read(names)) if names else np.empty((len(part), 0))
    return form.rows(part) if copied is None else form.cells(part, copied), ticks


def _styles(table: Table, form: Form, columns: list[int]) -> list[NumberStyle]:
    """From CSV to CSV, as the first parents write their numbers."""
    if not (columns and isinstance(form, TextForm) and form.verbatim):
        return [NumberStyle()] * len(columns)
    first = table.subset(every_row(min(len(table), STYLE_EXAMPLES)))
    examples = pa.concat_tables(
        form.cells(part, columns) for part in first.selections(table.columns)
    )
    return [form.style(cells.to_pylist()) for cells in examples.columns]
