"""The target column as classes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import listed, note, quoted, warn
from balance_cli.sampling.arrays import Codes, Counts, Floats, Rows
from balance_cli.sampling.label_sets import LabelSets
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, plain, texts, to_numpy, whole
from balance_cli.tables.cells import read_cells
from balance_cli.tables.table import Table

MAX_CLASSES = 10_000
UNLABELLED = -1


@dataclass(frozen=True)
class Labels:
    column: str
    codes: Codes  # UNLABELLED where the cell is missing
    names: list[str]
    reading: Reading
    values: Floats | None = None  # the numbers themselves, for a binned target
    edges: list[float] | None = None
    # For many labels a row. Its code is then its rarest label, and the last name is for none.
    sets: LabelSets | None = None
    sources: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.sources or (self.column,)

    @property
    def tally(self) -> dict[str, int]:
        """The rows of each class or label."""
        return self.named(self.sets.counts if self.sets else self.counts)

    @cached_property
    def counts(self) -> Counts:
        return np.bincount(self.codes, minlength=len(self.names))

    def named(self, counts: Counts) -> dict[str, int]:
        return dict(zip(self.names, counts.tolist(), strict=not self.sets))

    def take(self, rows: Rows) -> "Labels":
        values = None if self.values is None else self.values[rows]
        return replace(
            self, codes=self.codes[rows], values=values, sets=self.sets and self.sets.take(rows)
        )

    def index_of(self, spellings: Sequence[str]) -> list[int | None]:
        """The class that each spelling means, if any."""
        identities = _identities([*self.names, *spellings], self.reading)
        known = dict(zip(identities, range(len(self.names)), strict=False))
        return [known.get(identity) for identity in identities[len(self.names) :]]

    def renamed(self, classes: "Labels") -> "Labels":
        """The same labels, numbered as another file's classes, which must include them."""
        code = np.array(classes.index_of(self.names), np.int16)
        return replace(self, codes=code[self.codes], names=classes.names)

    def find(self, typed: str, flag: str) -> int:
        if (label := self.index_of([typed])[0]) is None:
            raise InputError(
                f"{flag} names {quoted(typed)}, which is no class of {quoted(self.column)}.",
                f"The classes are {listed(self.names, 20)}.",
            )
        return label


def _identities(spellings: Sequence[str], reading: Reading) -> list[object]:
    """Equal for spellings of one label; None for a missing one."""
    if reading.exact_labels:
        return [s if s.strip() and s.strip() not in reading.na else None for s in spellings]
    return [key or None for key in read_cells(texts(spellings), reading).keys().tolist()]


def read_labels(table: Table, column: str) -> Labels:
    reading = table.source.reading
    index: dict[str, int] = {}
    parts = []
    for spellings, spelling_of_row in table.map(spellings_of, [column], "Reading labels"):
        known = np.array([index.setdefault(s, len(index)) for s in spellings])
        if len(index) > MAX_CLASSES:
            raise _too_many(table, column, list(index), f"over {MAX_CLASSES:,}")
        parts.append(known.astype(np.int16).take(spelling_of_row))
    spelling_of_row = np.concatenate(parts)
    code_of, names = merge_spellings(column, list(index), spelling_of_row, reading)
    labels = Labels(column, code_of.take(spelling_of_row), names, reading)
    if not reading.exact_labels:
        _check_not_sets(column, names)
        _check_are_classes(table, labels, read_cells(texts(names), reading).numbers)
    return labels


def merge_spellings(
    column: str, spellings: list[str], used: Codes, reading: Reading
) -> tuple[Codes, list[str]]:
    """Each spelling's class, and the classes' names: their commonest spellings."""
    classes, uses = defaultdict(list), np.bincount(used, minlength=len(spellings))
    identities = _identities(spellings, reading)
    for spelling in np.argsort(-uses, kind="stable").tolist():
        if identities[spelling] is not None and uses[spelling]:
            classes[identities[spelling]].append(spelling)
    numbers = read_cells(texts(spellings), reading).numbers
    ordered = sorted(
        classes.values(), key=lambda same: _order(numbers[same[0]], spellings[same[0]])
    )
    code_of = np.full(len(spellings), UNLABELLED, np.int16)
    for code, same in enumerate(ordered):
        code_of[same] = code
    spelled = [[spellings[spelling] for spelling in same] for same in ordered]
    if not reading.exact_labels:
        _report_merges(column, spelled)
    return code_of, [same[0] if reading.exact_labels else same[0].strip() for same in spelled]


