"""The rows that a plan adds, made a batch at a time from parents held in memory."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.output.appending import Appended
from balance_cli.output.sinks import Form
from balance_cli.output.text import NumberStyle, TextForm
from balance_cli.sampling.arrays import Floats, Rows, blocks, every_row
from balance_cli.sampling.features import Features
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.synthesis import Parents, among_parents, nearer_parent, new_cells
from balance_cli.schema.encoding import Encoding
from balance_cli.schema.labels import Labels
from balance_cli.schema.roles import Column
from balance_cli.tables.arrow import Held, from_numpy
from balance_cli.tables.cells import JOINED_CELLS
from balance_cli.tables.table import Selection, Table

STYLE_EXAMPLES = 30


@dataclass(frozen=True)
class Output:
    """A table that is planned, and not yet made."""

    table: Table  # the rows that the plan's positions count
    plan: Plan
    labels: Labels | None = None  # needed if the plan adds rows
    encoding: Encoding | None = None  # these two if the plan makes new rows
    features: Callable[[Rows], Features] | None = None
    order: Rows | None = None  # a shuffle of the output rows
    appended: Sequence[Appended] = ()

    @property
    def made_columns(self) -> list[str]:
        """Those in which a new row may differ from its nearer parent."""
        if not self.encoding:
            return []
        voted = self.encoding.levels if self.plan.votes else []
        return [column.name for column in self.encoding.numbers + voted]


@dataclass(frozen=True)
class Copies:
    held: Held

    def make(self, plan: Plan, first: int) -> pa.Table:
        return self.held.take(plan.source)


class Number(NamedTuple):
    place: int  # in the table
    among_numbers: int
    column: Column
    style: NumberStyle


@dataclass(frozen=True)
class Blends:
    """Numbers that are spelled `alike` are made together. Dictionaries go by a column's place."""

    form: Form
    width: int
    parents: Parents
    alike: list[list[Number]]
    levels: dict[int, int]  # its place among the levels
    copied: dict[int, int]  # its place among the held cells
    held: Held

    def make(self, plan: Plan, first: int) -> pa.Table:
        numbers, voted = new_cells(self.parents, plan, first + np.arange(len(plan.source)))
        numbers, nearer, count = numbers.T, nearer_parent(plan), len(plan.source)
        cells: dict[int, pa.Array] = {}
        for alike in self.alike:
            for block in blocks(len(alike), JOINED_CELLS // count + 1):
                group = alike[block]
                ticks = numbers[[number.among_numbers for number in group]]
                cells |= self._spelled(group, ticks, nearer)
        for column in self.copied.keys() - cells.keys():
            donors = voted.get(self.levels.get(column, -1), nearer)
            cells[column] = self.held.cells(self.copied[column], donors)
        return self.form.assemble([cells[column] for column in range(self.width)])

    def _spelled(self, group: list[Number], ticks: Floats, nearer: Rows) -> dict[int, pa.Array]:
        ticks[blank := np.isnan(ticks)] = 0
        joined, cells = self.form.numbers(group[0].column, ticks.ravel(), group[0].style), {}
        for at, (place, *_) in enumerate(group):
            cells[place] = joined.slice(at * len(nearer), len(nearer))
            if place in self.copied and blank[at].any():
                # A blank or an infinity is copied, so that it keeps the file's own spelling.
                own = self.held.cells(self.copied[place], nearer)
                cells[place] = pc.if_else(from_numpy(blank[at]), own, cells[place])
        return cells


class Gatherer:
    """Collects the cells that a plan copies, while the source streams past."""

    def __init__(self, output: Output, form: Form) -> None:
        assert output.labels
        table, labels = output.table, output.labels.codes
        needed, self.plan = among_parents(output.plan, labels)
        self.table, self.labels, self.form = table.subset(needed), labels[needed], form
        self.encoding, self.kept = output.encoding, len(output.plan.keep)
        self.features = output.features and partial(output.features, needed)
        numbers = self.encoding.numbers if self.encoding else []
        complete = {c.name for c in numbers if c.profile.count == c.profile.rows}
        # With a binned target every column may be a number, and Arrow needs one to count rows.
        self.copied = [at for at, name in enumerate(table.columns) if name not in complete] or [0]
        self.cells: list[pa.Table] = []

    @property
    def load(self) -> Callable[[int, Selection], pa.Table]:
        """Runs on the workers."""
        return partial(_load_parents, self.form, self.copied if self.encoding else None)

    def maker(self) -> Copies | Blends:
        held = Held(self.cells)
        self.cells.clear()
        if not (self.encoding and self.features):
            return Copies(held)
        index = {name: place for place, name in enumerate(self.table.columns)}
        numbers, levels = self.encoding.numbers, self.encoding.levels
        styles = _styles(self.table, self.form, [index[column.name] for column in numbers])
        alike = defaultdict(list)
        for at, (column, style) in enumerate(zip(numbers, styles, strict=True)):
            number = Number(index[column.name], at, column, style)
            alike[self.form.spelling(column), style].append(number)
        return Blends(
            self.form,
            len(index),
            Parents.of(self.features(), self.labels, self.plan),
            alike=list(alike.values()),
            levels={index[c.name]: at for at, c in enumerate(levels)},
            copied={column: place for place, column in enumerate(self.copied)},
            held=held,
        )


def _load_parents(form: Form, copied: list[int] | None, _: int, part: Selection) -> pa.Table:
    return form.rows(part) if copied is None else form.cells(part, copied)


def _styles(table: Table, form: Form, columns: list[int]) -> list[NumberStyle]:
    """From CSV to CSV, as the first parents write their numbers."""
    if not (columns and isinstance(form, TextForm) and form.verbatim):
        return [NumberStyle()] * len(columns)
    first = table.subset(every_row(min(len(table), STYLE_EXAMPLES)))
    parts = first.selections(table.columns)
    examples = pa.concat_tables(form.cells(part, columns) for part in parts)
    return [form.style(cells.to_pylist()) for cells in examples.columns]
