"""Facts about each column, gathered piece by piece. They do not depend on where pieces end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.sampling.arrays import Floats
from balance_cli.settings import Reading
from balance_cli.tables.arrow import is_text, to_numpy
from balance_cli.tables.cells import Cells, Words, matches, read_cells
from balance_cli.tables.table import Table

MAX_SPELLINGS = 300
OPENING = 200
MAX_DECIMALS = 22  # the last power of ten that a float holds exactly
_POWERS = 10.0 ** np.arange(MAX_DECIMALS + 1)

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d{8}t\d+z?"
    rf"|(?:[a-z]+,? )?(?:\d\d?\w*[ ./-]*)?{_MONTH}[ ./,-]+\d+\w*(?:[ ,/-]+\d+)?|\d\d?:\d\d[\d:.]*"
    r"|(?:19|20)\d\d[ -]?[qw]\d\d?|q[1-4][ /-]?(?:19|20)\d\d|\d\d?[-/](?:19|20)\d\d"
)
# What a word can look like. Only words with a digit are tested.
SHAPES = {
    "date": rf"(?i:(?:{_DAYS})(?:[ t,:]+\d.*| ?[ap]m)?)",
    "digits": r"[+-]?\d+",
    "lettered": r"\pL.*\d.*",
    "mixed": r".*\pL.*",
    "marked": r"[(+\x{2212}-]? ?\p{Sc}? ?[\x{2212}-]?[.,]?\d[\d.,' ]*[\p{Sc}%)-]?",
    "comma": r"[+-]?[\d.]*,\d+",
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


def _profile_part(reading: Reading, part: pa.Table) -> list[Profile]:
    with np.errstate(all="ignore"):
        return [
            _profile(read_cells(column, reading))
            if is_scalar(column.type)
            else Profile(len(column), column.null_count)
            for column in part.columns
        ]


def _profile(cells: Cells) -> Profile:
    profile = Profile(len(cells.numbers), pointed=cells.pointed)
    values = cells.numbers
    total = values.sum(dtype=float)
    if not np.isfinite(total):
        profile.missing = int(np.count_nonzero(cells.missing()))
        values = values[np.isfinite(values)]
    if len(values):
        # The largest float is a filler in some files, and two of them have no sum.
        mean = (
            total / len(values) if np.isfinite(total) else (values / len(values)).sum(dtype=float)
        )
        profile.count, profile.mean = len(values), float(mean)
        profile.low, profile.high = float(values.min()), float(values.max())
        centred = np.subtract(values, profile.mean, dtype=float)
        profile.squares = float(centred @ centred)
        profile.decimals, profile.single_precision = _decimals(values), values.itemsize == 4
        profile.rising = not profile.decimals and bool((values[1:] > values[:-1]).all())
        profile.falling = not profile.decimals and bool((values[1:] < values[:-1]).all())
        profile.opening, profile.few = values[:OPENING].copy(), set(values[:8].tolist())
        if len(profile.few) < 3:
            between = values[(values > profile.low) & (values < profile.high)]
            profile.few = {profile.low, profile.high, *between[:1].tolist()}
    if cells.words:
        _add_words(profile, cells.words)
    return profile


def _decimals(values: Floats) -> int:
    def survives(values: Floats, power: Floats) -> Floats:
        rounded = np.multiply(values, power, dtype=float)
        np.rint(rounded, out=rounded)
        rounded /= power
        return rounded.astype(values.dtype, copy=False) == values

    decimals = -1
    while len(values):  # guess from a few, then look again at those that the guess fails
        enough = survives(values[:16, None], _POWERS[decimals + 1 :]).all(0)
        if not enough.any():
            return MAX_DECIMALS + 1
        decimals += 1 + int(enough.argmax())
        fits = survives(values, _POWERS[decimals])
        values = values[:0] if fits.all() else values[~fits]
    return decimals


def _add_words(profile: Profile, words: Words) -> None:
    uses = np.bincount(words.of_row + 1, minlength=len(words.folded) + 1)[1:]
    row = int((words.of_row >= 0).argmax())
    profile.words = int(uses.sum())
    profile.first_word = (row, words.spelled[words.of_row[row]].as_py())
    profile.spellings = set(words.spelled.slice(0, MAX_SPELLINGS + 1).to_pylist())
    profile.spaces = int(uses @ to_numpy(pc.count_substring(words.folded, " "), np.int64))
    profile.shapes["boolean"] = int(uses[matches(words.folded, "(?i:true|false)")].sum())
    if (has_digit := matches(words.folded, r".*\d.*")).any():
        for shape, pattern in SHAPES.items():
            profile.shapes[shape] = int(uses[has_digit & matches(words.folded, pattern)].sum())
