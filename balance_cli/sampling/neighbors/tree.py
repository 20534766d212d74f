"""Search by k-d tree, for many rows in few dimensions."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from balance_cli.sampling.arrays import Rows
from balance_cli.sampling.neighbors.found import NOBODY, Found
from balance_cli.sampling.neighbors.space import Space

CLEAR_GAP = 1 + 1e-9  # far above float64's rounding error


def _build(space: Space, rows: Rows) -> cKDTree:
    points = space.coordinates(rows, np.float64)
    return cKDTree(points, leafsize=48, balanced_tree=False, compact_nodes=False)


def spatial_order(space: Space, rows: Rows) -> Rows:
    """An order that keeps near rows together, so that queries find the tree in cache."""
    return _build(space, rows).indices


@dataclass(frozen=True)
class Tree:
    space: Space
    among: Rows
    tree: cKDTree

    @staticmethod
    def over(space: Space, among: Rows) -> "Tree":
        among = among[spatial_order(space, among)]
        return Tree(space, among, _build(space, among))

    def search(self, queries: Rows, k: int, limit: Found | None) -> Found:
        """The k nearest for each query; given a limit, only those that come before it."""
        found = Found.empty(len(queries), k)
        unsettled = np.arange(len(queries))
        asked = k + 1
        while len(unsettled):
            # The tree breaks ties its own way, so ask for more until the k-th is clear of the last.
            asked = min(asked, len(self.among))
            points = self.space.coordinates(queries[unsettled], np.float64)
            near, place = self.tree.query(points, list(range(1, asked + 1)))
            clear = near[:, -1] > near[:, min(k, asked) - 1] * CLEAR_GAP
            clear |= asked == len(self.among)
            query, rows = unsettled[clear].repeat(asked), self.among[place[clear]].ravel()
            found.offer(query, Found(rows, self.space.distances(queries[query], rows)))
            unsettled, asked = unsettled[~clear], asked * 3
        if limit:
            beyond = ~found.before(limit.at((slice(None), None)))
            found.rows[beyond], found.distances[beyond] = NOBODY, np.inf
        return found
