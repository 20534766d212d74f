"""Lets a command take whole settings objects, and groups its options in `--help`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from typing import Annotated, Any, get_origin

from typer.core import TyperCommand

from balance_cli.cli.options import GROUPS, OPTIONS


def expand_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter into one option per field, as declared in `OPTIONS`."""
    parameters = list(inspect.signature(command).parameters.values())

    def run(**values: Any) -> None:
        command(**{p.name: _build(p.name, p.annotation, values) for p in parameters})

    flat = [leaf for p in parameters for leaf in _leaves(p.name, p.annotation, p.default)]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__name__, run.__doc__, run.__annotations__ = command.__name__, command.__doc__, {}
    return run


def _leaves(name: str, kind: Any, default: Any) -> Iterator[inspect.Parameter]:
    if is_dataclass(kind):
        for field in fields(kind):
            yield from _leaves(
                field.name, field.type, [] if field.default is MISSING else field.default
            )
        return
    declared = kind if get_origin(kind) is Annotated else Annotated[kind, OPTIONS[name]]
    yield inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=declared
    )


def _build(name: str, kind: Any, values: dict[str, Any]) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{f.name: _build(f.name, f.type, values) for f in fields(kind)})
    return (values[name] or []) if get_origin(kind) is list else values[name]


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """As declared: some versions of typer add braces and dots of their own."""
        arguments = [p.metavar for p in self.params if p.param_type_name == "argument"]
        return [*filter(None, arguments), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [p for p in self.get_params(ctx) if p.param_type_name == "option"]
        for group in GROUPS:
            own = [
                p for p in options if (getattr(p, "rich_help_panel", None) or GROUPS[-1]) == group
            ]
            if rows := [row for option in own if (row := option.get_help_record(ctx))]:
                with formatter.section(group):
                    formatter.write_dl(rows)
