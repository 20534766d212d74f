"""The value of a cell, whatever its spelling or format: missing, a number or a word."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from balance_cli.sampling.arrays import Codes, Floats, Keys, Mask, Rows, blocks
from balance_cli.sampling.chance import mix
from balance_cli.settings import Reading
from balance_cli.tables.arrow import (
    as_text,
    from_numpy,
    over_bytes,
    plain,
    raw_text,
    texts,
    to_numpy,
    whole,
)

MISSING = (
    "", "na", "n/a", "nan", "null", "?", "<na>", "<null>", "(null)", "[null]", "\\n",
    "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!",
)  # fmt: skip
BOOLEANS = ("false", "true")
MAX_EXACT = 2.0**53  # a float cannot tell larger whole numbers apart

_PLAIN_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity)"
JOINED_CELLS = 200_000
FIRST_CELLS = 1000
_SIMPLE_OR_BLANK = re.compile(r"(-?(0|[1-9]\d{0,14})?([.,]\d*)?([eE][-+]?\d+)?)?")
_STARTS_NUMBER, _ENDS_NUMBER = np.zeros((2, 256), bool)
_STARTS_NUMBER[list(b"0123456789-.")] = _ENDS_NUMBER[list(b"0123456789.,fy")] = True


class Words(NamedTuple):
    """The cells that are neither missing nor plain numbers."""

    of_row: Codes  # index into the two below; -1 for other rows
    spelled: pa.Array
    folded: pa.Array  # without the differences that don't count: spaces, case, Unicode form


class Cells(NamedTuple):
    numbers: Floats  # NaN unless a number. `007` and `true` are words that also have one
    words: Words | None = None
    pointed: Any = False  # some number is written, or typed, as a fraction; in a matrix, by column

    def missing(self) -> Mask:
        blank = np.isnan(self.numbers)
        return blank if self.words is None else blank & (self.words.of_row < 0)

    def keys(self) -> Keys:
        """Equal for equal values; 0 where missing."""
        with np.errstate(invalid="ignore"):  # files can hold signalling NaNs
            keys = mix(np.add(self.numbers, 0.0, dtype=float).view(np.uint64) + np.uint64(1))
        keys[np.isnan(self.numbers)] = 0
        if self.words is None:
            return keys
        of_row = self.words.of_row
        return np.where(of_row < 0, keys, word_keys(self.words.folded)[of_row])


def word_keys(words: pa.Array) -> Keys:
    encoded = words.cast(pa.binary()).to_pylist()
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(words))


def read_cells(column: pa.Array | pa.ChunkedArray, reading: Reading) -> Cells:
    column = plain(whole(column))
    cells = _typed_numbers(column) or _text_cells(as_text(column), reading)
    if codes := [float(text) for text in reading.na if re.fullmatch(_PLAIN_NUMBER, text)]:
        return cells._replace(
            numbers=np.where(np.isin(cells.numbers, codes), np.nan, cells.numbers)
        )
    return cells


def read_columns(part: pa.Table, reading: Reading) -> Iterator[tuple[list[int], Cells]]:
    """Each column's cells, by place. Calls cost more than short columns do, so those that hold only
    numbers and blanks come several at a time, as the rows of one matrix. The others come alone.
    """
    columns, alike = list(map(whole, part.columns)), defaultdict(list)
    for place, column in enumerate(columns):
        alike[column.type if _opens_with_number(column) else place].append(place)
    for places in alike.values():
        for block in blocks(len(places), JOINED_CELLS // max(part.num_rows, 1) + 1):
            group = places[block]
            if group[1:] and (cells := _side_by_side([columns[at] for at in group], reading)):
                yield group, cells
                continue
            for place in group:
                cells = read_cells(columns[place], reading)
                yield [place], cells._replace(numbers=cells.numbers[None])


def _opens_with_number(column: pa.Array) -> bool:
    if column.type != pa.string():
        return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))
    return bool(len(column) and _SIMPLE_OR_BLANK.fullmatch(column[0].as_py() or ""))


def _side_by_side(columns: list[pa.Array], reading: Reading) -> Cells | None:
    cells = read_cells(pa.concat_arrays(columns), reading)
    if cells.words:
        return None
    numbers = cells.numbers.reshape(len(columns), -1)
    pointed = np.full(len(columns), cells.pointed)
    if cells.pointed and columns[0].type == pa.string():
        for at in np.flatnonzero(~(numbers[:, :8] % 1 > 0).any(1)):
            pointed[at] = ord(reading.decimal or ".") in raw_text(columns[at])[0]
    return Cells(numbers, None, pointed)


def _typed_numbers(column: pa.Array) -> Cells | None:
    if pa.types.is_floating(column.type):
        precision = np.float64 if column.type == pa.float64() else np.float32
        return Cells(to_numpy(column, precision, np.nan), pointed=True)
    if pa.types.is_integer(column.type):
        numbers = to_numpy(column, np.float64, np.nan)
        return None if (np.abs(numbers) >= MAX_EXACT).any() else Cells(numbers)
    return None


def _text_cells(column: pa.Array, reading: Reading) -> Cells:
    """Cast what looks like a plain number in one go, and look closely only at the rest."""
    data, offsets = raw_text(column)
    if column.null_count or not len(data) or not len(column):
        return _by_spelling(column, reading)
    numeric = column
    if reading.decimal == ",":
        swapped = data ^ (((data == ord(",")) | (data == ord("."))) * np.uint8(2))
        numeric = over_bytes(swapped, offsets)
    points = np.count_nonzero(data == ord(reading.decimal or "."))
    if points == len(column) and (numbers := _cast(numeric)) is not None:
        return Cells(numbers, None, True)  # all fractions, so no blanks and no codes
    simple = _STARTS_NUMBER.take(first := data.take(offsets[:-1], mode="clip"))
    simple &= offsets[1:] > offsets[:-1]
    all_simple = simple.all()
    numbers = _cast(numeric if all_simple else numeric.filter(from_numpy(simple)))
    if numbers is None:
        return _by_spelling(column, reading)
    if not all_simple:
        numbers, cast = np.full(len(column), np.nan), numbers
        numbers[simple] = cast
    simple[_zero_padded(data, offsets, first)] = False
    if np.fmax.reduce(numbers) >= MAX_EXACT or np.fmin.reduce(numbers) <= -MAX_EXACT:
        simple &= np.abs(numbers) < MAX_EXACT
    cells = Cells(numbers, None, bool(points))
    if simple.all():
        return cells
    return _patched(cells, ~simple, _by_spelling(column.filter(from_numpy(~simple)), reading))


def _zero_padded(data: Codes, offsets: Rows, first: Codes) -> Rows:
    zero = np.flatnonzero((first == ord("0")) & (np.diff(offsets) > 1))
    return zero[data.take(offsets[zero] + 1) >= ord("0")]


def _patched(cells: Cells, which: Mask, others: Cells) -> Cells:
    numbers = cells.numbers.copy()
    numbers[which] = others.numbers
    if others.words is None:
        return cells._replace(numbers=numbers)
    of_row = np.full(len(numbers), -1, np.int32)
    of_row[which] = others.words.of_row
    return Cells(numbers, others.words._replace(of_row=of_row), cells.pointed)


def _cast(column: pa.Array) -> Floats | None:
    try:
        float(column[0].as_py())  # a failing cast is slow, so dates and codes fail here
        return to_numpy(column.cast(pa.float64()), np.float64)
    except (ValueError, IndexError):
        return None


def _by_spelling(column: pa.Array, reading: Reading) -> Cells:
    """Judge each distinct spelling once."""
    spelled, spelling = _spellings(column)
    trimmed = pc.utf8_trim_whitespace(spelled)
    is_ascii = raw_text(trimmed)[0].max(initial=0) < 128
    folded = (
        pc.ascii_lower(trimmed) if is_ascii else pc.utf8_lower(pc.utf8_normalize(trimmed, "NFD"))
    )
    blanks = [*MISSING, *(text.strip().lower() for text in reading.na)]
    known = place_among(folded, [*blanks, *BOOLEANS])
    missing = (known >= 0) & (known < len(blanks))

    numbers = np.full(len(spelled) + 1, np.nan)  # the last stands for null
    is_number = _may_be_number(folded) & ~missing
    if is_number.any():
        is_number &= matches(folded, _number_pattern(reading.decimal))
    pointed = False
    if is_number.any():
        written = _without_marks(folded.filter(from_numpy(is_number)), reading.decimal)
        numbers[:-1][is_number] = values = to_numpy(written.cast(pa.float64()), np.float64)
        digits = matches(written, r"[+-]?\d+")
        pointed = not digits.all()
        is_code = matches(written, r"0\d+|\+\d{7,}") | (digits & (np.abs(values) >= MAX_EXACT))
        is_number[is_number] = ~is_code
    is_boolean = known >= len(blanks)
    numbers[:-1][is_boolean] = known[is_boolean] - len(blanks)

    is_word = ~missing & ~is_number
    if not is_word.any():
        return Cells(numbers[spelling], None, pointed)
    index = np.append(np.where(is_word, np.cumsum(is_word) - 1, -1), -1).astype(np.int32)
    forms = [spelled, spelled if reading.exact_labels else folded]
    if not is_word.all():
        forms = [form.filter(from_numpy(is_word)) for form in forms]
    return Cells(numbers[spelling], Words(index[spelling], *forms), pointed)


def _spellings(column: pa.Array) -> tuple[pa.Array, Codes]:
    """And each row's, or -1. Cells that hardly repeat are left as they are."""
    is_long = len(column) > 4 * FIRST_CELLS and not column.null_count
    if is_long and len(pc.unique(column.slice(0, FIRST_CELLS))) > 0.95 * FIRST_CELLS:
        return column, np.arange(len(column), dtype=np.int32)
    encoded = pc.dictionary_encode(column)
    return encoded.dictionary, to_numpy(encoded.indices, np.int32, -1)


