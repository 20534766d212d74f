"""Twins: rows that a model could not tell apart, and whether chance alone explains them."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Keys, Mask, Rows, among, every_row, where
from balance_cli.sampling.chance import Chance, joined, mix
from balance_cli.schema import naming
from balance_cli.schema.assigning import FEW_LEVELS, LONG, Assignment
from balance_cli.schema.identity import keys_of
from balance_cli.schema.profile import Profile, cells_a_row, profiles
from balance_cli.tables.table import Table

SAMPLE_CELLS = 400_000
MIN_SAMPLE_ROWS = 1000
COARSE_LEVELS = 10
USUAL_ROW_SHARE = 0.2
NEAR_MISSES = 3


def telling_columns(roles: Mapping[str, Assignment]) -> list[str]:
    """The columns that make rows differ. An import may add a batch id or a nine-digit number."""
    used = [name for name, (role, _) in roles.items() if role not in ("id", "date", "ignored")]
    return [name for name in used if not (naming.is_id(name) or roles[name].why == LONG)]


def in_commonest_class(labels: Codes) -> Mask:
    return labels == np.bincount(labels).argmax()


def usual_row(twin: Rows, labels: Codes) -> Mask:
    """The twins of a row that makes up a fifth of the commonest class, such as one of all zeros.

    It is the data's normal state, and new data will be full of it too.
    """
    sizes = np.bincount(twin[in_commonest_class(labels)])
    largest = sizes.argmax()
    is_alone = sizes[largest] > 2 * np.delete(sizes, largest).max(initial=0)
    is_usual = is_alone and sizes[largest] > max(USUAL_ROW_SHARE * sizes.sum(), FEW_LEVELS)
    return (twin == largest) & is_usual


def beyond_chance(pool: Table, columns: Sequence[str], sides: Sequence[tuple[Rows, Mask]]) -> bool:
    """Whether far more rows have a twin than columns this coarse would give them.

    Each side is some rows of the pool and, for the rows that are asked about, whether they have a
    twin among those. The commonest class and the rest are judged apart, as copies are often of one.
    """
    if not any(has_twin.any() for _, has_twin in sides):
        return False
    size = max(SAMPLE_CELLS // cells_a_row(pool, columns), MIN_SAMPLE_ROWS)
    chosen = np.sort(np.concatenate([Chance(0).pick(rows, size) for rows, _ in sides]))
    sample, key = pool.subset(chosen), partial(keys_of, pool.source.reading)
    parts = sample.map_each([(key, [name]) for name in columns], "Comparing rows")
    keys = list(map(np.concatenate, parts))
    facts = zip(profiles(sample, columns).values(), keys, strict=True)
    possible = [_possible_values(profile, _levels(column)) for profile, column in facts]
    for rows, has_twin in sides:
        if len(rows) and (found := np.count_nonzero(has_twin)):
            own = among(chosen, rows)
            sampled = [column[own] for column in keys]
            expected = len(has_twin) * _twin_chance(sampled, possible, len(rows))
            alone, expected_alone = len(has_twin) - found, len(has_twin) - expected
            is_excess = found > 2 * expected + 4 * expected**0.5 + 0.5
            if is_excess and found > NEAR_MISSES * len(has_twin) * _near_misses(sampled):
                return True
            if expected_alone > max(8 * alone + 4 * expected_alone**0.5, len(has_twin) / 10):
                return True
    return False


def _near_misses(keys: list[Keys]) -> float:
    """The share of distinct rows that only a typical column tells from another.

    Where coarse answers go together, twins come with many of these. Copies come with none.
    """
    terms = [mix(column + np.uint64(place)) for place, column in enumerate(keys)]
    points, first = np.unique(np.sum(terms, axis=0), return_index=True)
    shares = [(_frequency(points - term[first]) > 1).mean() for term in terms[:FEW_LEVELS]]
    return float(np.median(shares)) if len(keys) > 3 and len(points) else 0.0


def _twin_chance(keys: list[Keys], possible: list[float], rows: int) -> float:
    """The chance of a twin among this many rows like the sample's, if columns were unrelated."""
    point = reduce(joined, keys)
    # A row's own twins are no evidence that its values are common.
    twins, expected = _frequency(point), np.full(len(point), float(rows - 1))
    others = np.maximum(len(point) - twins, 1)
    most_levels = max(_levels(point) // 4, COARSE_LEVELS)
    for column, values in _blocks(keys, possible, most_levels):
        expected *= np.maximum((_frequency(column) - twins) / others, 1 / values)
    return float(-np.expm1(-expected).mean())


def _blocks(keys: list[Keys], possible: list[float], most_levels: int) -> list[tuple[Keys, float]]:
    """Each column, and how many values it could take.

    Coarse neighbours are joined, since they often depend on each other, as one-hot ones do.
    """
    blocks: list[tuple[Keys, float]] = []
    for column, values in zip(keys, possible, strict=True):
        if blocks and max(values, blocks[-1][1]) <= most_levels:
            both = joined(blocks[-1][0], column)
            if (levels := _levels(both)) <= most_levels:
                blocks[-1] = both, levels
                continue
        blocks.append((column, values))
    return blocks


def _possible_values(profile: Profile, levels: int) -> float:
    if levels <= COARSE_LEVELS:
        return levels
    if profile.words:
        is_prose = profile.spaces >= 2 * profile.words and levels > FEW_LEVELS
        return np.inf if is_prose else levels
    if not profile.count or profile.precision is None:
        return np.inf
    return (profile.high - profile.low) * 10.0**profile.precision + 1


def _levels(keys: Keys) -> int:
    return len(np.unique(keys))


def _frequency(keys: Keys) -> Counts:
    _, level, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[level]


def leaking_twins(table: Table, columns: Sequence[str], twin: Rows, labels: Codes) -> Rows:
    """`twin`, each row's first twin, less the repeats that are simply how the data is."""
    single, common = every_row(len(twin)), in_commonest_class(labels)
    twin = np.where(usual_row(twin, labels), single, twin)
    sides = [
        (rows, np.bincount(twin[rows])[twin[rows]] > 1) for rows in map(where, (common, ~common))
    ]
    return twin if beyond_chance(table, columns, sides) else single
