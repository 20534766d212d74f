"""A table together with its record, from a file or from memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from balance_cli.errors import InputError
from balance_cli.runtime.workers import warn_on_cluster
from balance_cli.schema.records import Record, read_record, record_path, records_beside
from balance_cli.settings import Reading, options_given
from balance_cli.tables.opening import OpenFile
from balance_cli.tables.table import Table


@dataclass(frozen=True, eq=False)
class Input:
    key: str  # what results call it: the path as typed, or the library's name for it
    table: Table
    record: Record | None
    hashes: Callable[[], Sequence[str]]  # of its content first, and then of its other forms
    where_recorded: str = ""  # the record's file, if it is one

    @property
    def name(self) -> str:
        return self.table.name

    def content_hash(self) -> str:
        return self.hashes()[0]

    @property
    def intact(self) -> bool:
        """Whether it is exactly what its record describes."""
        return self.record is not None and self.record.hash in self.hashes()

    @property
    def purpose(self) -> str | None:
        return self.record.role if self.record else None

    @property
    def held_out(self) -> bool:
        return self.record is not None and self.record.held_out


@contextmanager
def open_file(path: str, reading: Reading) -> Iterator[Input]:
    """The block fails if the file changes before it ends."""
    with ExitStack() as stack:
        file = OpenFile(path, stack)
        try:
            where, record = _find_record(file)
            if record:
                reading = with_recorded(reading, record, intact=record.hash in file.hashes())
            table = file.table(reading)
            if table.source.place == "threads":
                warn_on_cluster(f"{table.name} is read on this machine: workers read only Parquet.")
            yield Input(path, table, record, file.hashes, where)
        except Exception:
            file.check_unchanged()  # the likelier cause of whatever went wrong
            raise
        file.check_unchanged()


def record_of(path: str) -> Record | None:
    """The record under this file's name or, if it was renamed, under its old one."""
    if (record := read_record(path)) or not os.path.isfile(path):
        return record
    with ExitStack() as stack, suppress(InputError, OSError):  # it need not be a table
        return _find_record(OpenFile(path, stack))[1]
    return None


def _find_record(file: OpenFile) -> tuple[str, Record | None]:
    where, record = record_path(file.path), read_record(file.path)
    if record and record.hash not in file.hashes():
        file.allow_other_line_ends()
    if record and record.hash in file.hashes():
        return where, record
    return _moved_record(file) or (where, record)


def _moved_record(file: OpenFile) -> tuple[str, Record] | None:
    """Another name's record of this very content; first one whose own file has gone."""
    found = sorted(records_beside(file.path, file.hashes), key=lambda pair: os.path.exists(pair[0]))
    for owner, record in found:
        # A resampler that changed nothing wrote its source's bytes, which stay a source.
        if record.hash in file.hashes() and record.origin not in file.hashes():
            return record_path(owner), record
    return None


def with_recorded(reading: Reading, record: Record, intact: bool) -> Reading:
    """Options that the user leaves out come from the record."""
    if not intact:  # it may have been saved again, in another locale
        return replace(replace(record.reading, sep=None, decimal=None), **options_given(reading))
    # balance wrote it, so it is a header and rows, whatever its source needed.
    reading = replace(record.reading, **options_given(reading))
    return replace(reading, skip_rows=0, units_row=False, totals_row=False)