def _may_be_number(folded: pa.Array) -> Mask:
    """By the last letter, which spares most columns of words the pattern."""
    data, offsets = raw_text(folded)
    return (
        _ENDS_NUMBER.take(data.take(offsets[1:] - 1, mode="clip"))
        if len(data)
        else np.zeros(len(folded), bool)
    )


def _number_pattern(decimal: str | None) -> str:
    spaces = r" '\x{a0}\x{202f}\x{2019}"
    if decimal == ",":
        whole_part = rf"(?:\d+|[1-9]\d{{0,2}}(?:[.{spaces}]\d{{3}})+)"
        return rf"[+-]?(?:(?:{whole_part}(?:,\d*)?|,\d+)(?:e[+-]?\d+)?|inf|infinity)"
    marks = spaces + ("," if decimal else "")
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:(?:[{marks}]\d{{3}})+(?:\.\d*)?|(?:,\d{{3}})+\.\d+)"
    return f"{_PLAIN_NUMBER}|{grouped}"


def _without_marks(numbers: pa.Array, decimal: str | None) -> pa.Array:
    bare = pc.replace_substring_regex(numbers, rf"[^0-9a-z+\-{decimal or '.'}]", "")
    return pc.replace_substring(bare, ",", ".")


def matches(words: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(words, f"(?s)^(?:{pattern})$"), bool).copy()


def place_among(words: pa.Array, wanted: list[str]) -> Codes:
    """Of the first that is equal; -1 if none is."""
    places, lengths = np.full(len(words), -1), np.diff(raw_text(words)[1])
    if (is_short := lengths <= max(len(word.encode(errors="replace")) for word in wanted)).any():
        short = words if is_short.all() else words.filter(from_numpy(is_short))
        places[is_short] = to_numpy(pc.index_in(short, texts(wanted)), np.int32, -1)
    return places


def one_of(words: pa.Array, wanted: list[str]) -> Mask:
    return place_among(words, wanted) >= 0
