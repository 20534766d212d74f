"""From cells to the arrays that methods and models work on."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.limits import require_memory
from balance_cli.runtime.remarks import listed, note, quoted
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Codes, Floats, Keys, Mask
from balance_cli.sampling.features import Features
from balance_cli.schema.profile import MAX_SPELLINGS
from balance_cli.schema.roles import Column
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, from_numpy, texts, whole
from balance_cli.tables.cells import read_cells, read_columns
from balance_cli.tables.table import Selection, Table

WORKING_COPIES = 3  # the features, a search's own matrix, and what a method makes of them


@dataclass(frozen=True)
class Encoding:
    """Which columns are features."""

    numbers: list[Column]
    levels: list[Column]
    in_ticks: bool = True  # rows that are only scored keep their values, whatever their precision
    texts: Sequence[Column] = ()

    @property
    def columns(self) -> list[Column]:
        return [*self.numbers, *self.levels, *self.texts]

    @cached_property
    def ticks_per_unit(self) -> Floats:
        return np.array([ticks_per_unit(c) if self.in_ticks else 1.0 for c in self.numbers])

    @cached_property
    def rounded(self) -> Mask:
        has_precision = [column.profile.precision is not None for column in self.numbers]
        return np.array(has_precision, bool) & self.in_ticks

    @cached_property
    def amounts(self) -> dict[int, float]:
        values = np.array(
            [*{v for c in self.levels if c.role == "flag" for v in c.profile.few}], float
        )
        keys = read_cells(from_numpy(values), Reading()).keys()
        return dict(zip(keys.tolist(), values.tolist(), strict=True))

    @property
    def no_rows(self) -> Features:
        levels = np.empty((0, len(self.levels)), np.uint64)
        return self.features(np.empty((0, len(self.numbers))), levels)

    def features(self, numbers: Floats, levels: Keys) -> Features:
        scale = self.ticks_per_unit
        return Features(
            numbers,
            levels,
            scale,
            self.rounded,
            typical=np.array([_typical_ticks(column) for column in self.numbers]),
            mean=np.array([column.profile.mean for column in self.numbers]) * scale,
            deviation=np.array([column.profile.deviation for column in self.numbers]) * scale,
            is_flag=np.array([column.role == "flag" for column in self.levels], bool),
            freed=tuple(at for at, column in enumerate(self.numbers) if column.why == "--numeric"),
            amounts=self.amounts,
            has_target=any(column.role == "target" for column in self.numbers),
        )


def ticks_per_unit(column: Column) -> float:
    profile = column.profile
    if profile.precision is not None:
        return 10.0**profile.precision
    # A power of two loses nothing, and brings any magnitude within float32's range.
    return 2.0 ** -max(math.frexp(max(-profile.low, profile.high))[1], -1000)


def choose_encoding(table: Table, columns: list[Column]) -> Encoding:
    for column in columns:
        if column.problem:
            raise column.problem
    numbers = [column for column in columns if column.role == "number"]
    levels = [column for column in columns if column.role in ("category", "flag")]
    _note_merged_spellings(levels, table.source.reading)
    if mixed := [c.name for c in levels if c.role == "category" and _is_part_numeric(c)]:
        note(f"Read as categories, since they mix numbers with codes or words: {listed(mixed)}.")
    return Encoding(numbers, levels)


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


def read_ticks(encoding: Encoding, reading: Reading, part: pa.Table) -> Floats:
    """The part's first columns, which are the encoding's numbers, as rows of ticks."""
    ticks = np.empty((len(encoding.numbers), part.num_rows))
    for places, cells in read_columns(part.select(range(len(ticks))), reading):
        if cells.words and (stray := np.isnan(cells.numbers[0]) & (cells.words.of_row >= 0)).any():
            name = quoted(encoding.numbers[places[0]].name)
            word = quoted(cells.words.spelled[cells.words.of_row[stray.argmax()]].as_py())
            raise InputError(
                f"column {name} holds numbers for training, but {word} to score.",
                f"If that means missing, pass --na {word}; or mend it, or --ignore the column.",
            )
        with np.errstate(all="ignore"):  # whatever overflows is blanked below
            own = np.multiply(cells.numbers, encoding.ticks_per_unit[places, None], dtype=float)
        is_rounded = encoding.rounded[places, None]
        ticks[places] = np.rint(own, out=own, where=True if is_rounded.all() else is_rounded)
    ticks[np.isinf(ticks)] = np.nan
    return ticks.T


def load_features(
    table: Table, encoding: Encoding, compact: bool = False, names: Mapping[str, str] | None = None
) -> Features:
    """`names` is for another table than the encoding's own, and gives its column names."""
    kind = np.dtype(np.float32 if compact else np.float64)
    row_bytes = kind.itemsize * len(encoding.numbers) + 8 * len(encoding.levels)
    require_memory(
        len(table) * row_bytes * WORKING_COPIES,
        f"holding the features of {len(table):,} rows",
        "Undersample at random first, or --ignore some columns.",
    )
    numbers = np.empty((len(table), len(encoding.numbers)), kind)
    levels = np.empty((len(table), len(encoding.levels)), np.uint64)
    empty = encoding.no_rows
    columns = [names[c.name] if names else c.name for c in encoding.columns]
    on_part = partial(_encode_part, encoding, table.source.reading, empty, compact)
    texts = np.empty((len(table), len(encoding.texts)), object) if encoding.texts else None
    start = 0
    for part in table.map(on_part, columns, "Loading features"):
        rows = slice(start, start + len(part))
        numbers[rows], levels[rows], start = part.numbers, part.levels, rows.stop
        if texts is not None:
            texts[rows] = part.texts
    return replace(
        empty.compact() if compact else empty, numbers=numbers, levels=levels, texts=texts
    )


def score_features(
    table: Table, encoding: Encoding, scorer: Callable[[Features, Codes], Floats], labels: Codes
) -> Floats:
    """Numbers for every row, holding the features of only a few at a time."""
    names = [column.name for column in encoding.columns]
    parts = ((p, labels[p.start : p.start + len(p)]) for p in table.selections(names))
    job = partial(_score_part, part_reader(encoding, table, compact=True), scorer)
    return np.concatenate(list(each(job, parts, "Scoring", table.source.place)))


def _score_part(read: Any, scorer: Any, item: tuple[Selection, Codes]) -> Any:
    return scorer(read(item[0]), item[1])


def part_reader(
    encoding: Encoding, table: Table, names: Mapping[str, str] | None = None, compact: bool = False
) -> Callable[[Selection], Features]:
    """`names` is for another table than the encoding's own, and gives its column names."""
    columns = [names[c.name] if names else c.name for c in encoding.columns]
    encode = partial(_encode_part, encoding, table.source.reading, encoding.no_rows, compact)
    return lambda part: encode(part.read(columns))


def _encode_part(
    encoding: Encoding, reading: Reading, empty: Features, compact: bool, part: pa.Table
) -> Features:
    keys = np.empty((len(encoding.levels), part.num_rows), np.uint64)
    for index, column in enumerate(part.columns[len(encoding.numbers) :][: len(keys)]):
        keys[index] = read_cells(column, reading).keys()
    features = replace(empty, numbers=read_ticks(encoding, reading, part), levels=keys.T)
    if encoding.texts:
        cells = (
            as_text(whole(column)).to_pylist() for column in part.columns[-len(encoding.texts) :]
        )
        features = replace(
            features, texts=np.array([[c or "" for c in own] for own in cells], object).T
        )
    return features.compact() if compact else features
