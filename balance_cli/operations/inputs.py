"""A table together with its record, from a file or from memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from balance_cli.runtime.workers import warn_on_cluster
from balance_cli.schema.records import Record, read_record, record_path, records_near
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
    record, where = read_record(path), record_path(path)
    with ExitStack() as stack:
        file = OpenFile(path, stack)
        try:
            if not record or record.hash not in file.hashes():
                where, record = next(iter(records_near(path, file.hashes)), (where, record))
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


def with_recorded(reading: Reading, record: Record, intact: bool) -> Reading:
    """Options that the user leaves out come from the record."""
    if not intact:  # it may have been saved again, in another locale
        return replace(replace(record.reading, sep=None, decimal=None), **options_given(reading))
    # balance wrote it, so it is a header and rows, whatever its source needed.
    reading = replace(record.reading, **options_given(reading))
    return replace(reading, skip_rows=0, units_row=False, totals_row=False)
