"""From cells to the arrays that methods and models work on."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.memory import require_memory
from balance_cli.runtime.remarks import listed, note, quoted
from balance_cli.sampling.arrays import Floats, Keys
from balance_cli.sampling.features import Features
from balance_cli.settings import Reading
from balance_cli.tables.arrow import texts
from balance_cli.tables.columns.cells import read_cells
from balance_cli.tables.columns.profile import MAX_SPELLINGS
from balance_cli.tables.columns.roles import Column
from balance_cli.tables.table import Table

WORKING_COPIES = 3  # the features, a search's own matrix, and what a method makes of them


@dataclass(frozen=True)
class Encoding:
    """Which columns are features, and how their numbers become ticks."""

    numbers: list[Column]
    levels: list[Column]
    origin: Floats  # in ticks; subtracted so that float32 spends its digits on differences

    @property
    def ticks_per_unit(self) -> Floats:
        return np.array([ticks_per_unit(column) for column in self.numbers])

    @property
    def rounded(self) -> Floats:
        return np.array([column.profile.precision is not None for column in self.numbers], bool)


def ticks_per_unit(column: Column) -> float:
    profile = column.profile
    if profile.precision is not None:
        return 10.0**profile.precision
    # A power of two loses nothing, and brings any magnitude within float32's range.
    return 2.0 ** -max(math.frexp(max(-profile.low, profile.high))[1], -1000)


def uncentred(numbers: list[Column]) -> Encoding:
    return Encoding(numbers, [], np.zeros(len(numbers)))


def choose_encoding(table: Table, columns: list[Column]) -> Encoding:
    for column in columns:
        if column.problem:
            raise column.problem
    numbers = [column for column in columns if column.role == "number"]
    levels = [column for column in columns if column.role in ("category", "flag")]
    _note_merged_spellings(levels, table.source.reading)
    if mixed := [c.name for c in levels if c.role == "category" and _is_part_numeric(c)]:
        note(f"Read as categories, since they mix numbers with codes or words: {listed(mixed)}.")
    return Encoding(numbers, levels, np.array([_typical_ticks(column) for column in numbers]))


def _typical_ticks(column: Column) -> float:
    """The median of the first values, which an outlier cannot drag away as it does a mean."""
    opening = np.sort(column.profile.opening)
    ticks = float(opening[len(opening) // 2]) * ticks_per_unit(column) if len(opening) else 0.0
    return ticks if column.profile.precision is None else float(round(ticks))


def _is_part_numeric(column: Column) -> bool:
    return 0 < 2 * column.profile.words < column.profile.present and column.why != "--categorical"


def _note_merged_spellings(levels: list[Column], reading: Reading) -> None:
    for column in levels:
        if 1 < len(spellings := sorted(column.profile.spellings)) <= MAX_SPELLINGS:
            by_value = defaultdict(list)
            keys = read_cells(texts(spellings), reading).keys().tolist()
            for key, spelling in zip(keys, spellings, strict=True):
                by_value[key].append(spelling)
            if merged := [same for same in by_value.values() if len(same) > 1]:
                more = ", among others," if len(merged) > 1 else ""
                note(f"In {quoted(column.name)}, {listed(merged[0])}{more} are one value.")


def read_ticks(
    encoding: Encoding, reading: Reading, part: pa.Table, dtype: type = float, snap: bool = True
) -> Floats:
    """The part's first columns, which are the encoding's numbers, as rows of ticks."""
    ticks = np.empty((len(encoding.numbers), part.num_rows), dtype)
    for index, (column, origin) in enumerate(zip(encoding.numbers, encoding.origin, strict=True)):
        cells = read_cells(part.column(index), reading)
        if cells.words and (stray := np.isnan(cells.numbers) & (cells.words.of_row >= 0)).any():
            word = quoted(cells.words.spelled[cells.words.of_row[stray.argmax()]].as_py())
            raise InputError(
                f"column {quoted(column.name)} holds numbers for training, but {word} for testing.",
                f"If that means missing, pass --na {word}; or mend it, or --ignore the column.",
            )
        with np.errstate(all="ignore"):  # whatever overflows is blanked below
            values = np.multiply(cells.numbers, ticks_per_unit(column), dtype=float)
            if snap and column.profile.precision is not None:
                np.rint(values, out=values)
            np.subtract(values, origin, out=ticks[index], casting="same_kind")
    ticks[np.isinf(ticks)] = np.nan
    return ticks.T


def load_features(
    table: Table, encoding: Encoding, renamed: Mapping[str, str] | None = None
) -> Features:
    """`renamed` is for another file than the encoding's own, and gives its column names."""
    row_bytes = 4 * len(encoding.numbers) + 8 * len(encoding.levels)
    require_memory(
        len(table) * row_bytes * WORKING_COPIES,
        f"holding the features of {len(table):,} rows",
        "Undersample at random first, or --ignore some columns.",
    )
    numbers = np.empty((len(table), len(encoding.numbers)), np.float32)
    levels = np.empty((len(table), len(encoding.levels)), np.uint64)
    names = [column.name for column in encoding.numbers + encoding.levels]
    names = [renamed[name] for name in names] if renamed else names
    on_part = partial(_encode_part, encoding, table.source.reading, not renamed)
    start = 0
    for ticks, keys in table.map(on_part, names, "Loading features") if names else ():
        numbers[start : start + len(ticks)], levels[start : start + len(ticks)] = ticks, keys
        start += len(ticks)
    scale = encoding.ticks_per_unit
    return Features(
        numbers,
        levels,
        scale,
        encoding.rounded,
        mean=np.array([c.profile.mean for c in encoding.numbers]) * scale - encoding.origin,
        deviation=np.array([c.profile.deviation for c in encoding.numbers]) * scale,
        is_flag=np.array([c.role == "flag" for c in encoding.levels], bool),
    )


def target_ticks(target: Column, values: Floats) -> Features:
    """A binned target in the shape that lets new rows blend it as they do a feature."""
    encoding, unused = uncentred([target]), np.zeros(1)
    ticks = values[:, None] * encoding.ticks_per_unit
    ticks = np.rint(ticks) if encoding.rounded[0] else ticks
    no_levels = np.zeros((len(values), 0), np.uint64)
    return Features(
        ticks,
        no_levels,
        encoding.ticks_per_unit,
        encoding.rounded,
        unused,
        unused,
        np.zeros(0, bool),
    )


def _encode_part(
    encoding: Encoding, reading: Reading, snap: bool, part: pa.Table
) -> tuple[Floats, Keys]:
    keys = np.empty((len(encoding.levels), part.num_rows), np.uint64)
    for index, column in enumerate(part.columns[len(encoding.numbers) :]):
        keys[index] = read_cells(column, reading).keys()
    return read_ticks(encoding, reading, part, np.float32, snap), keys.T
