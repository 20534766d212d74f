"""The distance between two rows.

Squared, it is the sum of each number's squared difference in standard deviations, plus 1 for each
category that differs. A blank number stands at its column's mean, and adds 1 against a filled one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from balance_cli.errors import InputError
from balance_cli.sampling.arrays import Codes, Floats, Keys, Rows, blocks, first_equal
from balance_cli.sampling.chance import Chance, mix
from balance_cli.sampling.features import Features

MAX_ONE_HOT = 24  # a category with more levels shares this many coordinates among them
CACHE_CELLS = 65_536


@dataclass(frozen=True)
class Space:
    points: Floats  # float32, no blanks
    weights: Floats  # multiplies each column's differences
    centre: Floats
    codes: Codes  # rows x categories, 0 for the commonest level

    @staticmethod
    def of(features: Features, standardise: bool = True) -> "Space":
        if not features.numbers.shape[1] + features.levels.shape[1]:
            raise InputError(
                "no column can serve as a feature, so rows have no neighbours.",
                "`balance inspect --columns` says why; --numeric and --categorical override it.",
            )
        # Rounded to float32, so that the order in which batches were summed leaves no trace.
        mean = features.mean.astype(np.float32)
        unit = (features.deviation if standardise else features.ticks_per_unit).astype(np.float32)
        weights = 1 / np.where(unit > 0, unit, np.inf).astype(float)
        blank = np.isnan(features.numbers)
        gappy = blank.any(0) if blank.any() else np.zeros(len(mean), bool)
        points = np.where(blank, mean, features.numbers) if gappy.any() else features.numbers
        columns = [*features.levels.T, *blank[:, gappy].T]
        varied = [codes for codes in map(by_frequency, columns) if codes.any()]
        codes = np.stack(varied, 1) if varied else np.zeros((len(points), 0), np.uint8)
        if not points.size + codes.size:  # all rows are at one point
            return Space.plain(np.zeros((len(points), 1)))
        return Space(points, weights, mean, codes)

    @staticmethod
    def plain(points: Floats) -> "Space":
        """Ordinary Euclidean space."""
        no_codes = np.zeros((len(points), 0), np.uint8)
        return Space(points.astype(np.float32), np.ones(points.shape[1]), points.mean(0), no_codes)

    def __len__(self) -> int:
        return len(self.points)

    def distances(self, a: Rows, b: Rows) -> Floats:
        """Squared distances between `a[i]` and `b[i]`: the definition that searches must match."""
        result = np.empty(len(a))
        for block in blocks(len(a), CACHE_CELLS // (self.points.shape[1] + 1) + 1):
            gap = self.points.take(a[block], 0).astype(float)
            gap -= self.points.take(b[block], 0)
            gap *= self.weights
            np.einsum("ij,ij->i", gap, gap, out=result[block])
            if self.codes.shape[1]:
                differs = self.codes.take(a[block], 0) != self.codes.take(b[block], 0)
                result[block] += differs.sum(1, dtype=np.int32)
        return result

    def coordinates(self, rows: Rows, dtype: Any = np.float32, spare: int = 0) -> Floats:
        """Points whose Euclidean distances are those above, with `spare` empty columns after.

        Two rows that differ in a crowded category may come out nearer, but never farther.
        """
        result = np.zeros((len(rows), self.width + spare), dtype)
        numeric = self.points.shape[1]
        starts = numeric + np.cumsum(self._slots) - self._slots
        centre, weights = self.centre.astype(dtype), self.weights.astype(dtype)
        for block in blocks(len(rows), CACHE_CELLS // (self.width + 1) + 1):
            part = result[block]
            np.multiply(self.points.take(rows[block], 0) - centre, weights, out=part[:, :numeric])
            if len(starts):
                codes = self.codes.take(rows[block], 0)
                value = np.where(self._slots == 1, codes, 0.5**0.5)
                np.put_along_axis(part, starts + codes % self._slots, value, 1)
        return result

    @cached_property
    def _levels(self) -> Codes:
        return self.codes.max(0, initial=0).astype(np.int64) + 1

    @cached_property
    def _slots(self) -> Codes:
        return np.where(self._levels == 2, 1, np.minimum(self._levels, MAX_ONE_HOT))

    @property
    def width(self) -> int:
        return self.points.shape[1] + int(self._slots.sum())

    @property
    def crowded_categories(self) -> int:
        return int((self._levels > MAX_ONE_HOT).sum())

    @cached_property
    def reach(self) -> float:
        """No coordinate is much larger than this."""
        largest = max(self.points.max(initial=1), -self.points.min(initial=0))
        return float(largest) * float(self.weights.max(initial=1))

    @cached_property
    def first_twin(self) -> Rows:
        """For each row, the first row at the very same point."""
        keys = np.zeros(len(self), np.uint64)
        for matrix in ((self.points.view(np.uint32)), self.codes):
            salt = Chance(matrix.shape[1]).keys(np.arange(matrix.shape[1]))
            for block in blocks(len(self), CACHE_CELLS // (matrix.shape[1] + 1) + 1):
                keys[block] = mix(keys[block]) + matrix[block].astype(np.uint64) @ salt
        return first_equal(keys)


def by_frequency(levels: Keys) -> Codes:
    """Number the levels from the commonest down."""
    _, codes, counts = np.unique(levels, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    return rank.astype(np.min_scalar_type(len(counts)))[codes]