def _check_not_sets(column: str, names: list[str]) -> None:
    """`a|b` beside `a` and `b` is most likely two labels."""
    for sep in "|;,":
        alone = {name.casefold() for name in names if sep not in name}
        several = [name for name in names if sep in name]
        sets = [n for n in several if {s.strip() for s in n.casefold().split(sep)} <= alone]
        if 2 * len(sets) > len(several):
            warn(
                f"Each combination in {quoted(column)}, such as {quoted(sets[0])}, is a class of "
                f"its own. For many labels a row, pass --label-sep '{sep}'."
            )


def spellings_of(part: pa.Table) -> tuple[list[str], Codes]:
    column = plain(whole(part.column(0)))
    hashable = pa.types.is_integer(column.type) or column.type == pa.float64()
    encoded = pc.dictionary_encode(column if hashable else as_text(column), null_encoding="encode")
    spellings = as_text(encoded.dictionary.slice(0, MAX_CLASSES + 1)).to_pylist()
    return [spelling or "" for spelling in spellings], to_numpy(encoded.indices, np.int16)


def _order(number: float, spelling: str) -> tuple[bool, float, str]:
    is_word = bool(np.isnan(number))
    return is_word, 0 if is_word else number, spelling.strip().casefold()


def _too_many(table: Table, column: str, spellings: list[str], count: str) -> InputError:
    numbers = read_cells(texts(spellings), table.source.reading).numbers
    remedy = "Is it the right column?"
    if 2 * sum(bool(set("|;,") & set(spelling)) for spelling in spellings) > len(spellings):
        remedy = "If a cell holds several labels, name what parts them with --label-sep."
    if 2 * np.isfinite(numbers).sum() > len(numbers):
        remedy = "Cut it into classes with --bins, such as --bins q0.95 or --bins 100,1000."
    if len(spellings) <= MAX_CLASSES:
        remedy += " If each value really is a class, pass --exact-labels."
    return InputError(
        f"{quoted(column)} in {table.name} has {count} distinct values, too many for classes.",
        remedy,
    )


def _check_are_classes(table: Table, labels: Labels, numbers: Floats) -> None:
    """Refuse a measurement or an id, and a label that is really a header or a total."""
    classes, rows = len(labels.names), len(labels.codes)
    numeric = np.isfinite(numbers).all()
    measured = numeric and (classes > 1000 or (classes > 20 and (numbers % 1).any()))
    # Amounts, most of which come once, as in a loss that is usually 0.
    if numeric and classes > 5 and 2 * np.sum(np.bincount(labels.codes + 1)[1:] == 1) > classes:
        measured |= (numbers % 1).any() or np.ptp(numbers) > 5 * classes
    if measured or (classes > 50 and classes * (10 if numeric else 2) > rows):
        raise _too_many(table, labels.column, labels.names, f"{classes:,}")
    if classes < 3:
        return
    if (header := labels.index_of([labels.column])[0]) is not None and len(labels.column) > 0:
        at = np.flatnonzero(labels.codes == header)
        cells = table.subset(at[:1]).head(table.columns, 1).to_pylist()[0]
        if len(cells) > 1 and all(str(cell).strip() == n.strip() for n, cell in cells.items()):
            raise InputError(f"{table.position(at[0])} repeats the header.", "Delete that line.")
    last = labels.codes[-1]
    if numeric and last == classes - 1 and numbers[last] > numbers[last - 1] + 1:
        others = labels.codes[:-1][labels.codes[:-1] != UNLABELLED]
        if numbers[others].sum() == numbers[last] and table.source.reading.totals_row is None:
            raise InputError(
                f"the label on {table.position(rows - 1)} is the sum of all the others.",
                "Pass --totals-row to leave that row out, or --no-totals-row if it is data.",
            )


def _report_merges(column: str, spelled: list[list[str]]) -> None:
    for same in (same for same in spelled if len(same) > 1):
        bare = {spelling.strip() for spelling in same}
        short_codes = len(bare) > 1 and all(len(s) <= 2 and s.isalpha() for s in bare)
        if short_codes and len(spelled) != 2:
            raise InputError(
                f"{listed(sorted(bare))} in {quoted(column)} may be one class or several.",
                "Pass --exact-labels to keep them apart, or spell them one way.",
            )
        note(f"Labels {listed(same)} are one class (--exact-labels keeps them apart).")
