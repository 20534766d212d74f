"""Printed commands. A "Next:" line is given only when it will run."""

import os
import re
import shlex
from typing import Any

from balance_cli.errors import BalanceError
from balance_cli.operations import guard
from balance_cli.schema.assigning import FEATURE_ROLES
from balance_cli.schema.records import Record, records_beside
from balance_cli.settings import Common, Reading, flag_of, options_given, part_of
from balance_cli.tables import storage

ROWS_FOR_FOLDS = 10  # of each class


def command(name: str, paths: list[str], options: dict[str, Any]) -> str:
    words = ["balance", name, *(f"./{p}" if p.startswith("-") and p != "-" else p for p in paths)]
    for option, value in options.items():
        if isinstance(value, bool):
            words.append(flag_of(option if value else f"no_{option}"))
        elif value is not None:
            for one in value if isinstance(value, list) else [value]:
                words += [flag_of(option), str(one)]
    return " ".join(map(_for_windows if os.name == "nt" else shlex.quote, words))


def _for_windows(word: str) -> str:
    """cmd and PowerShell both take double quotes, and a backslash is no escape there."""
    is_plain = re.fullmatch(r"[\w.:/\\+-][\w.:/\\+=@-]*", word)
    return word if is_plain else '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", word) + '"'


def input_options(asked: Common) -> dict[str, Any]:
    """Those that say how to understand the input, as the user gave them."""
    given = options_given(part_of(asked, Common)) | options_given(part_of(asked, Reading))
    return {
        name: value for name, value in given.items() if name not in ("jobs", "scheduler", "strict")
    }


def to_split(path: str, classes: dict[str, int], asked: Common) -> str | None:
    if storage.is_stream(path) or sum(rows > 1 for rows in classes.values()) < 2:
        return None
    try:
        guard.allow_outputs(
            [path], [(part, storage.tagged(path, part)) for part in ("train", "test")]
        )
    except BalanceError:
        return None
    return command("split", [path], input_options(asked))


def to_evaluate(
    trains: list[str], test: str | None, train: Record, compare: bool, valid: str | None = None
) -> str | None:
    test = test or _test_file(trains[0], train)
    roles = {role for role, _ in train.roles.values()}
    if not test or any(map(storage.is_stream, [*trains, test, valid or test])):
        return None
    if train.targets or "unclear" in roles or not roles & {*FEATURE_ROLES, "text"}:
        return None
    rows = [count for count in train.after.values() if count]
    # Groups or periods may be too few for folds.
    compare &= min(rows) >= ROWS_FOR_FOLDS and not (train.group or train.time)
    options = {"test": test, "valid": None if train.bins else valid, "compare": compare or None}
    return command("evaluate", trains, options) if len(rows) > 1 else None


def _test_file(path: str, train: Record) -> str | None:
    """The other side of the split that made it, if that lies in the same folder."""
    if not train.splits:
        return None
    split = train.splits[-1].id
    partners = [
        owner
        for owner, record in records_beside(path, lambda: [split])
        if record.role == "test"
        and [s.id for s in record.splits[-1:]] == [split]
        and os.path.exists(owner)
    ]
    ending = storage.suffixes(path)[1:]
    return min(partners, key=lambda owner: storage.suffixes(owner)[1:] != ending, default=None)
