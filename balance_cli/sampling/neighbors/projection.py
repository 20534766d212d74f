"""Fewer coordinates to screen with: the principal ones, and the length of all the others.

No two rows come out farther apart than they are, so a search stays exact. Many one-hot
coordinates hardly vary, and leaving those out lets few more pairs through.
"""

from typing import NamedTuple

import numpy as np

from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Floats, Rows, blocks
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.neighbors.space import Space

WIDTHS = (48, 1000)  # of a space in which it is worth trying
MIN_QUERIES, MIN_PAIRS = 5000, 200_000_000
FITTED_ROWS, TRIED_QUERIES, TRIED_ROWS = 3000, 48, 12_000
STEP = 16
PASS_COST = 10_000  # of a pair that passes, with its like in earlier rounds, in multiplications


class Projection(NamedTuple):
    centre: Floats
    basis: Floats  # coordinates x components, the widest first

    def coordinates(self, space: Space, rows: Rows, spare: int = 0) -> Floats:
        width = self.basis.shape[1]
        result = np.zeros((len(rows), width + 1 + spare), np.float32)

        def fill(block: slice) -> None:
            points = space.coordinates(rows[block], np.float64) - self.centre
            result[block, :width] = kept = points @ self.basis
            rest = np.vecdot(points, points) - np.vecdot(kept, kept)
            result[block, width] = np.sqrt(rest.clip(0))

        list(each(fill, blocks(len(rows), 2048), "Finding neighbours", "threads"))
        return result


def best_projection(space: Space, queries: Rows, among: Rows, k: int) -> Projection | None:
    """The one that costs least for a few of the queries, if any clearly beats having none."""
    is_large = len(queries) >= MIN_QUERIES and len(queries) * len(among) >= MIN_PAIRS
    if not (is_large and WIDTHS[0] <= space.width <= WIDTHS[1] and space.reach < 1e12):
        return None
    sample = space.coordinates(Chance(0).pick(among, FITTED_ROWS), np.float64)
    sample -= (centre := sample.mean(0))
    everything = Projection(centre, np.linalg.eigh(sample.T @ sample)[1][:, ::-1])
    asking, offered = (
        everything.coordinates(space, Chance(1).pick(rows, count))
        for rows, count in ((queries, TRIED_QUERIES), (among, TRIED_ROWS))
    )
    rank = min(k, len(offered) - 1)
    bound = np.partition(_distances(asking, offered, space.width), rank)[:, rank, None]
    pairs = len(asking) * (len(offered) * len(among)) ** 0.5  # among more rows, bounds are tighter
    costs = {
        width: width + PASS_COST * (_distances(asking, offered, width) <= bound).sum() / pairs
        for width in range(STEP - 3, min(space.width, 12 * STEP), STEP)
    }
    best = min(costs, key=costs.__getitem__)
    return (
        Projection(centre, everything.basis[:, :best]) if 1.2 * costs[best] < space.width else None
    )


def _distances(a: Floats, b: Floats, width: int) -> Floats:
    """Roughly, between all pairs, as a projection of this width would give them."""
    (a_rest, a_all), (b_rest, b_all) = (
        (np.sqrt(np.vecdot(x[:, width:], x[:, width:])), np.vecdot(x, x)) for x in (a, b)
    )
    return a_all[:, None] + b_all - 2 * (a[:, :width] @ b[:, :width].T + np.outer(a_rest, b_rest))
