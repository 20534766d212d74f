"""Cleaners that keep only the rows that a nearest-neighbour classifier needs."""

import numpy as np

from balance_cli.sampling.arrays import Mask, Rows, blocks, where
from balance_cli.sampling.methods.editing import without_tomek_links
from balance_cli.sampling.neighbors.found import Found
from balance_cli.sampling.neighbors.search import nearest
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.task import Task

BLOCK = 1024


def cnn(task: Task) -> Plan:
    """Hart's rule: go through the rows, storing each that the store so far would misjudge."""
    stored, waiting = _first_store(task)
    while True:
        for block in blocks(len(waiting), BLOCK):
            _store_misjudged(task, stored, waiting[block])
        if not stored[waiting].any():
            return Plan(where(stored))
        waiting = waiting[~stored[waiting]]


def oss(task: Task) -> Plan:
    """One-sided selection: store all that the first store misjudges, then drop Tomek links."""
    stored, waiting = _first_store(task)
    judge = nearest(task.space, waiting, where(stored), 1).rows[:, 0]
    stored[waiting] = task.labels[judge] != task.labels[waiting]
    return Plan(without_tomek_links(task, where(stored)))


def _first_store(task: Task) -> tuple[Mask, Rows]:
    """All protected rows and one of each editable class; then the rest, in random order."""
    waiting = task.chance.shuffled(where(task.editable))
    stored = ~task.editable
    stored[waiting[np.unique(task.labels[waiting], return_index=True)[1]]] = True
    return stored, waiting[~stored[waiting]]


def _store_misjudged(task: Task, stored: Mask, rows: Rows) -> None:
    judge = nearest(task.space, rows, where(stored), 1).at((slice(None), 0))
    while len(wrong := np.flatnonzero(task.labels[judge.rows] != task.labels[rows])):
        row, later = rows[wrong[0]], slice(wrong[0] + 1, None)
        stored[row] = True
        rows, judge = rows[later], judge.at(later)
        newcomer = np.full_like(rows, row)
        offer = Found(newcomer, task.space.distances(rows, newcomer))
        nearer = offer.before(judge)
        judge.rows[nearer], judge.distances[nearer] = offer.at(nearer)
