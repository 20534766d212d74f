"""A time column as numbers that sort as its times do."""

import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.errors import InputError, UsageError
from balance_cli.runtime.remarks import quoted
from balance_cli.sampling.arrays import Floats, Mask
from balance_cli.schema.identity import row_keys
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, is_text, plain, to_numpy, whole
from balance_cli.tables.cells import matches, read_cells
from balance_cli.tables.table import Table


def read_times(table: Table, column: str, date_format: str | None) -> Floats:
    parts = [plain(whole(part)) for part in table.map(_first_column, [column], "Reading times")]
    if pa.types.is_temporal(parts[0].type):
        cells = pa.concat_arrays(parts)
        _refuse_missing(table, column, to_numpy(cells.is_null(), bool))
        return to_numpy(cells.view(f"int{cells.type.bit_width}"), np.int64)
    if not date_format and (times := _iso_or_numbers(table, column, parts)) is not None:
        return times
    text = pa.chunked_array([pc.utf8_trim_whitespace(as_text(part)) for part in parts])
    return _parsed(table, column, text, date_format)


def _first_column(part: pa.Table) -> pa.ChunkedArray:
    return part.column(0)


def _iso_or_numbers(table: Table, column: str, parts: list[pa.Array]) -> Floats | None:
    reading = table.source.reading
    first = as_text(parts[0].slice(0, 100))
    if np.isfinite(read_cells(first, reading).numbers).any():
        if matches(first, r"\s*\d{1,4}[.,]?(19|20)\d\d\s*").all():
            raise InputError(
                f"{quoted(column)} holds values such as {quoted(first[0].as_py())}, which end in "
                "a year and would sort wrongly as numbers.",
                "Name their spelling, such as --date-format %m.%Y or %d%m%Y.",
            )
        cells = [read_cells(part, reading) for part in parts]
        _refuse_missing(table, column, np.concatenate([part.missing() for part in cells]))
        numbers = np.concatenate([part.numbers for part in cells])
        return None if np.isnan(numbers).any() else numbers
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            times = pa.concat_arrays([as_text(part).cast(kind) for part in parts])
        except pa.ArrowInvalid:
            continue
        _refuse_missing(table, column, to_numpy(times.is_null(), bool))
        return to_numpy(times, np.int64)
    return None


def _parsed(table: Table, column: str, text: pa.ChunkedArray, date_format: str | None) -> Floats:
    """Dates in any other spelling. Only these need pandas."""
    import pandas as pd

    encoded = whole(text.dictionary_encode())
    spellings, of_row = encoded.dictionary.to_pylist(), to_numpy(encoded.indices, np.int32, -1)
    missing = np.append(read_cells(encoded.dictionary, table.source.reading).missing(), True)
    _refuse_missing(table, column, missing[of_row])
    readings = {}
    for candidate in [date_format] if date_format else _likely_formats(spellings[0]):
        try:
            readings[candidate] = pd.to_datetime(
                spellings, format=candidate, errors="coerce", utc=True
            )
        except ValueError as error:
            raise UsageError(f"--date-format {candidate} is wrong: {error}.") from None
    complete = {name: times.asi8 for name, times in readings.items() if not times.hasnans}
    if not complete:
        best = min(readings.values(), key=lambda times: times.isna().sum())
        row = int(np.asarray(best.isna())[of_row].argmax())
        raise InputError(
            f"{table.position(row)} has {quoted(spellings[of_row[row]])} in {quoted(column)}, "
            "which cannot be read as a time.",
            "Mend it, or name the spelling, such as --date-format '%d/%m/%Y %H:%M'.",
        )
    first, *others = complete.values()
    if any((first != other).any() for other in others):
        options = " or ".join(f"--date-format '{name}'" for name in complete)
        raise InputError(
            f"dates such as {quoted(spellings[0])} in {quoted(column)} could have the day or the "
            "month first.",
            f"Pass {options}.",
        )
    return first[of_row]


def _likely_formats(example: str) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Parsing dates in")  # both orders are tried on purpose
        guesses = [guess_datetime_format(example, dayfirst) for dayfirst in (False, True)]
    # Nobody writes year, day, month.
    usable = [g for g in guesses if g and not (g.startswith("%Y") and g.find("%d") < g.find("%m"))]
    if usable:
        return list(dict.fromkeys(usable))
    # pandas does not guess two-digit years.
    days = [f"%{a}{sep}%{b}{sep}%y" for a, b in ("dm", "md", "db") for sep in "/.-"]
    clock = ["", " %H:%M", " %H:%M:%S"][min(example.count(":"), 2)]
    clock = clock.replace("%H", "%I") + " %p" if example.upper().endswith("M") else clock
    return [day + clock for day in days] + ["ISO8601"]


def _refuse_missing(table: Table, column: str, missing: Mask) -> None:
    if missing.any():
        raise InputError(
            f"{table.position(int(missing.argmax()))} has no time in {quoted(column)}, "
            "so it is neither before nor after the cut.",
            "Fill it in or remove the row.",
        )


def quick_times(reading: Reading, part: pa.Table) -> Floats | None:
    """Seconds or the like, with NaN for a blank; None if the spelling needs a closer look."""
    column = plain(whole(part.column(0)))
    if pa.types.is_temporal(column.type):
        return to_numpy(column.view(f"int{column.type.bit_width}"), np.float64, np.nan)
    if not is_text(column.type):
        return read_cells(column, reading).numbers.astype(float)
    try:
        return to_numpy(column.cast(pa.timestamp("us")).view("int64"), np.float64, np.nan)
    except pa.ArrowInvalid:
        return None


def loose_times(table: Table, column: str) -> Floats:
    times = np.full(len(table), np.nan)
    rows = np.flatnonzero(row_keys(table, [column]))
    with suppress(InputError):
        times[rows] = read_times(table.subset(rows), column, None)
    return times
