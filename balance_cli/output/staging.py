"""Outputs are written under temporary names, then all renamed into place together."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from xxhash import xxh3_128

from balance_cli.schema.records import record_path
from balance_cli.tables import storage


class Turn(IntEnum):
    """The order of renames. A kill between two of them leaves records that disagree."""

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
        with self._named_errors():
            self._stream.write(data)

    def close(self) -> None:
        self.closed = True
        with self._named_errors():
            (self._stream.flush if self._stream is sys.stdout.buffer else self._stream.close)()

    @property
    def hash(self) -> str:
        return storage.spelled_hash(self._hasher)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            error.filename = self.name
            raise


@dataclass
class Staging:
    """Nothing that it hands out has its final name until `publish`."""

    _staged: list[tuple[Turn, str, str]] = field(default_factory=list)
    used_stdout: bool = False

    def file(self, path: str, turn: Turn = Turn.DATA) -> HashedFile:
        if storage.is_stdout(path):
            self.used_stdout = True
            return HashedFile("standard output", sys.stdout.buffer)
        where = path if storage.is_stream(path) else self._stage(path, turn)
        try:
            return HashedFile(path, storage.open_write(where))
        except OSError as error:
            error.filename = path
            raise

    def write(self, path: str, content: bytes, turn: Turn = Turn.DATA) -> None:
        file = self.file(path, turn)
        file.write(content)
        file.close()

    def folder(self, path: str) -> str:
        temporary = self._stage(path, Turn.DATA)
        if not storage.is_remote(path):
            os.mkdir(temporary)
        return temporary

    def _stage(self, path: str, turn: Turn) -> str:
        final = storage.resolved(path)
        folder, _, name = final.rpartition("/")
        storage.require_parent(path)
        temporary = f"{folder}/.{name[:40]}.{os.urandom(6).hex()}.tmp"
        self._staged.append((turn, temporary, final))
        return temporary

    def publish(self) -> None:
        for _, temporary, final in sorted(self._staged, key=lambda item: item[0]):
            (_swap_folder if storage.is_folder(temporary) else storage.move)(temporary, final)
        self._staged.clear()

    def discard(self) -> None:
        for _, temporary, _ in self._staged:
            with suppress(OSError):
                storage.remove(temporary)


@contextmanager
def staging() -> Iterator[Staging]:
    """Publish everything if the block succeeds, and nothing if it does not."""
    area = Staging()
    try:
        yield area
        area.publish()
    finally:
        area.discard()


def _swap_folder(temporary: str, final: str) -> None:
    if not storage.is_remote(final):
        if replaces := os.path.exists(final):
            os.rename(final, temporary + ".old")
        os.rename(temporary, final)
        if replaces:
            shutil.rmtree(temporary + ".old")
        return
    # A bucket cannot rename a folder. The list of parts goes in first, so that a half-moved
    # folder is known to be incomplete, and the record that marks it complete follows last.
    storage.remove(record_path(final))
    for name in storage.files_under(final).keys() - {storage.PARTS_LIST}:
        storage.remove(f"{final}/{name}")
    for name in sorted(storage.files_under(temporary), key=lambda name: name != storage.PARTS_LIST):
        storage.move(f"{temporary}/{name}", f"{final}/{name}")
    storage.remove(temporary)
