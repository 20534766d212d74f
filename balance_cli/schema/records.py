"""`FILE.balance.json`: a table's schema, and how it was made. docs/records.md has the format."""

import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from pydantic import TypeAdapter

from balance_cli.errors import InputError
from balance_cli.schema.roles import Assignment
from balance_cli.settings import Reading, Splitting, options_given
from balance_cli.tables import storage

FORMAT = 1
SUFFIX = ".balance.json"
Purpose = Literal["train", "valid", "test", "resampled"]


@dataclass(frozen=True, kw_only=True)
class Schema:
    """What the columns mean. It is decided once, and every later file inherits it."""

    target: str
    bins: list[float] = field(default_factory=list)
    bins_asked: str = ""
    roles: dict[str, Assignment] = field(default_factory=dict)
    # How rows were kept apart, which later folds follow.
    group: str | None = None
    time: str | None = None
    date_format: str | None = None
    duplicates: Literal["auto", "together", "apart"] | None = None

    @property
    def splitting(self) -> Splitting:
        return Splitting(**_shared_fields(self, Splitting))

    def split_by(self, splitting: Splitting) -> "Schema":
        return replace(self, **_shared_fields(splitting, Schema))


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

    def with_schema(self, schema: Schema) -> "Record":
        return replace(self, **_shared_fields(schema, Schema))

    def to_bytes(self) -> bytes:
        content = asdict(self) | {"reading": options_given(self.reading)}
        said = {name: value for name, value in content.items() if value or name == "seed"}
        return json.dumps({"format": FORMAT, **said}, indent=2).encode() + b"\n"


def _shared_fields(source: object, kind: Any) -> dict[str, Any]:
    return {f.name: getattr(source, f.name) for f in fields(kind) if hasattr(source, f.name)}


def record_path(path: str) -> str:
    """Beside the data itself, so that a link to a file finds the file's record."""
    path = path.rstrip("/") or path
    indirect = os.path.islink(path) or os.path.basename(path) in (".", "..")
    return (storage.resolved(path) if indirect else path) + SUFFIX


def read_record(path: str) -> Record | None:
    if storage.is_stream(path) or not storage.exists(where := record_path(path)):
        return None
    try:
        content = json.loads(storage.read_bytes(where))
        if content["format"] <= FORMAT:
            return TypeAdapter(Record).validate_python(content)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(
            f"the record {where} is damaged.",
            f"Restore it, or delete it and {path} and run the command that made them again.",
        ) from None
    raise InputError(
        f"{where} is in format {content['format']}, from a newer version of balance.",
        "Upgrade balance, or make the file again with this version.",
    )
