"""The rows that a plan adds, made a batch at a time from parents held in memory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import ROW, Codes, Floats, Rows, every_row, union, where
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.synthesis import Parents, level_donors, nearer_parent, new_numbers
from balance_cli.settings import Reading
from balance_cli.tables.arrow import Held, from_numpy
from balance_cli.tables.columns.features import Encoding, read_ticks, uncentred
from balance_cli.tables.columns.roles import Column
from balance_cli.tables.output.sinks import Form
from balance_cli.tables.output.text import NumberStyle, TextForm
from balance_cli.tables.table import Part, Table

STYLE_EXAMPLES = 30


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


def row_maker(
    table: Table, labels: Codes, plan: Plan, form: Form, encoding: Encoding | None
) -> tuple[Copies | Blends, Plan]:
    """What makes the plan's added rows, and the plan in terms of the rows that it holds."""
    grows = np.bincount(labels[plan.source], minlength=int(labels.max()) + 1) > 0
    neighbors = plan.source[:0] if plan.neighbor is None else plan.neighbor
    needed = union(len(labels), where(grows[labels]), neighbors)
    place = np.zeros(len(labels), ROW)
    place[needed] = np.arange(len(needed))
    plan, parents = replace(plan, keep=plan.keep[:0]).renumbered(place), table.subset(needed)
    if plan.makes_rows and encoding:
        return _blends(parents, labels[needed], plan, form, encoding), plan
    rows = each(form.rows, parents.parts(table.columns), "Loading", table.source.place)
    return Copies(Held(list(rows))), plan


def _blends(table: Table, labels: Codes, plan: Plan, form: Form, encoding: Encoding) -> Blends:
    index = {name: place for place, name in enumerate(table.columns)}
    complete = {c.name for c in encoding.numbers if c.profile.count == c.profile.rows}
    copied = [place for name, place in index.items() if name not in complete] or [0]
    exact = uncentred(encoding.numbers)
    load = partial(_load_parents, form, exact, table.source.reading, copied)
    numbers, tables, start = np.empty((len(labels), len(exact.numbers))), [], 0
    for cells, ticks in each(load, table.parts(table.columns), "Loading", table.source.place):
        numbers[start : start + len(ticks)] = ticks
        tables.append(cells)
        start += len(ticks)
    styles = _styles(table, form, [index[column.name] for column in exact.numbers])
    return Blends(
        form,
        len(index),
        Parents.of(numbers, exact.rounded, labels, plan),
        numeric={index[c.name]: (at, c, styles[at]) for at, c in enumerate(exact.numbers)},
        voted={index[c.name]: at for at, c in enumerate(encoding.levels) if c.role == "category"},
        copied={column: place for place, column in enumerate(copied)},
        held=Held(tables),
    )


def _load_parents(
    form: Form, encoding: Encoding, reading: Reading, copied: list[int], part: Part
) -> tuple[pa.Table, Floats]:
    part = replace(part, piece=part.piece.loaded())
    names = [column.name for column in encoding.numbers]
    ticks = read_ticks(encoding, reading, part.read(names)) if names else np.empty((len(part), 0))
    return form.cells(part, copied), ticks


def _styles(table: Table, form: Form, columns: list[int]) -> list[NumberStyle]:
    """From CSV to CSV, as the first parents write their numbers."""
    if not (columns and isinstance(form, TextForm) and form.verbatim):
        return [NumberStyle()] * len(columns)
    first = table.subset(every_row(min(len(table), STYLE_EXAMPLES)))
    examples = pa.concat_tables(form.cells(part, columns) for part in first.parts(table.columns))
    return [form.style(cells.to_pylist()) for cells in examples.columns]
