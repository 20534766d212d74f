"""Python keywords as settings, checked as the flags of the same names are."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from datetime import timedelta
from typing import Any

from balance_cli.errors import UsageError
from balance_cli.settings import Settings, checked


def as_settings(kind: type[Settings], keywords: Mapping[str, Any]) -> Settings:
    """None stands for a keyword that is left out."""
    known = {field.name: field for field in fields(kind) if "flag" in field.metadata}
    if unknown := [name for name in keywords if name not in known]:
        near = difflib.get_close_matches(unknown[0], known, 1)
        remedy = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}."
        raise UsageError(f"{unknown[0]} is no option of this function.", remedy)
    return kind(**{n: _checked(known[n], v) for n, v in keywords.items() if v is not None})


def _checked(field: Field[Any], value: Any) -> Any:
    typed = value
    if field.name == "param" and isinstance(value, Mapping):
        typed = _texts({name: repr(v) if isinstance(v, str) else v for name, v in value.items()})
    elif field.name == "target" and type(value).__name__ in ("Series", "ndarray", "ChunkedArray"):
        raise UsageError(f"target takes a column's name, not a {type(value).__name__}.")
    elif field.type == list[str]:
        typed = _texts(value)
    elif isinstance(value, timedelta):
        typed = f"{value.total_seconds():f}s"
    elif field.name == "costs":
        typed = ":".join(_texts(value))
    elif field.name == "bins":
        typed = ",".join(_texts(value))
    elif field.type == str | None:
        if hasattr(value, "__len__") and not isinstance(value, str | tuple):
            raise UsageError(f"{field.name} takes one name or value, not a {type(value).__name__}.")
        typed = str(value)
    try:
        return checked(field, typed)
    except TypeError as error:
        raise UsageError(f"{field.name}={value!r} is wrong.", str(error)) from None


def _texts(value: Any) -> list[str]:
    """As they would be typed: count={"fraud": 500} is --count fraud=500."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [str(value)]
