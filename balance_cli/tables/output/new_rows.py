"""The rows that a plan adds, made a batch at a time from parents held in memory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import ROW, Codes, Floats, Rows, union, where
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.synthesis import Parents, level_donors, nearer_parent, new_numbers
from balance_cli.settings import Reading
from balance_cli.tables.arrow import Held, from_numpy, whole
from balance_cli.tables.columns.features import Encoding, read_ticks, uncentred
from balance_cli.tables.output.sinks import Form
from balance_cli.tables.output.text import NumberStyle
from balance_cli.tables.table import Part, Table

STYLE_EXAMPLES = 50


@dataclass(frozen=True)
class Copies:
    rows: Held

    def make(self, plan: Plan, first: int) -> pa.Table:
        return self.rows.take(plan.source)


@dataclass(frozen=True)
class Blends:
    form: Form
    encoding: Encoding
    cells: Held
    parents: Parents
    numeric: dict[int, tuple[int, NumberStyle]]  # by column: its place among the numbers
    voted: dict[int, int]  # by column: its place among the levels

    def make(self, plan: Plan, first: int) -> pa.Table:
        numbers = np.ascontiguousarray(new_numbers(self.parents, plan, first).T)
        nearer = nearer_parent(plan)
        cells = []
        for column in range(len(self.cells.schema)):
            if column in self.numeric:
                cells.append(self._numbers(column, numbers[self.numeric[column][0]], nearer))
            else:
                donors = level_donors(plan, self.voted[column]) if column in self.voted else nearer
                cells.append(self.cells.cells(column, donors))
        return self.form.assemble(cells)

    def _numbers(self, column: int, ticks: Floats, nearer: Rows) -> pa.Array:
        place, style = self.numeric[column]
        spell = partial(self.form.numbers, self.encoding.numbers[place])
        if not self.parents.has_blanks or not (blank := np.isnan(ticks)).any():
            return spell(ticks, style)
        # A blank or an infinity is copied, so that it keeps the file's own spelling.
        copied = self.cells.cells(column, nearer)
        return pc.if_else(from_numpy(blank), copied, spell(np.where(blank, 0, ticks), style))


def row_maker(
    table: Table, labels: Codes, plan: Plan, form: Form, encoding: Encoding | None
) -> tuple[Copies | Blends, Plan]:
    """What makes the plan's added rows, and the plan in terms of the rows that it holds."""
    grows = np.bincount(labels[plan.source], minlength=int(labels.max()) + 1) > 0
    neighbors = plan.source[:0] if plan.neighbor is None else plan.neighbor
    needed = union(len(labels), where(grows[labels]), neighbors)
    place = np.zeros(len(labels), ROW)
    place[needed] = np.arange(len(needed))
    plan = replace(plan, keep=plan.keep[:0]).renumbered(place)
    parts = table.subset(needed).parts(table.columns)
    if not plan.makes_rows or encoding is None:
        return Copies(Held(list(each(form.rows, parts, "Loading", table.source.place)))), plan

    exact = uncentred(encoding.numbers)
    load = partial(_load_parents, form, exact, table.source.reading)
    tables, numbers = zip(*each(load, parts, "Loading", table.source.place), strict=True)
    cells = Held(tables)
    examples = cells.table.slice(0, STYLE_EXAMPLES)
    index = {name: column for column, name in enumerate(table.columns)}
    numeric = {
        index[column.name]: (place, form.style(whole(examples.column(index[column.name]))))
        for place, column in enumerate(encoding.numbers)
    }
    voted = {index[c.name]: at for at, c in enumerate(encoding.levels) if c.role == "category"}
    parents = Parents.of(np.concatenate(numbers), exact.rounded, labels[needed], plan)
    return Blends(form, exact, cells, parents, numeric, voted), plan


def _load_parents(
    form: Form, encoding: Encoding, reading: Reading, part: Part
) -> tuple[pa.Table, Floats]:
    names = [column.name for column in encoding.numbers]
    ticks = read_ticks(encoding, reading, part.read(names)) if names else np.empty((len(part), 0))
    return form.cells(part), np.ascontiguousarray(ticks)
