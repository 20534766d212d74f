"""`FILE.balance.json`: a table's schema, and how it was made. docs/records.md has the format."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from balance_cli.checking import as_type
from balance_cli.errors import InputError
from balance_cli.schema import naming
from balance_cli.schema.assigning import Assignment
from balance_cli.settings import Reading, Separating, options_given
from balance_cli.tables import storage

FORMAT = 2
SUFFIX = ".balance.json"
Purpose = Literal["train", "valid", "test", "resampled"]


@dataclass(frozen=True, kw_only=True)
class Schema(Separating):
    """What the columns mean, and how rows are kept apart. Every later table inherits it."""

    target: str
    targets: list[str] = field(default_factory=list)  # its columns, if it has many labels a row
    label_sep: str = ""
    bins: list[float] = field(default_factory=list)
    bins_asked: str = ""
    roles: dict[str, Assignment] = field(default_factory=dict)

    @property
    def codes(self) -> list[str]:
        """The columns whose spelling counts, however like numbers they look."""
        named = [
            name
            for name, (role, why) in self.roles.items()
            if role == "id" or why == "--categorical" or name == self.group or _is_code(name, why)
        ]
        return named + ([self.time] if self.time and "%" in (self.date_format or "") else [])


def _is_code(name: str, why: str) -> bool:
    return why != "--numeric" and (naming.ends_in_id(name) or naming.is_code(name))


@dataclass(frozen=True)
class Split:
    """One cut in a file's ancestry."""

    id: str  # the same for the parts of one split, and for no others
    part: str
    data: str  # recognises the table that was cut, in any format
    source: str  # its content hash
    rows: int


@dataclass(frozen=True, kw_only=True)
class Record(Schema):
    role: Purpose
    hash: str
    before: dict[str, int]
    after: dict[str, int]
    seed: int
    steps: list[dict[str, Any]]  # each command that led here, with its options
    splits: list[Split] = field(default_factory=list)
    original: dict[str, int] = field(default_factory=dict)  # counts before any resampling
    origin: str = ""  # hash of the file that resampling started from
    reading: Reading = field(default_factory=Reading)

    @property
    def held_out(self) -> bool:
        return self.role in ("valid", "test")

    def to_bytes(self) -> bytes:
        content = asdict(self) | {"reading": options_given(self.reading)}
        said = {name: value for name, value in content.items() if value or name == "seed"}
        return json.dumps({"format": FORMAT, **said}, indent=2).encode() + b"\n"


def record_path(path: str) -> str:
    """Beside the data itself, so that a link to a file finds the file's record."""
    path = path.rstrip(storage.SLASHES) or path
    indirect = os.path.islink(path) or os.path.basename(path) in (".", "..")
    return (storage.resolved(path) if indirect else path) + SUFFIX


def records_beside(
    path: str, mentions: Callable[[], Iterable[str]]
) -> Iterator[tuple[str, Record]]:
    """The records in its folder that mention any of these, each with the path that it is for."""
    if storage.is_stream(path) or storage.is_remote(path):
        return
    for where in sorted(Path(storage.resolved(path)).parent.glob(f"*{SUFFIX}")):
        with suppress(OSError, ValueError):  # another file's trouble, or on another drive
            text, owner = where.read_text(errors="replace"), os.path.relpath(where)[: -len(SUFFIX)]
            if any(mention in text for mention in mentions()) and (record := read_record(owner)):
                yield owner, record


def read_record(path: str) -> Record | None:
    where = record_path(path)
    if storage.is_stream(path) or storage.is_bucket(path) or not storage.exists(where):
        return None
    try:
        content = json.loads(storage.read_bytes(where))
        if content["format"] <= FORMAT and content.keys() <= {
            "format",
            *(f.name for f in fields(Record)),
        }:
            return as_type(Record, content)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(
            f"the record {where} is damaged.",
            f"Restore it, or delete it and {path} and run the command that made them again.",
        ) from None
    raise InputError(
        f"{where} is from a newer version of balance.",
        "Upgrade balance, or make the file again with this version.",
    )
