"""Plain values, from JSON or from a caller, checked against type annotations."""

import math
from dataclasses import is_dataclass
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


def as_type(kind: Any, value: Any) -> Any:
    """The value as that type; a TypeError says what it should have been."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (other,) = (one for one in inner if one is not NoneType)
        return None if value is None else as_type(other, value)
    if origin is Literal:
        _require(value in inner, f"one of {', '.join(inner)}")
        return value
    if origin is list:
        _require(isinstance(value, list), "a list")
        return [as_type(inner[0], item) for item in value]
    if origin is dict:
        _require(isinstance(value, dict), "a dictionary")
        return {key: as_type(inner[1], item) for key, item in value.items()}
    if is_dataclass(kind) or hasattr(kind, "_fields"):
        return _as_record(kind, value)
    return value if kind is Any else _as_plain(kind, value)


def _as_record(kind: Any, value: Any) -> Any:
    hints = get_type_hints(kind)
    if hasattr(kind, "_fields"):
        value = dict(zip(hints, as_type(list[Any], value), strict=True))
    _require(isinstance(value, dict), "a dictionary")
    return kind(**{name: as_type(hints[name], value[name]) for name in hints if name in value})


def _as_plain(kind: type, value: Any) -> Any:
    if kind is bool:
        _require(isinstance(value, Integral) or type(value).__name__ == "bool", "true or false")
        _require(value in (0, 1), "true or false")
    elif kind is int:
        _require(isinstance(value, Real) and value % 1 == 0, "a whole number")
    else:
        _require(
            isinstance(value, Real if kind is float else kind),
            "a number" if kind is float else "text",
        )
    _require(kind is not float or not 1e308 < abs(value) < math.inf, "smaller")
    return kind(value)


def _require(holds: bool, expected: str) -> None:
    if not holds:
        raise TypeError(f"It must be {expected}.")
