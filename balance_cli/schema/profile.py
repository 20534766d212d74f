"""Facts about each column, gathered piece by piece. They do not depend on where pieces end."""

import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.sampling.arrays import Counts, Floats, Mask
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, from_numpy, is_text, raw_text, whole
from balance_cli.tables.cells import BOOLEANS, Cells, Words, matches, one_of, read_columns
from balance_cli.tables.table import Table

MAX_SPELLINGS = 300
OPENING = 200
FEW_COLUMNS, MANY_ROWS = 20, 50_000
MAX_DECIMALS = 22  # the last power of ten that a float holds exactly
_POWERS = 10.0 ** np.arange(MAX_DECIMALS + 1)

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d{8}t\d+z?"
    rf"|(?:[a-z]+,? )?(?:\d\d?\w*[ ./-]*)?{_MONTH}[ ./,-]+\d+\w*(?:[ ,/-]+\d+)?|\d\d?:\d\d[\d:.]*"
    r"|(?:19|20)\d\d[ -]?[qw]\d\d?|q[1-4][ /-]?(?:19|20)\d\d|\d\d?[-/](?:19|20)\d\d"
)
# A word's bytes rule most shapes out. Any byte beyond ASCII may be part of a letter.
_DIGIT, _LETTER, _NO_AMOUNT = 1, 2, 4
_MARKS = np.zeros(256, np.uint8)
_MARKS[list(string.digits.encode())], _MARKS[128:], _MARKS[ord(":")] = _DIGIT, _LETTER, _NO_AMOUNT
_MARKS[list(string.ascii_letters.encode())] = _LETTER | _NO_AMOUNT
# What a word with a digit can look like: a mark that it must have, one that it must not, and how.
SHAPES = {
    "date": (0, 0, rf"(?i:(?:{_DAYS})(?:[ t,:]+\d.*| ?[ap]m)?)"),
    "digits": (0, _NO_AMOUNT, r"[+-]?\d+"),
    "lettered": (_LETTER, 0, r"\pL.*\d.*"),
    "mixed": (_LETTER, 0, r".*\pL.*"),
    "marked": (0, _NO_AMOUNT, r"[(+\x{2212}-]? ?\p{Sc}? ?[\x{2212}-]?[.,]?\d[\d.,' ]*[\p{Sc}%)-]?"),
    "comma": (0, _NO_AMOUNT, r"[+-]?[\d.]*,\d+"),
}


@dataclass
class Profile:
    rows: int = 0
    missing: int = 0
    # Finite numbers, including the words that also have a value.
    count: int = 0
    low: float = np.inf
    high: float = -np.inf
    mean: float = 0.0
    squares: float = 0.0
    decimals: int = 0  # above MAX_DECIMALS if no rounding reproduces them
    single_precision: bool = False
    pointed: bool = False
    rising: bool = True  # these two if each is above, or below, the one before
    falling: bool = True
    few: set[float] = field(default_factory=set)  # the distinct numbers, or any three of them
    opening: Floats = field(default_factory=lambda: np.zeros(0))  # the first few
    # Words.
    words: int = 0
    shapes: Counter[str] = field(default_factory=Counter)
    spaces: int = 0
    first_word: tuple[int, str] | None = None
    spellings: set[str] = field(default_factory=set)  # cut off past MAX_SPELLINGS

    @property
    def present(self) -> int:
        return self.rows - self.missing

    @property
    def distinct(self) -> bool:
        """Whether these may be whole numbers that hardly repeat, judging by the first few."""
        has_room = self.precision == 0 and 0.98 * self.count <= self.high - self.low + 1
        return has_room and len(np.unique(self.opening)) >= 0.98 * len(self.opening)

    @property
    def counts_up(self) -> bool:
        """Whether, of the first few, nearly each is one more than the last."""
        return int(np.sum(np.diff(self.opening) == 1)) > 0.9 * len(self.opening)

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.squares / self.count)) if self.high > self.low else 0.0

    @property
    def precision(self) -> int | None:
        """The decimals that every number fits in; None if they use all that a float has."""
        if self.decimals > MAX_DECIMALS:
            return None
        ticks = max(-self.low, self.high, 0) * 10.0**self.decimals
        limit = 2**23 if self.single_precision and self.decimals else 2**50
        return self.decimals if ticks < limit or (not self.decimals and ticks < 2**53) else None

    def absorb(self, later: "Profile") -> None:
        if later.first_word and not self.first_word:
            self.first_word = (self.rows + later.first_word[0], later.first_word[1])
        if later.count:
            gap, share = later.mean - self.mean, later.count / (self.count + later.count)
            self.squares += later.squares + gap * gap * self.count * share
            self.mean += gap * share
            self.rising &= later.rising and later.low > self.high
            self.falling &= later.falling and later.high < self.low
            self.low, self.high = min(self.low, later.low), max(self.high, later.high)
            self.decimals = max(self.decimals, later.decimals)
            self.single_precision |= later.single_precision
            if len(self.opening) < OPENING:
                self.opening = np.concatenate([self.opening, later.opening])[:OPENING]
            self.few |= later.few if len(self.few) < 3 else set()
        if later.words:
            self.shapes += later.shapes
            self.spellings |= later.spellings if len(self.spellings) <= MAX_SPELLINGS else set()
        self.pointed |= later.pointed
        for total in ("rows", "missing", "count", "words", "spaces"):
            setattr(self, total, getattr(self, total) + getattr(later, total))


