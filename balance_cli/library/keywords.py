"""Python keywords as settings, checked as the flags of the same names are."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from typing import Annotated, Any

import pydantic

from balance_cli.errors import UsageError
from balance_cli.settings import Reading

# Of the reading options, those that mean something for cells already in memory.
CELL_OPTIONS = ("decimal", "na", "exact_labels")


def as_settings(keywords: Mapping[str, Any], *kinds: Any) -> list[Any]:
    """One object of each kind. None stands for a keyword that is left out."""
    known = {f.name: (kind, f) for kind in kinds for f in fields(kind) if _is_offered(kind, f)}
    values: dict[Any, dict[str, Any]] = {kind: {} for kind in kinds}
    for name, value in keywords.items():
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            remedy = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}."
            raise UsageError(f"{name} is no option of this function.", remedy)
        if value is not None:
            kind, field = known[name]
            values[kind][name] = _checked(field, value)
    return [kind(**own) for kind, own in values.items()]


def _is_offered(kind: Any, field: Field[Any]) -> bool:
    return "flag" in field.metadata and (kind is not Reading or field.name in CELL_OPTIONS)


def _checked(field: Field[Any], value: Any) -> Any:
    flag, typed = field.metadata["flag"], value
    if field.type == list[str]:
        typed = _texts(value)
    elif field.type == str | None:
        typed = ",".join(_texts(value))  # bins=[100, 1000] is --bins 100,1000
    limited = Annotated[field.type, pydantic.Field(ge=flag.low, le=flag.high)]  # type: ignore[name-defined]
    try:
        return pydantic.TypeAdapter(limited).validate_python(typed)
    except pydantic.ValidationError as error:
        raise UsageError(
            f"{field.name}={value!r} is wrong.", f"{error.errors()[0]['msg']}."
        ) from None


def _texts(value: Any) -> list[str]:
    """As they would be typed: count={"fraud": 500} is --count fraud=500."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [str(value)]
