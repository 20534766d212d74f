"""Deal uneven units to all parts at once, for when filling one part after another falls short."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from balance_cli.sampling.arrays import Codes, Floats, Mask, Rows, rows_by_class, run_starts
from balance_cli.sampling.chance import Chance

MAX_SWAPPED = 300  # units that the search weighs against each other
MAX_SWAPS = 200
FEW_UNITS = 60
RESTARTS = 30
MAX_ROUNDS, PATIENCE = 60, 4
WORST_CLASSES = 6


@dataclass(frozen=True)
class Loads:
    """Each unit's share of each class that it holds, sorted by unit."""

    unit: Rows
    label: Codes
    share: Floats
    wanted: Floats  # each part's share
    totals: Floats  # of each class's shares
    row: Floats  # what one row of each class counts for

    @staticmethod
    def of(unit_of_row: Rows, labels: Codes, wanted: Floats) -> "Loads":
        totals = np.bincount(labels)
        cells, rows = np.unique(unit_of_row * np.int64(len(totals)) + labels, return_counts=True)
        unit, label = np.divmod(cells, len(totals))
        return Loads(
            unit, label, rows / totals[label], wanted, (totals > 0) * 1.0, 1 / np.maximum(totals, 1)
        )

    @staticmethod
    def of_sets(sets: Sequence[tuple[Rows, float]], wanted: Floats) -> "Loads":
        """For classes that overlap: the unit of each of their rows, and their weight.

        An error counts against the root of the class's size, as luck would have it.
        """
        sizes = np.array([len(units) for units, _ in sets])
        row = np.array([weight for _, weight in sets]) / np.sqrt(sizes)
        cells = np.sort(
            np.concatenate([u * np.int64(len(sets)) + n for n, (u, _) in enumerate(sets)])
        )
        starts = np.flatnonzero(run_starts(cells))
        unit, label = np.divmod(cells[starts], len(sets))
        return Loads(
            unit, label, np.diff(starts, append=len(cells)) * row[label], wanted, sizes * row, row
        )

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
        error = held - self.wanted[:, None] * self.totals
        return int((~held.any(1)).sum()), round(float((error**2).sum()), 12)


def dealt(loads: Loads, chance: Chance, roughness: float = 0) -> Codes:
    """The largest unit first, each to the part that most lacks its classes."""
    units = np.arange(loads.count)
    size = np.bincount(loads.unit, loads.share**2) * np.exp(roughness * chance.normal(units))
    starts = np.searchsorted(loads.unit, np.arange(loads.count + 1))
    lack = np.outer(loads.totals, loads.wanted)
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
    parts, movable = parts.copy(), chance.pick(np.arange(loads.count), MAX_SWAPPED)
    _swap(loads, parts, movable, loads.held(parts) - loads.wanted[:, None] * loads.totals)
    return parts


def polished(loads: Loads, parts: Codes, is_pinned: Mask, chance: Chance) -> Codes:
    """Swaps among fresh samples of units, drawn mostly from the classes that are farthest off."""
    parts, idle = parts.copy(), 0
    error = loads.held(parts) - loads.wanted[:, None] * loads.totals
    by_class = rows_by_class(loads.label.astype(np.int16), len(loads.totals))
    for draw in map(chance.about, range(MAX_ROUNDS)):
        off = np.ptp(error, axis=0) - loads.row * (1 + 1e-6)  # past what moving one row would mend
        if off.max() <= 0 or idle == PATIENCE:
            break
        worst = np.argsort(-off, kind="stable")[: min(np.sum(off > 0), WORST_CLASSES)]
        drawn = [
            loads.unit[draw.with_replacement(by_class[c], MAX_SWAPPED // len(worst))] for c in worst
        ]
        anyone = draw.keys(np.arange(MAX_SWAPPED // 3)) % np.uint64(loads.count)
        movable = np.unique(np.concatenate([*drawn, anyone.astype(np.int64)]))
        movable = movable[~is_pinned[movable]]
        idle = 0 if len(movable) and _swap(loads, parts, movable, error) else idle + 1
    return parts


def _swap(loads: Loads, parts: Codes, movable: Rows, error: Floats) -> bool:
    """Move one unit, or swap two, for as long as that lowers the error and empties no part.

    It updates `parts` and `error`, and says whether anything moved.
    """
    count, before = len(loads.wanted), parts[movable]
    starts, ends = np.searchsorted(loads.unit, [movable, movable + 1])
    own = np.concatenate(list(map(np.arange, starts, ends)))
    # After the units come as many empty ones as parts: a swap with one of those is a move.
    vectors = np.zeros((len(movable) + count, error.shape[1]))
    vectors[np.searchsorted(movable, loads.unit[own]), loads.label[own]] = loads.share[own]
    overlap = vectors @ vectors.T
    apart = overlap.diagonal()[:, None] + overlap.diagonal() - 2 * overlap
    excess = vectors @ error.T
    others = np.bincount(parts, minlength=count) - np.bincount(before, minlength=count)
    for _ in range(MAX_SWAPS):
        home = np.concatenate([parts[movable], np.arange(count)])
        pull = excess[:, home] - excess[np.arange(len(home)), home, None]
        change = pull + pull.T + apart
        change[home[:, None] == home] = 0
        change[(others + np.bincount(home) - 1)[home] == 1, len(movable) :] = 0
        a, b = np.unravel_index(change[: len(movable)].round(12).argmin(), change.shape)
        if change[a, b] > -1e-12:
            break
        excess[:, home[b]] += overlap[a] - overlap[b]
        excess[:, home[a]] -= overlap[a] - overlap[b]
        parts[movable[a]] = home[b]
        if b < len(movable):
            parts[movable[b]] = home[a]
    np.add.at(error, parts[movable], vectors[: len(movable)])
    np.subtract.at(error, before, vectors[: len(movable)])
    return bool((parts[movable] != before).any())


def levelled(loads: Loads, start: Codes, chance: Chance) -> Codes:
    """The best that improving `start` and some fresh deals can reach."""
    rough = range(RESTARTS if loads.count <= FEW_UNITS else 0)
    starts = [start, dealt(loads, chance), *(dealt(loads, chance.about(n), 1) for n in rough)]
    return min((improved(loads, parts, chance) for parts in starts), key=loads.fault)
