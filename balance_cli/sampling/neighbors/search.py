"""Neighbour queries. Results are exact: by distance, then by row position.

`among` is always in ascending order.
"""

from functools import partial
from typing import Protocol

import numpy as np

from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Rows, blocks, rank_in_run
from balance_cli.sampling.neighbors.found import Found
from balance_cli.sampling.neighbors.projection import best_projection
from balance_cli.sampling.neighbors.space import Space
from balance_cli.sampling.neighbors.tiles import Tiles

TREE_MAX_WIDTH = 8
TREE_MIN_PAIRS = 1_500_000_000  # below this, tiles finish before SciPy has been imported
BLOCK_PAIRS = 200_000_000  # a fraction of a second, so progress moves and Ctrl-C is prompt
MAX_BLOCK = 8192


class Index(Protocol):
    def search(self, queries: Rows, k: int, limit: Found | None) -> Found: ...


def nearest(space: Space, queries: Rows, among: Rows, k: int) -> Found:
    """Each query's k nearest rows, other than itself."""
    member = np.zeros(len(space), bool)
    member[among] = True
    if not member[queries].any():
        return _search(space, queries, among, k)
    found = _search(space, queries, among, k + 1)
    other = found.rows != queries[:, None]
    other[other.all(1), -1] = False  # earlier twins pushed the query out of its own list
    return Found(*(column[other].reshape(-1, k) for column in found))


def farthest(space: Space, queries: Rows, among: Rows, k: int) -> Found:
    rows, negated = _search(space, queries, among, k, sign=-1)
    return Found(rows, -negated)


def any_before(space: Space, queries: Rows, among: Rows, k: int, limit: Found) -> Rows:
    """Any k rows, the query included, that are nearer than its limit; else NOBODY comes last.

    Much cheaper than `nearest`, because a query leaves the search as soon as it has its k.
    Identical queries must have the same limit.
    """
    return _search(space, queries, among, k, limit).rows


def suits_tree(space: Space, pairs: int) -> bool:
    return 0 < space.width <= TREE_MAX_WIDTH and pairs >= TREE_MIN_PAIRS


def _search(
    space: Space, queries: Rows, among: Rows, k: int, limit: Found | None = None, sign: int = 1
) -> Found:
    if not len(queries) or not len(among):
        return Found.empty(len(queries), k)
    # Identical rows ask once, and only the first k of them can be in an answer.
    _, asking, answer = np.unique(space.first_twin[queries], return_index=True, return_inverse=True)
    twins = space.first_twin[among]
    order = np.argsort(twins, kind="stable")
    among = among[order[rank_in_run(twins[order]) < k]]

    index: Index
    if sign > 0 and suits_tree(space, len(asking) * len(among)):
        from balance_cli.sampling.neighbors.tree import Tree, spatial_order

        order = spatial_order(space, queries[asking])
        asking, answer = asking[order], np.argsort(order)[answer]
        index, size = Tree.over(space, among), MAX_BLOCK
    else:
        projection = best_projection(space, queries[asking], among, k) if sign > 0 else None
        index = Tiles.over(space, among, sign, projection)
        size = BLOCK_PAIRS * (8 if limit else 1) // len(among)
        size = int(np.clip(min(size, len(asking) // 4), 256, MAX_BLOCK))
    work = [asking[block] for block in blocks(len(asking), size)]
    items = [(queries[part], limit and limit.at(part)) for part in work]
    parts = each(partial(_search_block, index, k), items, "Finding neighbours")
    return Found(*(np.concatenate(column)[answer] for column in zip(*parts, strict=True)))


def _search_block(index: Index, k: int, item: tuple[Rows, Found | None]) -> Found:
    return index.search(item[0], k, item[1])
