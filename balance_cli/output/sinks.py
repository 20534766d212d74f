"""Where rows end up. `prepare` runs on the workers; `write` gets its results in order."""

import codecs
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from balance_cli.errors import UsageError
from balance_cli.output.buckets import Upload
from balance_cli.output.ipc import IpcSink
from balance_cli.output.jsonl import JsonForm
from balance_cli.output.parquet import ParquetSink
from balance_cli.output.staging import HashedFile, Staging
from balance_cli.output.text import TextForm
from balance_cli.output.typed import TypedForm
from balance_cli.runtime.remarks import warn
from balance_cli.runtime.workers import on_cluster
from balance_cli.tables import storage
from balance_cli.tables.arrow import raw_text, whole
from balance_cli.tables.compression import compress
from balance_cli.tables.jsonl.source import JsonSource
from balance_cli.tables.table import Source, Table

Form = TextForm | JsonForm | TypedForm
Prepare = Callable[[int, pa.Table], Any]  # takes the batch's place in the output, and its rows

PART_BYTES = 256 << 20
UNWRITABLE = (
    ".xlsx", ".xls", ".ods", ".json", ".orc", ".avro",
    ".zip", ".xz", ".lzma", ".7z", ".br", ".snappy", ".z", ".tar", ".tgz", ".rar", ".lzo",
)  # fmt: skip


class Sink(Protocol):
    @property
    def prepare(self) -> Prepare: ...

    def write(self, prepared: Any) -> None: ...

    def finish(self) -> str:
        """Close it, and return the hash of its content."""


def format_for(path: str, source: Source | None, of_streams: str | None = None) -> str:
    """The suffix decides; with an unfamiliar one, the source's format stands.

    A pipe gets text, unless `of_streams` names a format.
    """
    suffix, codec = storage.suffixes(path).format.lower(), storage.codec_of(path)
    own, named = source.format if source else "csv", storage.FORMATS.get(suffix)
    if (
        (suffix in UNWRITABLE and (suffix, own) != (".json", "jsonl"))
        or (named == "parquet" and codec == "bz2")
        or (codec and "arrow" in str(named))
    ):
        raise UsageError(
            f"balance cannot write {path}.",
            "End the name in .csv, .tsv, .jsonl, .parquet or .arrow; text may add .gz or .zst.",
        )
    if storage.is_folder(path):
        return "parquet"
    if storage.is_stream(path) and of_streams:
        return "arrows" if of_streams == "arrow" else of_streams
    if named:
        return "arrows" if (suffix, own) == (".arrow", "arrows") else named
    return "csv" if own != "jsonl" and (storage.is_stream(path) or codec) else own


def form_for(
    path: str,
    format: str,
    whole_table: Table,
    target: str | None,
    codes: Collection[str] = (),
    may_guess: bool = False,
) -> Form:
    source = whole_table.source
    typed = partial(TypedForm.of, whole_table, target, codes, may_guess=may_guess)
    if format in ("csv", "jsonl"):
        source.writer_options(as_parquet=False)
    if isinstance(source, JsonSource) and format != "jsonl":
        _warn_of_half_characters(source)
    if format == "csv":
        return TextForm.of(source, storage.suffixes(path).format.lower())
    if format == "jsonl":
        return JsonForm.of(source, typed() if source.layout else TypedForm(source.schema))
    form, codec = typed(), storage.codec_of(path)
    # As pandas names them: x.parquet.gz is gzip inside.
    return replace(form, options=form.options | {"compression": codec}) if codec else form


def _warn_of_half_characters(source: JsonSource) -> None:
    if line := source.first_half_character():
        warn(
            f"In {source.name}, {line} holds half a character, such as a cut emoji. Only JSON can "
            "hold those, so each is written as ?, and its column as text."
        )


