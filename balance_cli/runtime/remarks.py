"""Notes and warnings, gathered for the report so that no lower layer prints."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TypeVar

from balance_cli.errors import BalanceWarning
from balance_cli.results import Leak, Result

SomeResult = TypeVar("SomeResult", bound=Result)


@dataclass
class Remarks:
    leaks: list[Leak] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def added_to(self, result: SomeResult) -> SomeResult:
        return replace(result, leaks=self.leaks, notes=self.notes, warnings=self.warnings)


_current: ContextVar[Remarks | None] = ContextVar("remarks", default=None)


@contextmanager
def collecting() -> Iterator[Remarks]:
    remarks = Remarks()
    token = _current.set(remarks)
    try:
        yield remarks
    finally:
        _current.reset(token)


def note(text: str) -> None:
    """Say what was decided on the user's behalf."""
    if (remarks := _current.get()) and text not in remarks.notes:
        remarks.notes.append(text)


def warn(text: str) -> None:
    """Say why the result may not be what the user hopes."""
    if (remarks := _current.get()) is None:
        warnings.warn(text, BalanceWarning, stacklevel=2)
    elif text not in remarks.warnings:
        remarks.warnings.append(text)


def found_leak(leak: Leak) -> None:
    """One that was prevented is a note, and any other a warning."""
    if (remarks := _current.get()) and leak not in remarks.leaks:
        remarks.leaks.append(leak)
    (note if leak.done == "kept together" else warn)(leak.message)


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0]


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(texts: Iterable[str], most: int = 8) -> str:
    texts = list(texts)
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more
