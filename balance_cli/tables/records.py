"""`FILE.balance.json`: how a file was made. docs/records.md describes the format."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from balance_cli.errors import InputError
from balance_cli.settings import Reading
from balance_cli.tables import storage

FORMAT = 1
SUFFIX = ".balance.json"
Role = Literal["train", "valid", "test", "resampled"]


@dataclass(frozen=True)
class Split:
    """One cut in a file's ancestry."""

    id: str  # the same for the parts of one split, and for no others
    part: str
    data: str  # recognises the table that was cut, in any format
    source: str  # its content hash
    rows: int


@dataclass(frozen=True)
class Record:
    role: Role
    hash: str
    target: str
    before: dict[str, int]
    after: dict[str, int]
    seed: int
    steps: list[dict[str, Any]]
    splits: list[Split] = field(default_factory=list)
    original: dict[str, int] = field(default_factory=dict)  # counts before any resampling
    origin: str = ""  # hash of the file that resampling started from
    group: str = ""
    time: str = ""
    date_format: str = ""
    duplicates: str = ""
    bins: list[float] = field(default_factory=list)
    bins_asked: str = ""
    roles: dict[str, list[str]] = field(default_factory=dict)  # column: [role, why]
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def held_out(self) -> bool:
        return self.role in ("valid", "test")

    def to_bytes(self) -> bytes:
        content = {name: value for name, value in asdict(self).items() if value or name == "seed"}
        return json.dumps({"format": FORMAT, **content}, indent=2).encode() + b"\n"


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
        if (version := content.pop("format")) > FORMAT:
            raise InputError(
                f"{where} is in format {version}, from a newer version of balance.",
                "Upgrade balance, or make the file again with this version.",
            )
        content["splits"] = [Split(**split) for split in content.get("splits", [])]
        record = Record(**content)
        _validate(record)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(
            f"the record {where} is damaged.",
            f"Restore it, or delete it and {path} and run the command that made them again.",
        ) from None
    return record


def _validate(record: Record) -> None:
    valid = (
        record.role in get_args(Role)
        and all(map(_well_typed, (record, Reading(**record.reading), *record.splits)))
        and all(isinstance(n, int) for c in (record.after, record.original) for n in c.values())
        and all(isinstance(edge, int | float) for edge in record.bins)
        and all(isinstance(step["command"], str) for step in record.steps)
        and all(len(verdict) == 2 for verdict in record.roles.values())
    )
    if not valid:
        raise ValueError(record)


def _well_typed(instance: Any) -> bool:
    """Checks each field's outer type: a list is a list, whatever it holds."""
    for member in fields(instance):
        outer: Any = get_origin(member.type)
        kind: Any = str if outer is Literal else outer if outer in (list, dict) else member.type
        if not isinstance(getattr(instance, member.name), kind):
            return False
    return True