def open_sink(path: str, format: str, form: Form, area: Staging) -> Sink:
    if not isinstance(form, TypedForm):
        return TextSink(area.file(path), form, storage.codec_of(path))
    if storage.is_folder(path):
        return (WorkerPartsSink if on_cluster() else PartsSink)(area, area.folder(path), form)
    file = area.file(path, is_binary=True)
    return (
        ParquetSink(file, form)
        if format == "parquet"
        else IpcSink(file, form.schema, format == "arrows")
    )


def unchanged(place: int, rows: pa.Table) -> pa.Table:
    return rows


@dataclass(frozen=True)
class _Encoder:
    """UTF-8 to the bytes on disk. Each batch is compressed alone, so workers can share the job."""

    encoding: str | None
    codec: str | None

    def __call__(self, place: int, rows: pa.Table) -> tuple[Any, Any]:
        return self.encode(raw_text(whole(rows.column(0)))[0])

    def encode(self, data: Any, first: bool = False) -> tuple[Any, Any]:
        """The content, and its bytes on disk."""
        if self.encoding:
            encoder = codecs.getincrementalencoder(self.encoding)()
            mark = encoder.encode("")  # UTF-16 starts with a byte-order mark, once
            data = (mark if first else b"") + encoder.encode(bytes(data).decode())
        return data, compress(data, self.codec) if self.codec else data


class TextSink:
    def __init__(self, file: HashedFile, form: TextForm | JsonForm, codec: str | None) -> None:
        self.file, self.prepare = file, _Encoder(form.encoding, codec)
        self.write(self.prepare.encode(form.header, first=True))

    def write(self, prepared: Any) -> None:
        content, stored = prepared
        self.file.write(stored, content)

    def finish(self) -> str:
        self.file.close()
        return self.file.hash


def _part_name(place: int) -> str:
    return f"part-{place:06d}.parquet"


class PartsSink:
    """A directory of Parquet parts."""

    def __init__(self, area: Staging, folder: str, form: TypedForm) -> None:
        self.area, self.folder, self.form = area, folder, form
        self.hashes: dict[str, str] = {}
        self.part: ParquetSink | None = None

    @property
    def prepare(self) -> Prepare:
        return unchanged

    def write(self, prepared: Any) -> None:
        name = _part_name(len(self.hashes))
        self.part = self.part or ParquetSink(self.area.part(self.folder, name), self.form)
        self.part.write(prepared)
        if self.part.written_bytes >= PART_BYTES:
            self.hashes[name], self.part = self.part.finish(), None

    def finish(self) -> str:
        if self.part:
            self.hashes[_part_name(len(self.hashes))] = self.part.finish()
        for stray in [] if storage.is_remote(self.folder) else Path(self.folder).glob(".*.tmp"):
            stray.unlink()  # left by a worker that died
        parts_list = self.area.part(self.folder, storage.PARTS_LIST)
        parts_list.write("".join(f"{name}\n" for name in self.hashes).encode())
        parts_list.close()
        return storage.hash_parts(self.hashes.items())


class WorkerPartsSink(PartsSink):
    """A directory whose parts a cluster's workers write for themselves."""

    @property
    def prepare(self) -> Prepare:
        return partial(_write_part, self.folder, self.form)

    def write(self, prepared: Any) -> None:
        name, content_hash, upload = prepared
        self.hashes[name] = content_hash
        if upload:
            self.area.adopt(upload)


def _write_part(
    folder: str, form: TypedForm, place: int, rows: pa.Table
) -> tuple[str, str, Upload | None]:
    # A task may run twice, even at the same time, so a part gets its name only once it is whole.
    path, temporary = f"{folder}/{_part_name(place)}", f"{folder}/.{os.urandom(6).hex()}.tmp"
    upload = Upload(path).start() if storage.is_remote(folder) else None
    sink = ParquetSink(HashedFile(path, upload or open(temporary, "wb")), form)  # noqa: SIM115
    sink.write(rows)
    content_hash = sink.finish()
    if not upload:
        os.replace(temporary, path)
    return _part_name(place), content_hash, upload
