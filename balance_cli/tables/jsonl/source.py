"""A JSON Lines file as pieces of whole lines.

Any line may bring a new key or another type, so the file is parsed once as it is opened. Narrow
columns, such as labels, are kept from that pass.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Rows, where
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, from_numpy, over_bytes, to_numpy
from balance_cli.tables.cells import MAX_EXACT, matches
from balance_cli.tables.csv.layout import BOM
from balance_cli.tables.csv.source import MAX_RECORD_BYTES, PIECE_BYTES
from balance_cli.tables.csv.tokens import slices
from balance_cli.tables.jsonl.parsing import (
    FIRST_LINES,
    REST,
    BadLineError,
    Opaque,
    Path,
    mappings,
    objects,
    parse,
)
from balance_cli.tables.table import Source, no_rows

NARROW_BYTES = 24  # a row
KEPT_BYTES = 128 << 20


class JsonSource(Source):
    format = "jsonl"

    def __init__(self, name: str, file: pa.NativeFile, reading: Reading) -> None:
        self.name, self.reading, self.file, self.row_names = name, reading, file, set()
        self.opaque: Opaque = {}
        if sometimes_objects := self._scan():
            self.opaque |= dict.fromkeys(sometimes_objects, ())
            self._scan()

    def _scan(self) -> set[Path]:
        """Learn the keys and their types. Return those that hold both objects and other values."""
        self.loose: set[Path] = set()  # keys whose values are of several kinds
        self._pieces: list[JsonPiece] = []
        kinds: dict[Path, set[pa.DataType]] = {}
        room, long = KEPT_BYTES, set()
        for piece, columns, loose in each(_parsed, self._cut(), "Reading lines", "threads"):
            self._pieces.append(piece)
            self.loose |= loose
            for path, cells in columns.items():
                kinds.setdefault(path, set()).add(cells.type)
                long |= {path} if cells.type == pa.int64() and _is_long(cells) else set()
                if cells.nbytes <= min(NARROW_BYTES * piece.rows, room):
                    piece.kept[path], room = cells, room - cells.nbytes
        if not kinds:
            raise no_rows(self.name)
        above = {path[:depth] for path in kinds for depth in range(1, len(path))}
        kinds = {p: own for p, own in kinds.items() if own != {pa.null()} or p not in above}
        self.paths = {".".join(path): path for path in kinds}
        common = {path: _common(own, path in long) for path, own in kinds.items()}
        self.schema = pa.schema([(".".join(path), kind) for path, kind in common.items()])
        self.loose |= {
            p
            for p, own in kinds.items()
            if common[p] == pa.string() and own - {pa.string(), pa.null()}
        }
        return above & set(kinds)

    @property
    def taken_names(self) -> list[str]:
        return [*self.paths, *(path[0] for path in self.paths.values())]

    def reveal(self, names: Sequence[str]) -> None:
        """Another file with the same objects may have had other steady keys."""
        before = dict(self.opaque)
        for path, steady in before.items():
            start = ".".join([*path, ""])
            inner = [n[len(start) :] for n in names if n.startswith(start) and n not in self.paths]
            # A key may have dots of its own.
            keys = {n.rsplit(".", cut)[0] for n in inner for cut in range(n.count(".") + 1)} - {
                REST
            }
            if keys - {*steady} and path[-1] != REST:
                self.opaque |= {path: {*steady, *keys}, (*path, REST): ()}
        if self.opaque != before:
            self._scan()

    def allow_absent(self, name: str) -> bool:
        """A key that no line has is missing in every row, unless it may lie inside some cell."""
        if any(
            name.startswith(f"{own}.") and not self.opaque.get(p, True)
            for own, p in self.paths.items()
        ):
            return False
        self.paths[name] = (name,)
        self.schema = self.schema.append(pa.field(name, pa.string()))
        return True

    @property
    def rows(self) -> int:
        return self._pieces[-1].start + self._pieces[-1].rows

    def pieces(self, columns: Sequence[str], rows: int | None = None) -> Iterator["JsonPiece"]:
        return iter(self._pieces)

    def position(self, row: int) -> str:
        piece = next(piece for piece in self._pieces if row < piece.start + piece.rows)
        return piece.line_of(row - piece.start)

    def first_half_character(self) -> str | None:
        """Where an escape such as `\\ud83d`, from a cut emoji, stands without its pair."""
        for piece in self._pieces if self.loose else ():  # such a cell makes its key loose
            lines = piece.lines(None)
            for row in where(matches(lines, r".*\\u[dD][89a-fA-F].*")):
                try:
                    json.dumps(json.loads(lines[row].as_py()), ensure_ascii=False).encode()
                except UnicodeEncodeError:
                    return piece.line_of(row)
        return None

    def bytes_at(self, offset: int, size: int) -> bytes:
        """Part of the file, which always seems to end in a line end."""
        block = bytes(self.file.read_at(size, offset))
        return block + b"\n" if len(block) < size and not block.endswith(b"\n") else block

    def _cut(self) -> Iterator["JsonPiece"]:
        offset = len(BOM) if self.file.read_at(3, 0) == BOM else 0
        start, line, size = 0, 1, PIECE_BYTES
        while offset < self.file.size():
            block = self.bytes_at(offset, size)
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")).astype(np.int32) + 1
            if not len(ends) and size >= MAX_RECORD_BYTES:
                cause = f"line {line} of {self.name} is longer than the limit of {size >> 20} MiB."
                raise InputError(cause, "JSON Lines has one object on each line.")
            size = PIECE_BYTES if len(ends) else 4 * size
            if len(ends):
                piece = JsonPiece(self, offset, start, line, *_filled(block, ends), block)
                offset, start, line = offset + int(ends[-1]), start + piece.rows, line + len(ends)
                if piece.rows and not piece.start:
                    first_rows = piece.objects(np.arange(min(piece.rows, FIRST_LINES)))
                    self.opaque = mappings(first_rows) | self.opaque
                yield from [piece] if piece.rows else []


def _filled(block: bytes, ends: Rows) -> tuple[Rows, Rows | None]:
    """Where the lines start and end, and which of them are not blank, unless all are."""
    cuts = np.append(np.int32(0), ends)
    doubtful = np.flatnonzero(np.frombuffer(block, np.uint8)[cuts[:-1]] != ord("{")).tolist()
    blank = [at for at in doubtful if block[cuts[at] : cuts[at + 1]].isspace()]
    return cuts, np.delete(np.arange(len(ends)), blank) if blank else None


def _parsed(piece: "JsonPiece") -> tuple["JsonPiece", dict[Path, pa.Array], set[Path]]:
    try:
        return replace(piece, block=None), *parse(piece.lines(None), piece.source.opaque)
    except BadLineError as error:
        raise piece.blamed(error) from None


def _is_long(cells: pa.Array) -> bool:
    return bool((abs(to_numpy(cells, np.float64)) >= MAX_EXACT).any())


def _common(kinds: set[pa.DataType], is_long: bool) -> pa.DataType:
    """The type that holds all of these exactly; text if there is none."""
    try:
        schemas = [pa.schema([("", kind)]) for kind in sorted(kinds, key=str)]
        kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()
    is_empty = kind == pa.null() or "struct<>" in str(kind)  # Parquet cannot hold `{}`
    return pa.string() if is_empty or (is_long and kind == pa.float64()) else kind


@dataclass(frozen=True)
class JsonPiece:
    source: JsonSource
    offset: int
    start: int
    first_line: int
    cuts: Rows
    filled: Rows | None
    block: bytes | None
    kept: dict[Path, pa.Array] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.cuts) - 1 if self.filled is None else len(self.filled)

    def loaded(self) -> "JsonPiece":
        return replace(
            self, block=self.block or self.source.bytes_at(self.offset, int(self.cuts[-1]))
        )

    def lines(self, rows: Rows | None) -> pa.Array:
        """Exactly as written, each with its line end."""
        block = self.loaded().block or b""
        if len(block) < self.cuts[-1]:
            raise InputError(f"{self.source.name} changed while it was being read.")
        if self.filled is not None:
            rows = self.filled if rows is None else self.filled[rows]
        if rows is None:
            return over_bytes(block, self.cuts)
        return slices(np.frombuffer(block, np.uint8), self.cuts[rows], self.cuts[rows + 1])

    def objects(self, rows: Rows | None) -> list[dict[Path, object]]:
        try:
            return objects(self.lines(rows), self.source.opaque)
        except BadLineError as error:
            raise self.blamed(error) from None

    def read(self, columns: Sequence[str], rows: Rows | None) -> pa.Table:
        source, count = self.source, self.rows if rows is None else len(rows)
        paths, schema = [source.paths[name] for name in columns], source.schema
        if all(path in self.kept for path in paths):
            found = {
                p: self.kept[p] if rows is None else self.kept[p].take(from_numpy(rows))
                for p in paths
            }
        else:
            found = parse(self.lines(rows), source.opaque)[0]
        cells = [
            _as(found.get(path, pa.nulls(count)), schema.field(name).type)
            for name, path in zip(columns, paths, strict=True)
        ]
        return pa.Table.from_arrays(cells, list(columns))

    def line_of(self, row: int) -> str:
        return f"line {self.first_line + int(row if self.filled is None else self.filled[row])}"

    def blamed(self, error: BadLineError) -> InputError:
        row, fault = error.args
        remedy = (
            "Mend it or remove it: each line must be one whole object. `jq -c .` makes them so."
        )
        if "UTF-8" in fault or b"\0" in self.source.bytes_at(0, 4):
            remedy = "Name the file's encoding, such as --encoding utf-16 or cp1252."
        return InputError(f"{self.line_of(row)} of {self.source.name} {fault}.", remedy)


def _as(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if cells.type == kind:
        return cells
    return as_text(cells) if kind == pa.string() else cells.cast(kind)
