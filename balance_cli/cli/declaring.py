"""Lets a command take whole settings objects, and sorts its options into sections of `--help`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand

from balance_cli.settings import SECTIONS, Flag

File = Annotated[str, typer.Argument(metavar="FILE")]


def expand_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter into its options. `Annotated[KIND, names]` offers only some."""
    parameters = inspect.signature(command).parameters.values()
    arguments = [p for p in parameters if not is_dataclass(_kind(p.annotation))]
    options = [_option(field) for p in parameters for field in _flags(p.annotation)]

    def run(**values: Any) -> None:
        command(*(_build(p.name, p.annotation, values) for p in parameters))

    run.__signature__ = inspect.Signature(arguments + options)  # type: ignore[attr-defined]
    run.__name__, run.__doc__, run.__annotations__ = command.__name__, command.__doc__, {}
    return run


def _kind(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def _flags(annotation: Any) -> Iterator[Field[Any]]:
    kind = _kind(annotation)
    for field in fields(kind) if is_dataclass(kind) else ():
        if "flag" not in field.metadata:
            yield from _flags(field.type)
        elif kind is annotation or field.name in get_args(annotation)[1]:
            yield field


def _option(field: Field[Any]) -> inspect.Parameter:
    flag: Flag = field.metadata["flag"]
    words = flag.usage.split()
    option = typer.Option(
        *(word for word in words if word.startswith("-")),
        metavar=next((word for word in words if not word.startswith("-")), None),
        help=flag.help,
        rich_help_panel=flag.section,
        show_default=False,
        min=flag.low,
        max=flag.high,
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=[] if field.default is MISSING else field.default,
        annotation=Annotated[field.type, option],
    )


def _build(name: str, annotation: Any, values: dict[str, Any]) -> Any:
    kind = _kind(annotation)
    if not is_dataclass(kind) or not isinstance(kind, type):
        return (values[name] or []) if get_origin(kind) is list else values[name]
    own = [f for f in fields(kind) if f.name in values or is_dataclass(_kind(f.type))]
    return kind(**{field.name: _build(field.name, field.type, values) for field in own})


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """As declared: some versions of typer add braces and dots of their own."""
        arguments = [p.metavar for p in self.params if p.param_type_name == "argument"]
        return [*filter(None, arguments), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [p for p in self.get_params(ctx) if p.param_type_name == "option"]
        for section in SECTIONS:
            own = [
                p for p in options if (getattr(p, "rich_help_panel", "") or SECTIONS[-1]) == section
            ]
            if rows := [row for option in own if (row := option.get_help_record(ctx))]:
                with formatter.section(section):
                    formatter.write_dl(rows)
