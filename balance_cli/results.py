"""What every operation returns, and the one place where results become dictionaries."""

import math
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

# For a field's metadata.
NOT_IN_JSON = {"json": "left out"}
MERGED_IN_JSON = {"json": "merged"}  # its keys join those of its owner

LeakKind = Literal["twins", "entity", "time", "giveaway"]


@dataclass(frozen=True)
class Leak:
    kind: LeakKind
    column: str | None
    done: Literal["kept together", "left out", "reported"]
    message: str
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    command: str
    leaks: list[Leak] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was decided on the user's behalf
    warnings: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)  # gates

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(_plain(self))


def _plain(value: Any) -> Any:
    """An undefined figure becomes None, and a field that is optional and unset is left out."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if not is_dataclass(value):
        return value
    keys: dict[str, Any] = {}
    for member in fields(value):
        item = getattr(value, member.name)
        if member.metadata == NOT_IN_JSON or (item is None and member.default is None):
            continue
        keys |= _plain(item if member.metadata == MERGED_IN_JSON else {member.name: item})
    return keys
