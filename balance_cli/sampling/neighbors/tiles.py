"""Search by matrix products, a cache-sized tile at a time.

Float32 products only screen: they give a lower bound on each distance, rounding error included.
The few pairs that could beat a query's current k-th best are then measured exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from balance_cli.sampling.arrays import Floats, Rows, blocks
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.neighbors.found import NOBODY, Found
from balance_cli.sampling.neighbors.projection import Projection
from balance_cli.sampling.neighbors.space import Space

TILE_CELLS = 160_000
FIRST_ROUND = 2048
MAX_PENDING = 200_000
NO_BOUND = 1e36


@dataclass(frozen=True)
class Tiles:
    space: Space
    among: Rows
    screen: Floats  # a row per candidate: its coordinates, squared length, and 1
    sign: int  # -1 finds the farthest rows, as the least negated distances
    shrink: float  # keeps squares inside float32's range
    projection: Projection | None

    @staticmethod
    def over(space: Space, among: Rows, sign: int, projection: Projection | None) -> "Tiles":
        # In random order, each round cuts the bound by a known share, however the file is sorted.
        among = Chance(0).shuffled(among)
        shrink = min(1.0, 1e12 / space.reach)
        screen, length = _screened(space, among, sign, shrink, projection)
        screen[:, -2], screen[:, -1] = length, 1
        # In many dimensions, central rows are near to everything: deal them in among the first.
        centrality = np.argsort(np.argsort(sign * length))
        order = np.argsort(np.minimum(centrality, np.arange(len(among))), kind="stable")
        return Tiles(space, among[order], screen[order], sign, shrink, projection)

    def search(self, queries: Rows, k: int, limit: Found | None) -> Found:
        """The k best for each query or, given a limit, any k that come before it."""
        probe, length = _screened(self.space, queries, self.sign, self.shrink, self.projection)
        probe *= -2 * self.sign
        probe[:, -2] = self.sign
        slack = self.space.crowded_categories if self.sign < 0 else 0
        found = Found.empty(len(queries), k)
        active = np.arange(len(queries))
        bound = self._first_bound(queries, probe, k) if limit is None else limit.distances
        first, growth = (4 * k, 2) if limit else (self._first_round, 3)
        for span in _rounds(len(self.among), first, growth):
            if limit is None:
                bound = np.minimum(bound, found.distances[:, -1])
            elif not len(active := active[found.rows[active, -1] == NOBODY]):
                break
            reach = np.minimum((bound[active] + slack) * self.shrink**2 + 1e-30, NO_BOUND)
            probe[active, -1] = self.sign * length[active] - reach
            for query, place in _passing(probe[active], self.screen[span]):
                query, rows = active[query], self.among[span][place]
                exact = Found(rows, self.sign * self.space.distances(queries[query], rows))
                wanted = exact.before(limit.at(query)) if limit else exact.distances <= bound[query]
                found.offer(query[wanted], exact.at(wanted))
        return found

    @property
    def _first_round(self) -> int:
        return int(np.clip(len(self.among) // 6, FIRST_ROUND // 8, FIRST_ROUND))

    def _first_bound(self, queries: Rows, probe: Floats, k: int) -> Floats:
        """The worst of k good guesses, one from each k-th of the first round."""
        width = min(len(self.among), max(self._first_round, k)) // k
        if width < 2:
            return np.full(len(queries), np.inf)
        guesses = np.empty((len(queries), k), np.intp)
        for block in blocks(len(queries), TILE_CELLS // (k * width) + 1):
            scores = probe[block] @ self.screen[: k * width].T
            guesses[block] = scores.reshape(-1, k, width).argmin(2)
        rows = self.among[guesses + width * np.arange(k)].ravel()
        return (self.sign * self.space.distances(queries.repeat(k), rows)).reshape(-1, k).max(1)


def _screened(
    space: Space, rows: Rows, sign: int, shrink: float, projection: Projection | None
) -> tuple[Floats, Floats]:
    """Coordinates with two spare columns, and squared lengths less the worst rounding error."""
    matrix = (
        projection.coordinates(space, rows, 2) if projection else space.coordinates(rows, spare=2)
    )
    if shrink < 1:
        matrix *= shrink
    error = (2 * space.width + 32) * float(np.finfo(np.float32).eps)
    return matrix, np.einsum("ij,ij->i", matrix, matrix).astype(float) * (1 - sign * error)


def _rounds(count: int, first: int, growth: int) -> Iterator[slice]:
    start, stop = 0, first
    while start < count:
        yield slice(start, stop)
        start, stop = stop, stop * growth


def _passing(probe: Floats, screen: Floats) -> Iterator[tuple[Rows, Rows]]:
    """Batches of (query, candidate) pairs whose product is not above zero."""
    height = min(len(probe), max(320, TILE_CELLS // len(screen)))
    scores, passed = np.empty(TILE_CELLS + height, np.float32), np.empty(TILE_CELLS + height, bool)
    pending: list[Rows] = []
    count = 0
    for across in blocks(len(screen), TILE_CELLS // height + 1):
        width = across.stop - across.start
        for down in blocks(len(probe), height):
            size = (down.stop - down.start) * width
            np.matmul(probe[down], screen[across].T, out=scores[:size].reshape(-1, width))
            hits = np.less_equal(scores[:size], 0, out=passed[:size]).nonzero()[0]
            if len(hits):
                first = down.start * len(screen) + across.start
                pending.append(first + hits + hits // width * (len(screen) - width))
                count += len(hits)
            if count > MAX_PENDING:
                yield np.divmod(np.concatenate(pending), len(screen))
                pending, count = [], 0
    if pending:
        yield np.divmod(np.concatenate(pending), len(screen))
