"""The one opener: any path or pipe becomes a table that can be read in several passes."""

import codecs
import re
import sys
import tempfile
from contextlib import ExitStack, nullcontext
from typing import IO

import pyarrow as pa

from balance_cli.errors import InputError, UsageError
from balance_cli.settings import Reading
from balance_cli.tables import storage
from balance_cli.tables.compression import decompressed
from balance_cli.tables.csv.source import CsvSource
from balance_cli.tables.jsonl.source import JsonSource
from balance_cli.tables.table import Source, Table, check_columns

_SAVE = "Save it as Parquet or CSV."
_JSON_LINES = rb'(\xef\xbb\xbf)?\s*\{\s*"[^"]*"\s*:'
_NOT_TABLES = {
    b"PK\x03\x04": ("a workbook or a zip archive", "Save the sheet as CSV, or unzip it."),
    b"\xd0\xcf\x11\xe0": ("an Excel workbook", "Save the sheet as CSV."),
    b"\x1f\x8b": ("gzip data", "Give it the suffix .gz, or pipe it through gunzip."),
    b"[(]\xb5/\xfd": ("zstd data", "Give it the suffix .zst, or pipe it through unzstd."),
    b"BZh91AY": ("bzip2 data", "Give it the suffix .bz2, or pipe it through bunzip2."),
    b"\xfd7zXZ": ("xz data", "Pipe it in: xzcat FILE | balance ... -"),
    b"FEA1": ("a Feather file of version 1", "Save it again, with a recent pyarrow."),
    rb"(?i)(\xef\xbb\xbf)?(\s|%.*\n)*@relation\s": ("an ARFF file", _SAVE),
    rb'(\xef\xbb\xbf)?\s*\[\s*(\{\s*"[^"]*"\s*:|\]\s*$)': (
        "a JSON array",
        "Make it JSON Lines, with one object a line: jq -c '.[]' FILE > FILE.jsonl",
    ),
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": ("XML or HTML", _SAVE),
    b"SQLite format|.{8}DUCK": ("a database", "Export the table as Parquet or CSV."),
    b"ORC[\0-\x1f]|Obj\x01": ("an ORC or Avro file", _SAVE),
    b"\x89HDF|\x93NUMPY|\x80[\x02-\x05]": ("an HDF5, NumPy or pickle file", _SAVE),
    b"[$]FL[23]@|<stata_dta>|\0{12}\xc2\xea": ("an SPSS, Stata or SAS file", _SAVE),
}


class OpenFile:
    """A path or pipe, which stays readable until `stack` closes."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        self.path, self._stack, self._piped = path, stack, storage.is_stream(path)
        if not self._piped and not storage.exists(path):
            raise storage.missing(path)
        self._stamp = None if self._piped else storage.stamp(path)
        self._is_folder = storage.is_folder(path)
        is_packed = not (self._piped or self._is_folder) and storage.codec_of(path)
        if is_packed:
            with storage.open_read(path) as file:
                is_packed = file.read(4) != b"PAR1"  # pandas names it for the codec inside it
        self._copy = _seekable(path, stack) if self._piped or is_packed else None
        self._hashes: list[str] = []

    def table(self, reading: Reading) -> Table:
        source = _open_source(self.path, self._copy, reading, self._stack)
        check_columns(source)
        return Table(source)

    def hashes(self) -> list[str]:
        """Of its content and, as in format 1 records, of its compressed bytes."""
        if self._hashes:
            return self._hashes
        if self._copy:
            self._copy.seek(0)
            self._hashes.append(storage.hash_stream(self._copy))
        if self._is_folder:
            from balance_cli.tables.parquet.folder import hash_folder

            self._hashes.append(hash_folder(self.path))
        elif not self._piped:
            self._hashes.append(storage.hash_file(self.path))
        return self._hashes

    def allow_other_line_ends(self) -> None:
        if not self._is_folder:
            with nullcontext(self._copy) if self._copy else storage.open_read(self.path) as file:
                file.seek(0)
                self.hashes().extend(storage.hashes_with_other_line_ends(file))

    def check_unchanged(self) -> None:
        if not self._piped and storage.stamp(self.path) != self._stamp:
            raise InputError(
                f"{self.path} changed while it was being read.",
                "Nothing was written. Run this again once whatever writes it has finished.",
            )


def _name(path: str) -> str:
    return "standard input" if path == "-" else path


def _open_source(path: str, copy: IO[bytes] | None, reading: Reading, stack: ExitStack) -> Source:
    if storage.is_folder(path):
        from balance_cli.tables.parquet.folder import open_folder

        return open_folder(path, reading)
    name = _name(path)
    named = storage.FORMATS.get(storage.suffixes(path).format.lower())
    if (named == "parquet" or storage.codec_of(path)) and not copy:
        return _parquet(name, storage.resolved(path), reading)
    file = copy or _seekable(path, stack)
    is_plain = not (copy or storage.is_remote(path))  # which threads can read side by side
    at_random = (
        stack.enter_context(storage.open_read(path)) if is_plain else pa.PythonFile(file, "r")
    )
    start = at_random.read_at(4096, 0)
    if named == "parquet" or start.startswith(b"PAR1\x15"):
        return _parquet(name, at_random, reading)
    for magic, (kind, remedy) in _NOT_TABLES.items():
        if re.match(magic, start):
            raise InputError(f"{name} is {kind}, which balance does not read.", remedy)
    if named in ("arrow", "arrows") or start.startswith((b"ARROW1", b"\xff" * 4)):
        from balance_cli.tables.ipc import IpcSource

        return IpcSource(name, at_random, reading)
    if reading.encoding:
        at_random = pa.PythonFile(_as_utf8(file, name, reading.encoding, stack), "r")
    if named == "jsonl" or re.match(_JSON_LINES, at_random.read_at(4096, 0)):
        _refuse_csv_options(name, reading)
        return JsonSource(name, at_random, reading)
    return CsvSource(name, at_random, reading)


def _refuse_csv_options(name: str, reading: Reading) -> None:
    if reading.no_header or reading.skip_rows:
        flag = "--no-header" if reading.no_header else "--skip-rows"
        raise UsageError(f"{name} is JSON Lines, so {flag} does not apply.", "Drop it.")


def _parquet(name: str, where: str | pa.NativeFile, reading: Reading) -> Source:
    from balance_cli.tables.parquet.file import PartFile
    from balance_cli.tables.parquet.source import ParquetSource

    return ParquetSource(name, [PartFile.at(name, where)], reading)


def _seekable(path: str, stack: ExitStack) -> IO[bytes]:
    """The file itself if it is plain and local; otherwise a nameless temporary copy."""
    name, codec = _name(path), storage.codec_of(path)
    if storage.is_remote(path):
        stream = stack.enter_context(storage.open_read(path))
    elif path == "-" and sys.stdin is None:
        raise UsageError(f"{name} is closed.", "Name a file, or pipe data in.")
    else:
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
        if stream.isatty():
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
    while chunk := stream.read(storage.CHUNK_BYTES):
        with storage.blaming(storage.temporary_copy()):
            copy.write(chunk)
            copy.flush()
    return copy
