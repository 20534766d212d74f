"""SMOTE and its variants. They differ only in which rows seed new ones, and toward what."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import note, quoted
from balance_cli.sampling.arrays import ROW, Floats, Keys, Rows, blocks
from balance_cli.sampling.neighbors.search import nearest
from balance_cli.sampling.plan import Plan, Votes
from balance_cli.sampling.task import Task

K = 5
BORDER_NEIGHBORS = 10


class Seeds(NamedTuple):
    rows: Rows
    weights: Floats
    neighbors: Rows  # seeds x k
    reach: Floats | float = 1.0  # the longest step toward each neighbour; negative steps away


Seeder = Callable[[Task, Rows, int], Seeds | None]


def smote(task: Task) -> Plan:
    return grow(task, even_seeds)


def adasyn(task: Task) -> Plan:
    """Seed in proportion to how many of a row's neighbours are of other classes."""

    def seeder(task: Task, rows: Rows, k: int) -> Seeds | None:
        hardness = foreign_share(task, rows, k)
        return seeds_toward(task, rows[hardness > 0], rows, k, hardness[hardness > 0])

    return grow(task, seeder)


def borderline_1(task: Task) -> Plan:
    """Seed from rows on the border between classes."""
    return grow(task, lambda task, rows, k: seeds_toward(task, _on_border(task, rows), rows, k))


def borderline_2(task: Task) -> Plan:
    """As borderline-1, but also up to halfway toward neighbours of other classes."""

    def seeder(task: Task, rows: Rows, k: int) -> Seeds | None:
        seeds = seeds_toward(task, _on_border(task, rows), task.everyone, k)
        if seeds is None:
            return None
        own = task.labels[seeds.neighbors] == task.labels[rows[0]]
        return seeds._replace(reach=np.where(own, 1, 0.5))

    return grow(task, seeder, overshoots=True)


def _on_border(task: Task, rows: Rows) -> Rows:
    """Rows with at least half their neighbours in other classes, but not all: those are noise."""
    share = foreign_share(task, rows, BORDER_NEIGHBORS)
    return rows[(share >= 0.5) & (share < 1)]


def foreign_share(task: Task, rows: Rows, k: int) -> Floats:
    around = nearest(task.space, rows, task.everyone, min(k, len(task.everyone) - 1)).rows
    return (task.labels[around] != task.labels[rows, None]).mean(1)


def even_seeds(task: Task, rows: Rows, k: int) -> Seeds:
    return Seeds(rows, np.ones(len(rows)), nearest(task.space, rows, rows, k).rows)


def seeds_toward(
    task: Task, rows: Rows, among: Rows, k: int, weights: Floats | None = None
) -> Seeds | None:
    if not len(rows):
        return None
    weights = np.ones(len(rows)) if weights is None else weights
    return Seeds(rows, weights, nearest(task.space, rows, among, k).rows)


def grow(task: Task, seeder: Seeder, overshoots: bool = False) -> Plan:
    """Bring each class to its count with rows between its seeds and their neighbours."""
    total = int(task.change.sum())
    source, neighbor = np.empty((2, total), ROW)
    step = np.empty(total, np.float32)
    used: list[Seeds] = []
    start = 0
    for label, rows, wanted in task.changing():
        seeds = _seeds_for(task, seeder, label, rows)
        used.append(seeds)
        shares = task.chance.about("seeds", rows[0]).share_out(wanted - len(rows), seeds.weights)
        seed_of = np.arange(len(shares), dtype=ROW).repeat(shares)
        reach = np.broadcast_to(np.asarray(seeds.reach, np.float32), seeds.neighbors.shape)
        for block in blocks(len(seed_of), 65_536):
            new = slice(start + block.start, start + block.stop)
            position, seed = np.arange(new.start, new.stop), seed_of[block]
            choice = (task.chance.about("toward").uniform(position) * reach.shape[1]).astype(ROW)
            source[new], neighbor[new] = seeds.rows[seed], seeds.neighbors[seed, choice]
            step[new] = task.chance.about("step").uniform(position) * reach[seed, choice]
        start += len(seed_of)
    votes = _votes(task, used) if task.recipe.categories == "vote" and used else None
    return Plan(task.everyone, source, neighbor, step, overshoots, votes=votes)


def _seeds_for(task: Task, seeder: Seeder, label: int, rows: Rows) -> Seeds:
    name = task.names[label]
    if len(rows) < 2:
        raise InputError(
            f"class {quoted(name)} has 1 row to learn from, and SMOTE needs at least 2.",
            f"Use `balance oversample` to repeat it, or leave it alone with --count {name}=1.",
        )
    k = task.k(K, len(rows) - 1, label)
    if seeds := seeder(task, rows, k):
        return seeds
    note(f"{task.recipe.method} singles out no row of class {quoted(name)}, so all seed evenly.")
    return even_seeds(task, rows, k)


def _votes(task: Task, used: list[Seeds]) -> Votes:
    levels = task.features.levels
    donors = np.empty((sum(len(seeds.rows) for seeds in used), levels.shape[1]), ROW)
    for column in range(levels.shape[1]):
        donors[:, column] = np.concatenate([_winners(task, s, levels[:, column]) for s in used])
    sources = np.concatenate([seeds.rows for seeds in used])
    order = np.argsort(sources)
    return Votes(sources[order], donors[order])


def _winners(task: Task, seeds: Seeds, levels: Keys) -> Rows:
    """The nearest of the neighbours that hold the commonest level."""
    # A neighbour from another class has no say: the seed votes in its place.
    own = task.labels[seeds.neighbors] == task.labels[seeds.rows, None]
    voters = np.where(own, seeds.neighbors, seeds.rows[:, None])
    ballots = levels[voters]
    support = np.stack([(ballots == ballot[:, None]).sum(1) for ballot in ballots.T], 1)
    return voters[np.arange(len(voters)), support.argmax(1)]
