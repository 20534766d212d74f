"""Which of the user's `--score` columns belong to one model, and to which class."""

import re
from collections import defaultdict
from collections.abc import Sequence

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import listed, quoted
from balance_cli.schema.labels import Labels
from balance_cli.tables.names import find_column, find_columns, folded
from balance_cli.tables.table import Table

Models = dict[str, dict[str, str]]  # by name: the column for each class, as the class is spelled


def named_outright(table: Table, labels: Labels, typed: Sequence[str]) -> Models | None:
    """As CLASS=COL."""
    known = set(map(folded, table.columns))
    texts = [
        one for text in typed for one in ([text] if folded(text) in known else text.split(","))
    ]
    if not all("=" in text and folded(text) not in known for text in texts):
        return None
    pairs = (text.rpartition("=") for text in texts)
    columns = {label.strip(): find_column(table, name, "--score") for label, _, name in pairs}
    return _complete({"score": columns}, labels)


def named_by_class(table: Table, labels: Labels, typed: Sequence[str]) -> Models:
    """Columns such as p_cat and p_dog: those alike but for a class's name are one model's."""
    columns = find_columns(table, typed, "--score")
    models = defaultdict[tuple[str, str], dict[str, str]](dict)
    unmatched = []
    for column in columns:
        if found := _around_class(column, labels.names):
            models[found[0], found[2]][found[1]] = column
        else:
            unmatched.append(column)
    for column in unmatched:  # for a class that these rows lack
        ends = [(a, b) for a, b in models if column.startswith(a) and column.endswith(b)]
        if not ends:
            raise _unclear(f"{quoted(column)} is named after no class", labels)
        before, after = max(ends, key=lambda pair: len("".join(pair)))
        models[before, after][column[len(before) : len(column) - len(after)]] = column
    return _complete(
        {"".join(ends).strip(" _:.-") or "score": m for ends, m in models.items()}, labels
    )


def _around_class(column: str, classes: list[str]) -> tuple[str, str, str] | None:
    """What comes before the longest class name in it, that name, and what comes after."""
    for name in sorted(classes, key=len, reverse=True):
        like = r"\d" if name[:1].isdigit() else "[^\\W\\d_]"
        if match := re.fullmatch(rf"(.*)(?<!{like}){re.escape(name)}(?!{like})(.*)", column, re.I):
            return match[1], name, match[2]
    return None


def _complete(models: Models, labels: Labels) -> Models:
    for columns in models.values():
        scored = labels.index_of(list(columns))
        if lacking := [name for label, name in enumerate(labels.names) if label not in scored]:
            raise _unclear(
                f"beside {listed(columns.values())}, no column scores {listed(lacking)}", labels
            )
    return models


def _unclear(cause: str, labels: Labels) -> InputError:
    return InputError(
        f"{quoted(labels.column)} has {len(labels.names)} classes, so --score needs a column for "
        f"each; {cause}.",
        f"Name each with its class, as in --score {labels.names[0]}=COL, or use --pred.",
    )
