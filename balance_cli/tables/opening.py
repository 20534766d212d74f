"""The one opener: any path or pipe becomes a table that can be read in several passes."""

import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import IO

import pyarrow as pa

from balance_cli.errors import InputError, UsageError
from balance_cli.runtime.remarks import warn
from balance_cli.runtime.workers import on_cluster
from balance_cli.settings import Reading, options_typed
from balance_cli.tables import storage
from balance_cli.tables.compression import decompressed
from balance_cli.tables.csv.source import CsvSource
from balance_cli.tables.records import Record
from balance_cli.tables.table import MAX_COLUMNS, Source, Table

_NOT_TABLES = {
    b"PK\x03\x04": ("a workbook or a zip archive", "Save the sheet as CSV, or unzip it."),
    b"\xd0\xcf\x11\xe0": ("an Excel workbook", "Save the sheet as CSV."),
    b"\x1f\x8b": ("gzip data", "Give it the suffix .gz, or pipe it through gunzip."),
    b"\x28\xb5\x2f\xfd": ("zstd data", "Give it the suffix .zst, or pipe it through unzstd."),
    b"BZh91AY": ("bzip2 data", "Give it the suffix .bz2, or pipe it through bunzip2."),
    b"\xfd7zXZ": ("xz data", "Pipe it in: xzcat FILE | balance ... -"),
    b"ARROW1": ("an Arrow or Feather file", "Save it as Parquet or CSV."),
}


@dataclass(frozen=True)
class Opened:
    table: Table
    content_hash: Callable[[], str]
    check_unchanged: Callable[[], None]


@contextmanager
def open_table(path: str, reading: Reading, record: Record | None = None) -> Iterator[Opened]:
    piped = storage.is_stream(path)
    if not piped and not storage.exists(path):
        raise storage.missing(path)
    stamp = None if piped else storage.stamp(path)

    def check_unchanged() -> None:
        if not piped and storage.stamp(path) != stamp:
            raise InputError(
                f"{path} changed while it was being read.",
                "Nothing was written. Run this again once whatever writes it has finished.",
            )

    with ExitStack() as stack:
        try:
            pipe = _seekable(path, stack) if piped else None
            content_hash = cache(partial(_hash_of, path, pipe))
            if record:
                reading = _with_record(reading, record, intact=record.hash == content_hash())
            source = _open_source(path, pipe, reading, stack)
            if on_cluster() and source.place == "threads":
                warn(f"{source.name} is read on this machine: workers read only stored Parquet.")
            _check_size(source)
            yield Opened(Table(source), content_hash, check_unchanged)
        except Exception:
            check_unchanged()  # the likelier cause of whatever went wrong
            raise


def _with_record(reading: Reading, record: Record, intact: bool) -> Reading:
    """Options that the user leaves out come from the record."""
    if not intact:  # it may have been saved again, in another locale
        remembered = {k: v for k, v in record.reading.items() if k not in ("sep", "decimal")}
        return Reading(**remembered | options_typed(reading))
    # balance wrote it, so it is a header and rows, whatever its source needed.
    reading = Reading(**record.reading | options_typed(reading))
    return replace(reading, skip_rows=0, units_row=False, totals_row=False)


def _name(path: str) -> str:
    return "standard input" if path == "-" else path


def _hash_of(path: str, pipe: IO[bytes] | None) -> str:
    if pipe:
        pipe.seek(0)
        return storage.hash_stream(pipe)
    if storage.is_folder(path):
        from balance_cli.tables.parquet.folder import hash_folder

        return hash_folder(path)
    return storage.hash_file(path)


def _open_source(path: str, pipe: IO[bytes] | None, reading: Reading, stack: ExitStack) -> Source:
    if storage.is_folder(path):
        from balance_cli.tables.parquet.folder import open_folder

        return open_folder(path, reading)
    name = _name(path)
    named_parquet = storage.suffixes(path).format.lower() in storage.PARQUET_SUFFIXES
    if named_parquet and not pipe and not storage.codec_of(path):
        return _parquet(name, storage.resolved(path), reading)
    file = pipe or _seekable(path, stack)
    start = os.pread(file.fileno(), 8, 0)
    if named_parquet or start.startswith(b"PAR1\x15"):
        return _parquet(name, pa.PythonFile(file, "r"), reading)
    for magic, (kind, remedy) in _NOT_TABLES.items():
        if start.startswith(magic):
            raise InputError(f"{name} is {kind}, not CSV or Parquet.", remedy)
    if reading.encoding:
        file = _as_utf8(file, name, reading.encoding, stack)
    return CsvSource(name, file, reading)


def _parquet(name: str, where: str | pa.NativeFile, reading: Reading) -> Source:
    from balance_cli.tables.parquet.source import ParquetSource, PartFile

    return ParquetSource(name, [PartFile.at(name, where)], reading)


def _seekable(path: str, stack: ExitStack) -> IO[bytes]:
    """The file itself if it is plain and local; otherwise a nameless temporary copy."""
    name, codec = _name(path), storage.codec_of(path)
    if storage.is_remote(path):
        stream = stack.enter_context(storage.open_read(path))
    else:
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
        if os.isatty(stream.fileno()):
            raise UsageError(f"{name} is a terminal.", "Name a file, or pipe data in.")
        if not codec and not storage.is_stream(path):
            return stream
    if not codec:
        return _spool(stream, stack)
    with decompressed(name, stream, codec) as content:
        return _spool(content, stack)


def _as_utf8(file: IO[bytes], name: str, encoding: str, stack: ExitStack) -> IO[bytes]:
    try:
        b"a".decode(encoding, "ignore")
        file.seek(0)
        return _spool(codecs.EncodedFile(file, "utf-8", encoding), stack)
    except LookupError:
        raise UsageError(f"--encoding {encoding} is unknown.", "Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise InputError(f"{name} is not {encoding}: {error}.", "Try another --encoding.") from None


def _spool(stream: IO[bytes] | codecs.StreamRecoder, stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy, storage.CHUNK_BYTES)
    copy.flush()
    return copy


def _check_size(source: Source) -> None:
    if len(source.schema) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(source.schema):,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Drop the columns that the model will not use.",
        )
