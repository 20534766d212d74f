"""What a command found. Every report is drawn from `document`, which `--json` prints whole."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from balance_cli.evaluation.curves import Curves

Document = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    document: Document
    missed_gates: list[str] = field(default_factory=list)
    curves: dict[str, "Curves"] = field(default_factory=dict)  # for pictures only
