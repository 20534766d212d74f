"""Outputs are written out of sight, and then all put into place together."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import IO, Any

from xxhash import xxh3_128

from balance_cli.errors import InputError, UsageError
from balance_cli.output import buckets
from balance_cli.schema.records import record_path
from balance_cli.tables import storage


class Turn(IntEnum):
    """The order of publishing. A kill between two steps leaves records that disagree."""

    EARLY_RECORD = 0
    DATA = 1
    LATE_RECORD = 2


class HashedFile:
    """A file being written, which knows the hash of its content."""

    def __init__(self, name: str, stream: Any) -> None:
        self.name, self._stream, self._hasher = name, stream, xxh3_128()
        self.closed = False

    def write(self, data: Any, content: Any = None) -> None:
        """`content` is what compressed data holds."""
        self._hasher.update(data if content is None else content)
        with storage.blaming(self.name):
            self._stream.write(data)

    def close(self) -> None:
        self.closed = True
        with storage.blaming(self.name):
            (self._stream.flush if self.name == storage.STDOUT else self._stream.close)()

    @property
    def hash(self) -> str:
        return storage.spelled_hash(self._hasher)


@dataclass
class Staging:
    """Nothing that it hands out has its final name until `publish`."""

    stream_format: str | None = None  # that the user wants of a pipe
    used_stdout: bool = False
    used_stream: bool = False
    _open: list[Any] = field(default_factory=list)
    _renames: list[tuple[Turn, str, str]] = field(default_factory=list)
    _abandoned: list[tuple[Turn, str, str]] = field(default_factory=list)
    _steps: list[tuple[Turn, str, buckets.Upload | None]] = field(default_factory=list)  # in S3
    _bucket_folders: list[str] = field(default_factory=list)
    _old: dict[str, buckets.Upload] | None = None

    def file(self, path: str, turn: Turn = Turn.DATA, is_binary: bool = False) -> HashedFile:
        self.used_stream |= storage.is_stream(path)
        if storage.is_stdout(path):
            if sys.stdout is None:
                raise InputError(f"{storage.STDOUT} is closed.", "Name a file.")
            if is_binary and sys.stdout.isatty():
                raise UsageError(f"{storage.STDOUT} is a terminal.", "Redirect it, or name a file.")
            self.used_stdout = True
            return HashedFile(storage.STDOUT, sys.stdout.buffer)
        if storage.is_remote(path):
            self.adopt(upload := buckets.Upload(path), turn)
            return HashedFile(path, upload.start())
        with storage.blaming(path):
            if storage.is_stream(path):
                return HashedFile(path, open(path, "wb"))
            stream = self._created(temporary := self._stage(path, turn))
            _inherit_access(path, temporary)
            return HashedFile(path, stream)

    def write(self, path: str, content: bytes, turn: Turn = Turn.DATA) -> None:
        file = self.file(path, turn)
        file.write(content)
        file.close()

    def adopt(self, upload: buckets.Upload, turn: Turn = Turn.DATA) -> None:
        self._steps.append((turn, upload.path, upload))

    def folder(self, path: str) -> str:
        """Where its parts are to be written. In a bucket, that is the folder itself."""
        if storage.is_remote(path):
            self._bucket_folders.append(folder := storage.resolved(path))
            return folder
        os.mkdir(temporary := self._stage(path, Turn.DATA))
        _inherit_access(path, temporary)
        return temporary

    def part(self, folder: str, name: str) -> HashedFile:
        path = f"{folder}/{name}"
        if storage.is_remote(path):
            return self.file(path)
        final = next(final for _, temporary, final in self._renames if temporary == folder)
        with storage.blaming(final):
            return HashedFile(final, self._created(path))

    def scratch(self) -> IO[bytes]:
        self._open.append(tempfile.TemporaryFile())  # noqa: SIM115
        return self._open[-1]

    def _created(self, path: str) -> Any:
        self._open.append(open(path, "wb"))  # noqa: SIM115
        return self._open[-1]

    def _stage(self, path: str, turn: Turn) -> str:
        final = storage.resolved(path)
        folder, name = os.path.split(final)
        storage.require_parent(path)
        temporary = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
        self._renames.append((turn, temporary, final))
        return temporary

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If the block fails, the local files that it staged will never be published."""
        earlier = len(self._renames)
        try:
            yield
        except Exception:
            self._abandoned += self._renames[earlier:]
            del self._renames[earlier:]
            raise

    def prepare(self) -> None:
        """The slow part of publishing, which changes nothing yet."""
        if self._old is not None:
            return
        written = {path for _, path, _ in self._steps}
        for folder in self._bucket_folders:
            # A folder is complete only while it has its record.
            if storage.exists(record := record_path(folder)):
                self._steps.append((Turn.EARLY_RECORD, record, None))
            present = (f"{folder}/{name}" for name in storage.files_under(folder))
            self._steps += [(Turn.DATA, path, None) for path in present if path not in written]
        self._old = {}
        buckets.keep_old(list({path for _, path, _ in self._steps}), self._old)

    def publish(self) -> None:
        self.prepare()
        for _, _, final in self._renames:
            if os.path.isfile(final):
                os.rename(final, final)  # fails now, not half way, if Windows has it open elsewhere
        steps = sorted(self._steps, key=lambda step: step[0])
        buckets.publish([(path, upload) for _, path, upload in steps], self._old or {})
        for _, temporary, final in sorted(self._renames):
            (_swap_folder if os.path.isdir(temporary) else os.replace)(temporary, final)
        self._steps, self._renames = [], []

    def discard(self) -> None:
        for stream in self._open:
            with suppress(OSError):
                stream.close()  # Windows removes no open file
        for _, temporary, _ in self._renames + self._abandoned:
            with suppress(OSError):
                (shutil.rmtree if os.path.isdir(temporary) else os.remove)(temporary)
        uploads = [upload for _, _, upload in self._steps if upload] + [*(self._old or {}).values()]
        for upload in uploads:
            upload.abort()
        for folder in self._bucket_folders:
            for upload in buckets.open_uploads(folder):
                upload.abort()


@contextmanager
def staging(stream_format: str | None = None) -> Iterator[Staging]:
    """Publish everything if the block succeeds, and nothing if it does not."""
    area = Staging(stream_format)
    try:
        yield area
        area.publish()
    finally:
        area.discard()


def _inherit_access(old: str, new: str) -> None:
    """Before anything is written, so that a private file is never readable."""
    if os.path.exists(old) and os.path.isdir(old) == os.path.isdir(new):
        with suppress(OSError, AttributeError):  # only a member may, and Windows has no groups
            shutil.chown(new, group=os.stat(old).st_gid)
        shutil.copymode(old, new)


def _swap_folder(temporary: str, final: str) -> None:
    if replaces := os.path.exists(final):
        os.rename(final, temporary + ".old")
    os.rename(temporary, final)
    if replaces:
        shutil.rmtree(temporary + ".old")