def profiles(table: Table, columns: Sequence[str]) -> dict[str, Profile]:
    """The table keeps them, so that no column is read twice for this."""
    if totals := {name: Profile() for name in columns if name not in table.profiles}:
        on_part = partial(_profile_part, table.source.reading)
        for part in table.map(on_part, list(totals), "Reading columns"):
            for total, profile in zip(totals.values(), part, strict=True):
                total.absorb(profile)
        table.profiles.update(totals)
    return {name: table.profiles[name] for name in columns}


def is_scalar(kind: pa.DataType) -> bool:
    """Whether cells of this type can be numbers or categories."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return is_text(kind) or any(check(kind) for check in checks)


def cells_a_row(table: Table, columns: Sequence[str]) -> int:
    """For sizing samples. Each word of a text costs as much as a cell, where columns are few."""
    if len(columns) > FEW_COLUMNS or len(table) <= MANY_ROWS:
        return len(columns)
    head = table.head(columns, OPENING).columns
    prose = (
        as_text(whole(cells))
        for cells in head
        if is_text(getattr(cells.type, "value_type", cells.type))
    )
    spaces = sum(np.count_nonzero(raw_text(cells)[0] == ord(" ")) for cells in prose)
    return len(columns) + int(spaces) // OPENING


def _profile_part(reading: Reading, part: pa.Table) -> list[Profile]:
    kinds = part.schema.types
    scalar_kinds = set(filter(is_scalar, set(kinds)))
    scalars = [place for place, kind in enumerate(kinds) if kind in scalar_kinds]
    found: dict[int, Profile] = {}
    with np.errstate(all="ignore"):
        for places, cells in read_columns(part.select(scalars), reading):
            found.update(zip((scalars[at] for at in places), _profiles(cells), strict=True))
    return [
        found.get(place) or Profile(part.num_rows, part.column(place).null_count)
        for place in range(len(kinds))
    ]


def _profiles(cells: Cells) -> list[Profile]:
    """Of a matrix with a row for each column."""
    numbers, rows = cells.numbers, cells.numbers.shape[1]
    pointed = np.broadcast_to(cells.pointed, len(numbers)).tolist()
    found = [Profile(rows, pointed=own) for own in pointed]
    is_full = np.isfinite(numbers.sum(1, dtype=float))
    if is_full.any():
        _add_numbers([*compress(found, is_full)], numbers if is_full.all() else numbers[is_full])
    for at in np.flatnonzero(~is_full):
        found[at].missing = int(np.count_nonzero(cells._replace(numbers=numbers[at]).missing()))
        if len(finite := numbers[at][np.isfinite(numbers[at])]):
            _add_numbers([found[at]], finite[None])
    if cells.words:
        _add_words(found[0], cells.words)
    return found


def _add_numbers(found: list[Profile], values: Floats) -> None:
    count, means = values.shape[1], values.mean(1, dtype=float)
    if not np.isfinite(means).all():  # the largest float is a filler in some files
        means = (values / count).sum(1, dtype=float)
    centred = np.subtract(values, means[:, None], dtype=float)
    facts = (means, np.vecdot(centred, centred), values.min(1), values.max(1), _decimals(values))
    for profile, own, *figures in zip(found, values, *(f.tolist() for f in facts), strict=True):
        profile.mean, profile.squares, profile.low, profile.high, profile.decimals = figures
        profile.count, profile.single_precision = count, values.itemsize == 4
        profile.rising = not profile.decimals and bool((own[1:] > own[:-1]).all())
        profile.falling = not profile.decimals and bool((own[1:] < own[:-1]).all())
        profile.opening, profile.few = own[:OPENING].copy(), set(own[:8].tolist())
        if len(profile.few) < 3:
            between = own[(own > profile.low) & (own < profile.high)]
            profile.few = {profile.low, profile.high, *between[:1].tolist()}


def _decimals(values: Floats) -> Counts:
    """For each row of the matrix: a guess from a few, and then from those that the guess fails."""
    enough: Any = _survives(values[:, :16, None], _POWERS).all(1)
    decimals = np.where(enough.any(1), enough.argmax(1), MAX_DECIMALS + 1)
    fits = _survives(values, _POWERS.take(decimals, mode="clip")[:, None])
    for at in np.flatnonzero(~fits.all(1) & (decimals <= MAX_DECIMALS)):
        others = values[at][~fits[at]]
        while len(others) and decimals[at] <= MAX_DECIMALS:
            enough = _survives(others[:16, None], _POWERS[decimals[at] + 1 :]).all(0)
            decimals[at] += 1 + np.append(enough, True).argmax()
            others = others[~_survives(others, _POWERS.take(decimals[at], mode="clip"))]
    return decimals


def _survives(values: Floats, power: Floats) -> Mask:
    rounded = np.multiply(values, power, dtype=float)
    np.rint(rounded, out=rounded)
    rounded /= power
    return np.asarray(rounded.astype(values.dtype, copy=False) == values)


def _add_words(profile: Profile, words: Words) -> None:
    uses = np.bincount(words.of_row + 1, minlength=len(words.folded) + 1)[1:]
    row = int((words.of_row >= 0).argmax())
    profile.words = int(uses.sum())
    profile.first_word = (row, words.spelled[words.of_row[row]].as_py())
    spellings = pc.unique(words.spelled.slice(0, 2 * MAX_SPELLINGS))
    spellings = spellings if len(spellings) > MAX_SPELLINGS else pc.unique(words.spelled)
    profile.spellings = set(spellings.slice(0, MAX_SPELLINGS + 1).to_pylist())
    data, offsets = raw_text(words.folded)  # no word is empty
    profile.spaces = int(uses @ np.add.reduceat(data == ord(" "), offsets[:-1], dtype=np.int32))
    profile.shapes["boolean"] = int(uses[one_of(pc.ascii_lower(words.folded), [*BOOLEANS])].sum())
    marks = np.bitwise_or.reduceat(_MARKS.take(data), offsets[:-1])
    for shape, (needed, barred, pattern) in SHAPES.items():
        if (may_fit := (marks & (_DIGIT | needed | barred)) == (_DIGIT | needed)).any():
            pattern = (
                pattern if data.max() > 127 else pattern.replace(r"\pL", "[a-zA-Z]")
            )  # quicker
            fits = matches(words.folded.filter(from_numpy(may_fit)), pattern)
            profile.shapes[shape] = int(uses[may_fit][fits].sum())
