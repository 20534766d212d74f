"""Cleaners that remove rows whose neighbours disagree with them."""

import numpy as np

from balance_cli.runtime.remarks import note
from balance_cli.sampling.arrays import Codes, Mask, Rows, where
from balance_cli.sampling.neighbors.found import NOBODY
from balance_cli.sampling.neighbors.search import any_before, nearest, suits_tree
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.task import Task

K = 3


def tomek(task: Task) -> Plan:
    return Plan(without_tomek_links(task, task.everyone))


def without_tomek_links(task: Task, rows: Rows) -> Rows:
    """Drop editable rows that are each other's nearest neighbour with a row of another class."""
    labels = task.labels
    # Every link has a member outside the largest class, so only those rows need ask first.
    asking = rows[labels[rows] != np.bincount(labels[rows]).argmax()]
    agrees, witnesses = agreeing(task, asking, rows, 1, majority=False)
    nearest_to = np.full(len(labels), NOBODY)
    nearest_to[asking] = witnesses[:, 0]  # where that is of its own class, any such row will do
    asking, partner = asking[~agrees], witnesses[~agrees, 0]
    unasked = partner[nearest_to[partner] == NOBODY]
    nearest_to[unasked] = nearest(task.space, unasked, rows, 1).rows[:, 0]
    mutual = nearest_to[partner] == asking
    linked = np.zeros(len(labels), bool)
    linked[asking[mutual]] = linked[partner[mutual]] = True
    return rows[~(linked & task.editable)[rows]]


def enn(task: Task) -> Plan:
    """Edited nearest neighbours: one round."""
    return Plan(where(_edited(task, np.ones(len(task.labels), bool), _k(task))))


def renn(task: Task) -> Plan:
    """Repeat ENN until a round removes nothing."""
    k = _k(task)
    alive = np.ones(len(task.labels), bool)
    witnesses = np.zeros((len(alive), k), task.everyone.dtype)
    asking = where(task.editable)
    for finished in range(len(alive)):
        agrees, witnesses[asking] = agreeing(task, asking, where(alive), k, _by_majority(task))
        after = alive.copy()
        after[asking[~agrees]] = False
        if agrees.all() or (finished and _goes_too_far(task, alive, after, finished)):
            break
        alive = after
        # A row can change its verdict only if it has lost one of the rows that gave it.
        asking = where(alive & task.editable & ~alive[witnesses].all(1))
    return Plan(where(alive))


def allknn(task: Task) -> Plan:
    """ENN with 1 neighbour, then 2, up to k."""
    alive = np.ones(len(task.labels), bool)
    for finished in range(_k(task)):
        after = _edited(task, alive, finished + 1)
        if finished and _goes_too_far(task, alive, after, finished):
            break
        alive = after
    return Plan(where(alive))


def ncr(task: Task) -> Plan:
    """Neighbourhood cleaning: ENN by majority, and the rows that outvote a protected row."""
    k = _k(task)
    editable, protected = where(task.editable), where(~task.editable)
    removed = np.zeros(len(task.labels), bool)
    removed[editable] = ~agreeing(task, editable, task.everyone, k, majority=True)[0]
    around = nearest(task.space, protected, task.everyone, k).rows
    outvoted = ~_wins_vote(task.labels[protected], task.labels[around])
    removed[around[outvoted]] = True
    return Plan(where(~(removed & task.editable)))


def _k(task: Task) -> int:
    return task.k(K, len(task.labels) - 1)


def _by_majority(task: Task) -> bool:
    return task.recipe.rule == "majority"


def _edited(task: Task, alive: Mask, k: int) -> Mask:
    asking = where(alive & task.editable)
    after = alive.copy()
    after[asking] = agreeing(task, asking, where(alive), k, _by_majority(task))[0]
    return after


def _goes_too_far(task: Task, alive: Mask, after: Mask, finished: int) -> bool:
    """Whether a round would leave a class with fewer rows than the smallest had at the start."""
    start, old, new = (
        np.bincount(labels, minlength=len(task.names))
        for labels in (task.labels, task.labels[alive], task.labels[after])
    )
    too_far = bool(((new < old) & (new < start[start > 0].min())).any())
    if too_far:
        note(f"Stopped after round {finished}: the next would make a common class the rarest.")
    return too_far


def agreeing(task: Task, asking: Rows, among: Rows, k: int, majority: bool) -> tuple[Mask, Rows]:
    """Whether each row's k nearest support its class, and k rows that show it, or the rival.

    A row is safe as soon as enough of its own class are nearer than the nearest row of any
    other, which is far cheaper to establish than which k are the very nearest.
    """
    labels, space = task.labels, task.space
    needed = k // 2 + 1 if majority else k
    agrees, settled = np.zeros((2, len(asking)), bool)
    witnesses = np.repeat(asking[:, None], k, 1)
    counts = np.bincount(labels[among], minlength=len(task.names))
    # The shortcut pays for classes that are a good part of the table, and not where a tree does.
    large = (counts > needed) & (counts < len(among)) & (counts * 8 > len(among))
    for label in np.flatnonzero(large & (not suits_tree(space, len(asking) * len(among)))):
        place, own = np.flatnonzero(labels[asking] == label), labels[among] == label
        rival = nearest(space, asking[place], among[~own], 1).at((slice(None), 0))
        place, rival = place[rival.distances > 0], rival.at(rival.distances > 0)
        friends = any_before(space, asking[place], among[own], needed + 1, rival)
        agrees[place] = friends[:, -1] != NOBODY
        settled[place] = agrees[place] | (not majority)
        friends = _others_first(friends, asking[place])[:, :needed]
        witnesses[place, :needed] = np.where(agrees[place, None], friends, rival.rows[:, None])
    rest = asking[~settled]
    around = nearest(space, rest, among, k).rows
    around = witnesses[~settled] = np.where(around == NOBODY, rest[:, None], around)
    unanimous = (labels[around] == labels[rest, None]).all(1)
    agrees[~settled] = _wins_vote(labels[rest], labels[around]) if majority else unanimous
    return agrees, witnesses


def _others_first(found: Rows, rows: Rows) -> Rows:
    return np.take_along_axis(found, np.argsort(found == rows[:, None], 1, kind="stable"), 1)


def _wins_vote(own: Codes, around: Codes) -> Mask:
    """Whether no other class has more of the neighbours than the row's own."""
    strongest = np.zeros(len(own), np.int64)
    for label in around.T:
        np.maximum(strongest, (around == label[:, None]).sum(1), out=strongest)
    return (around == own[:, None]).sum(1) >= strongest
