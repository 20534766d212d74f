"""NearMiss: keep the rows that lie closest to the rarest class, in three senses."""

from collections.abc import Callable

import numpy as np

from balance_cli.runtime.remarks import counted, note, quoted
from balance_cli.sampling.arrays import Floats, Rows
from balance_cli.sampling.methods.random import keeping
from balance_cli.sampling.neighbors.found import Found
from balance_cli.sampling.neighbors.search import farthest, nearest
from balance_cli.sampling.neighbors.space import Space
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.task import Task

K = 3
SHORTLIST = 3

Search = Callable[[Space, Rows, Rows, int], Found]


def nearmiss_1(task: Task) -> Plan:
    """Least mean distance to the k nearest rare rows."""
    return _closest(task, nearest)


def nearmiss_2(task: Task) -> Plan:
    """Least mean distance to the k farthest rare rows."""
    return _closest(task, farthest)


def nearmiss_3(task: Task) -> Plan:
    """Shortlist each rare row's nearest, and keep the farthest; fill up as nearmiss-1 would."""
    chosen = []
    for label, rows, wanted in task.changing():
        rare = task.by_class[_rarest_other(task, label)]
        shortlist = np.unique(nearest(task.space, rare, rows, min(SHORTLIST, len(rows))).rows)
        chosen.append(_least(shortlist, -_mean_distance(task, label, shortlist, nearest), wanted))
        if (short := wanted - len(shortlist)) > 0:
            rest = rows[~np.isin(rows, shortlist)]
            chosen.append(_least(rest, _mean_distance(task, label, rest, nearest), short))
            note(
                f"The shortlist for class {quoted(task.names[label])} was {counted(short, 'row')} "
                "short; the rest are those nearest the rarest class, as in nearmiss-1."
            )
    return keeping(task, chosen)


def _closest(task: Task, search: Search) -> Plan:
    return keeping(
        task,
        [
            _least(rows, _mean_distance(task, label, rows, search), wanted)
            for label, rows, wanted in task.changing()
        ],
    )


def _least(rows: Rows, score: Floats, count: int) -> Rows:
    return rows[np.argsort(score, kind="stable")[:count]]


def _rarest_other(task: Task, label: int) -> int:
    others = [other for other, rows in enumerate(task.by_class) if other != label and len(rows)]
    return min(others, key=lambda other: len(task.by_class[other]))


def _mean_distance(task: Task, label: int, rows: Rows, search: Search) -> Floats:
    rarest = _rarest_other(task, label)
    rare = task.by_class[rarest]
    return np.sqrt(search(task.space, rows, rare, task.k(K, len(rare), rarest)).distances).mean(1)
