"""Random draws as a hash of (seed, purpose, position).

A draw depends on no earlier draw, so batches, threads and NumPy upgrades cannot change it.
"""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from balance_cli.sampling.arrays import Counts, Floats, Keys, Rows


def mix(keys: Keys) -> Keys:
    """Scramble 64-bit values one to one (the SplitMix64 finaliser)."""
    keys = keys ^ (keys >> np.uint64(30))
    keys *= np.uint64(0xBF58476D1CE4E5B9)
    keys ^= keys >> np.uint64(27)
    keys *= np.uint64(0x94D049BB133111EB)
    keys ^= keys >> np.uint64(31)
    return keys


def joined(keys: Keys, more: Keys) -> Keys:
    """One key for each pair."""
    return mix(keys + np.uint64(1)) + more


@dataclass(frozen=True)
class Chance:
    seed: int

    def about(self, *purpose: object) -> "Chance":
        """An independent source for one purpose."""
        return Chance(xxh3_64_intdigest("/".join(map(str, (self.seed, *purpose))).encode()))

    @property
    def small_seed(self) -> int:
        """A seed that scikit-learn accepts."""
        return self.seed % 2**31

    def keys(self, positions: Rows) -> Keys:
        keys = positions.astype(np.uint64)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys += np.uint64(self.seed % 2**64)
        return mix(keys)

    def uniform(self, positions: Rows) -> Floats:
        """In (0, 1) and never exactly 0.5, so that one of two parents is always the nearer."""
        bits = (self.keys(positions) >> np.uint64(41)).astype(np.float32)
        return (bits + np.float32(0.5)) / np.float32(2**23)

    def normal(self, positions: Rows) -> Floats:
        radius = np.sqrt(-2 * np.log(self.about("radius").uniform(positions)))
        return radius * np.cos(np.float32(2 * np.pi) * self.about("angle").uniform(positions))

    def shuffled(self, rows: Rows) -> Rows:
        return rows[np.argsort(self.keys(rows))]

    def pick(self, rows: Rows, count: int) -> Rows:
        """The first `count` of `shuffled(rows)`, in their given order."""
        if not 0 < count < len(rows):
            return rows[: max(count, 0)]
        keys = self.keys(rows)
        return rows[keys < np.partition(keys, count)[count]]

    def with_replacement(self, rows: Rows, count: int) -> Rows:
        return rows[self.about(rows[0]).keys(np.arange(count)) % np.uint64(len(rows))]

    def share_out(self, total: int, weights: Floats) -> Counts:
        """Whole shares that add up to `total`, each within one of its exact share."""
        order = self.shuffled(np.arange(len(weights)))
        running = np.cumsum(weights[order], dtype=float)
        offset = float(self.about("offset").uniform(order[:1])[0])
        reached = np.floor(running / running[-1] * total + offset).astype(np.int64)
        shares = np.empty_like(reached)
        shares[order] = np.diff(reached, prepend=0)
        return shares
