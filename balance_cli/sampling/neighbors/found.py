"""The best candidates so far for each query: nearer first, and on a tie the earlier row."""

from typing import NamedTuple

import numpy as np

from balance_cli.sampling.arrays import ROW, Floats, Mask, Rows, rank_in_run

NOBODY = -1


class Found(NamedTuple):
    rows: Rows  # queries x k; NOBODY where there were too few
    distances: Floats  # squared

    @staticmethod
    def empty(queries: int, k: int) -> "Found":
        return Found(np.full((queries, k), NOBODY, ROW), np.full((queries, k), np.inf))

    def at(self, index: object) -> "Found":
        return Found(self.rows[index], self.distances[index])  # type: ignore[call-overload]

    def before(self, other: "Found") -> Mask:
        tied = self.distances == other.distances
        return (self.distances < other.distances) | (tied & (self.rows < other.rows))

    def offer(self, query: Rows, candidates: "Found") -> None:
        """Merge in candidates, each for one query and not offered to it before."""
        k = self.rows.shape[1]
        better = candidates.before(self.at((query, -1)))
        query, candidates = query[better], candidates.at(better)
        touched = np.flatnonzero(np.bincount(query))
        touched = touched[self.rows[touched, 0] != NOBODY]
        query = np.concatenate([query, touched.repeat(k)])
        rows = np.concatenate([candidates.rows, self.rows[touched].ravel()])
        distances = np.concatenate([candidates.distances, self.distances[touched].ravel()])
        order = _order(query, distances, rows)
        rank = rank_in_run(query[order])
        best, rank = order[rank < k], rank[rank < k]
        self.rows[query[best], rank] = rows[best]
        self.distances[query[best], rank] = distances[best]


def _order(query: Rows, distances: Floats, rows: Rows) -> Rows:
    """`np.lexsort((rows, distances, query))`, several times faster while there are no ties."""
    order = np.argsort(distances)
    order = order[np.argsort(query[order].astype(np.uint16), kind="stable")]
    ordered = distances[order]
    if ((ordered[1:] == ordered[:-1]) & (rows[order][1:] < rows[order][:-1])).any():
        return np.lexsort((rows, distances, query.astype(np.uint16)))
    return order
