"""Deal uneven units to all parts at once, for when filling one part after another falls short."""

from dataclasses import dataclass

import numpy as np

from balance_cli.sampling.arrays import Codes, Floats, Rows
from balance_cli.sampling.chance import Chance

MAX_SWAPPED = 300  # units that the search weighs against each other
MAX_SWAPS = 200
FEW_UNITS = 60
RESTARTS = 30


@dataclass(frozen=True)
class Loads:
    """Each unit's share of each class that it holds, sorted by unit."""

    unit: Rows
    label: Codes
    share: Floats
    wanted: Floats  # each part's share

    @staticmethod
    def of(unit_of_row: Rows, labels: Codes, wanted: Floats) -> "Loads":
        totals = np.bincount(labels)
        cells, rows = np.unique(unit_of_row * np.int64(len(totals)) + labels, return_counts=True)
        unit, label = np.divmod(cells, len(totals))
        return Loads(unit, label, rows / totals[label], wanted)

    @property
    def count(self) -> int:
        return int(self.unit[-1]) + 1

    def held(self, parts: Codes) -> Floats:
        """Parts x classes."""
        shape = len(self.wanted), int(self.label.max()) + 1
        cell = parts[self.unit].astype(np.int64) * shape[1] + self.label
        return np.bincount(cell, self.share, shape[0] * shape[1]).reshape(shape)

    def fault(self, parts: Codes) -> tuple[int, float]:
        """Empty parts, and then the squared error of the shares."""
        held = self.held(parts)
        error = held - self.wanted[:, None] * held.any(0)
        return int((~held.any(1)).sum()), round(float((error**2).sum()), 12)


def dealt(loads: Loads, chance: Chance, roughness: float = 0) -> Codes:
    """The largest unit first, each to the part that most lacks its classes."""
    units = np.arange(loads.count)
    size = np.bincount(loads.unit, loads.share**2) * np.exp(roughness * chance.normal(units))
    starts = np.searchsorted(loads.unit, np.arange(loads.count + 1))
    lack = np.repeat(loads.wanted[None], int(loads.label.max()) + 1, 0)
    parts, empty = np.zeros(loads.count, np.int16), list(range(len(loads.wanted)))
    for done, unit in enumerate(np.lexsort((chance.keys(units), -size)).tolist()):
        own = slice(starts[unit], starts[unit + 1])
        need = loads.share[own] @ lack[loads.label[own]]
        part = empty[0] if len(empty) >= loads.count - done else int(need.argmax())
        lack[loads.label[own], part] -= loads.share[own]
        parts[unit] = part
        if part in empty:
            empty.remove(part)
    return parts


def improved(loads: Loads, parts: Codes, chance: Chance) -> Codes:
    """Move one unit, or swap two, for as long as that lowers the error and empties no part."""
    movable, parts = chance.pick(np.arange(loads.count), MAX_SWAPPED), parts.copy()
    count, own = len(loads.wanted), np.isin(loads.unit, movable)
    # After the units come as many empty ones as parts: a swap with one of those is a move.
    vectors = np.zeros((len(movable) + count, int(loads.label.max()) + 1))
    vectors[np.searchsorted(movable, loads.unit[own]), loads.label[own]] = loads.share[own]
    overlap = vectors @ vectors.T
    apart = overlap.diagonal()[:, None] + overlap.diagonal() - 2 * overlap
    excess = vectors @ (loads.held(parts) - loads.wanted[:, None]).T
    for _ in range(MAX_SWAPS):
        home = np.concatenate([parts[movable], np.arange(count)])
        pull = excess[:, home] - excess[np.arange(len(home)), home, None]
        change = pull + pull.T + apart
        change[home[:, None] == home] = 0
        change[np.bincount(parts, minlength=count)[home] == 1, len(movable) :] = 0
        a, b = np.unravel_index(change[: len(movable)].round(12).argmin(), change.shape)
        if change[a, b] > -1e-12:
            break
        excess[:, home[b]] += overlap[a] - overlap[b]
        excess[:, home[a]] -= overlap[a] - overlap[b]
        parts[movable[a]] = home[b]
        if b < len(movable):
            parts[movable[b]] = home[a]
    return parts


def levelled(loads: Loads, start: Codes, chance: Chance) -> Codes:
    """The best that improving `start` and some fresh deals can reach."""
    rough = range(RESTARTS if loads.count <= FEW_UNITS else 0)
    starts = [start, dealt(loads, chance), *(dealt(loads, chance.about(n), 1) for n in rough)]
    return min((improved(loads, parts, chance) for parts in starts), key=loads.fault)
