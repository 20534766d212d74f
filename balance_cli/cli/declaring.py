"""Turns a function of an options class into a command, with its flags in sections of `--help`."""

import inspect
from collections.abc import Callable
from copy import copy
from dataclasses import MISSING, Field, fields
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from balance_cli.cli.session import Session, run_command
from balance_cli.settings import SECTIONS, Flag


def with_flags(command: Callable[[Any, Session], None]) -> Callable[..., None]:
    kind = command.__annotations__["options"]

    def run(**values: Any) -> None:
        run_command(command, kind(**{n: value for n, value in values.items() if value is not None}))

    offered = [_parameter(field) for field in fields(kind) if field.name not in kind.NOT_OFFERED]
    run.__signature__ = inspect.Signature(offered)  # type: ignore[attr-defined]
    run.__name__, run.__doc__, run.__annotations__ = command.__name__, command.__doc__, {}
    return run


def _parameter(field: Field[Any]) -> inspect.Parameter:
    flag: Flag = field.metadata["flag"]
    names = [word for word in flag.usage.split() if word.startswith("-")]
    value = next((word for word in flag.usage.split() if word not in names), None)
    shown: Any = {"help": flag.help, "rich_help_panel": flag.section, "show_default": False}
    declared = typer.Argument(metavar=value)
    if names:
        declared = typer.Option(*names, metavar=value, min=flag.low, max=flag.high, **shown)
    required = field.default is MISSING and field.default_factory is MISSING
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=... if required else [] if field.default is MISSING else field.default,
        annotation=Annotated[field.type, declared],
    )


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """As declared: some versions of typer add braces and dots of their own."""
        arguments = [p.metavar for p in self.params if p.param_type_name == "argument"]
        return [*filter(None, arguments), "[OPTIONS]"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An option that takes one value would silently keep the last of several."""
        collecting = copy(self)
        collecting.params = [copy(parameter) for parameter in self.params]
        options: list[Any] = [p for p in collecting.params if p.param_type_name == "option"]
        single = [option for option in options if not (option.multiple or option.is_flag)]
        for option in single:
            option.multiple = True
        values = collecting.make_parser(ctx).parse_args(list(args))[0]
        for option in single:
            given = values.get(option.name)
            if isinstance(given, list) and len(set(given)) > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[-1]} takes one value, and was given {' and '.join(given)}.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {section: [] for section in SECTIONS}
        for option in (p for p in self.get_params(ctx) if p.param_type_name == "option"):
            section = getattr(option, "rich_help_panel", None) or SECTIONS[-1]
            sections[section].append(option.get_help_record(ctx))
        for section, rows in sections.items():
            if rows:
                with formatter.section(section):
                    formatter.write_dl(rows)
