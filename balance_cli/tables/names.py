"""Column names as users type them."""

import difflib
import unicodedata
from collections.abc import Sequence

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import listed, quoted
from balance_cli.tables.table import Table


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def find_column(table: Table, typed: str, flag: str) -> str:
    """An exact match wins; otherwise letter case and surrounding spaces don't count."""
    names = table.columns
    alike = [typed] if typed in names else [n for n in names if folded(n) == folded(typed)]
    if len(alike) > 1:
        raise InputError(
            f"{flag} {typed} could mean {listed(alike)} in {table.name}.", "Type the one exactly."
        )
    if not alike:
        raise InputError(
            f"{table.name} has no column {quoted(typed)} for {flag}.", _way_out(table, typed)
        )
    if any(name.startswith(f"{alike[0]} (column ") for name in names):
        raise InputError(
            f"{table.name} has several columns named {quoted(alike[0])}, so {flag} is unclear.",
            "Rename or remove all but one.",
        )
    return alike[0]


def find_columns(table: Table, typed: Sequence[str], flag: str) -> list[str]:
    """For a repeatable flag, which also takes `a,b` unless a column has that very name."""
    known = set(map(folded, table.columns)) if typed else set()
    single = [n for text in typed for n in ([text] if folded(text) in known else text.split(","))]
    return [find_column(table, name, flag) for name in single]


def _way_out(table: Table, typed: str) -> str:
    if layout := table.source.layout:
        for line, cells in layout.first_lines:
            if folded(typed) in map(folded, cells):
                return f"Line {line} has it. If that is the header, pass --skip-rows {line - 1}."
        if len(table.columns) == 1:
            return f"Its only column is {listed(table.columns)}: name the separator with --sep."
    by_fold = {folded(name): name for name in table.columns}
    if near := difflib.get_close_matches(folded(typed), by_fold):
        return f"Did you mean {listed(by_fold[name] for name in near)}?"
    return f"Its columns are {listed(table.columns, 30)}."


def matching_columns(train: Table, test: Table) -> dict[str, str]:
    """The test file's name for each column of the train file. Order does not matter."""
    exact, by_fold = set(test.columns), {folded(name): name for name in test.columns}
    found = {name: name if name in exact else by_fold.get(folded(name)) for name in train.columns}
    return {name: match for name, match in found.items() if match is not None}
