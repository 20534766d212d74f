"""Turns a function of an options class into a command, with its flags in sections of `--help`."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import MISSING, Field, fields
from textwrap import fill
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand

from balance_cli.cli.exits import exit_codes
from balance_cli.cli.session import Session, run_command
from balance_cli.errors import UsageError
from balance_cli.runtime.remarks import quoted
from balance_cli.settings import MAIN, RUNNING, SECTIONS, Flag, checked, flag_of


def with_flags(command: Callable[[Any, Session], None]) -> Callable[..., None]:
    kind = command.__annotations__["options"]
    offered = {field.name: field for field in fields(kind) if field.name not in kind.NOT_OFFERED}

    def run(**typed: Any) -> None:
        with exit_codes():
            given = {n: _value(offered[n], text) for n, text in typed.items() if n in offered}
        run_command(command, kind(**{n: value for n, value in given.items() if value is not None}))

    declared = [*map(_parameter, offered.values()), _HELP_ALL]
    run.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    run.__name__, run.__doc__, run.__annotations__ = command.__name__, command.__doc__, {}
    run.folded = kind.FOLDED  # type: ignore[attr-defined]
    return run


def _value(field: Field[Any], text: Any) -> Any:
    value = text
    if isinstance(text, str) and {int, float} & {field.type, *get_args(field.type)}:
        with suppress(ValueError):
            value = float(text)
            value = int(text)  # if it is one, with all its digits
    try:
        return None if text is None else checked(field, value)
    except TypeError as error:
        raise UsageError(f"{flag_of(field.name)} cannot be {quoted(text)}.", str(error)) from None


def _parameter(field: Field[Any]) -> inspect.Parameter:
    flag: Flag = field.metadata["flag"]
    names = [word for word in flag.usage.split() if word.startswith("-")]
    value = next((word for word in flag.usage.split() if word not in names), None)
    shown: Any = {"help": flag.help, "rich_help_panel": flag.section, "show_default": False}
    declared = (
        typer.Option(*names, metavar=value, **shown) if names else typer.Argument(metavar=value)
    )
    required = field.default is MISSING and field.default_factory is MISSING
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=... if required else None,
        annotation=Annotated[field.type, declared],
    )


_HELP_ALL = inspect.Parameter(
    "help_all",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--help-all", help="Explain every option.")],
)


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """As declared: some versions of typer add braces and dots of their own."""
        arguments = [p.metavar for p in self.params if p.param_type_name == "argument"]
        return [*filter(None, arguments), "[OPTIONS]"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Values stay as they were typed: `settings` checks them, as it does the library's."""
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        # An option that takes one value would silently keep the last of several.
        collecting = copy(self)
        collecting.params = [copy(parameter) for parameter in self.params]
        options: list[Any] = [p for p in collecting.params if p.param_type_name == "option"]
        single = [option for option in options if not (option.multiple or option.is_flag)]
        for option in single:
            option.multiple = True
        found, extra, _ = collecting.make_parser(ctx).parse_args(list(args))
        typed = {n: list(v) if isinstance(v, tuple) else v for n, v in found.items()}
        ctx.params = {
            n: v for n, v in typed.items() if isinstance(v, str | bool | list) and v != []
        }
        helping: Any = self.get_help_option(ctx)
        if ctx.params.keys() & {helping.name, "help_all"}:
            typer.echo(ctx.get_help())
            ctx.exit()
        for option in (option for option in single if option.name in ctx.params):
            if len(set(given := ctx.params[option.name])) > 1:
                ctx.fail(f"{option.opts[-1]} takes one value, and was given {' and '.join(given)}.")
            ctx.params[option.name] = given[0]
        if extra or any(p.required and p.name not in ctx.params for p in self.params):
            return super().parse_args(ctx, args)  # which says so
        ctx.params = {p.name: ctx.params.get(p.name) for p in self.params if p.name}
        return []

    def help_rows(self, ctx: Any) -> dict[str, list[Any]]:
        sections: dict[str, list[Any]] = {section: [] for section in SECTIONS}
        for option in (p for p in self.get_params(ctx) if p.param_type_name == "option"):
            section = getattr(option, "rich_help_panel", None) or RUNNING
            sections[section].append(option.get_help_record(ctx))
        sections[MAIN].sort(key=lambda row: row[0].startswith("--"))  # -t and -o first
        return {section: rows for section, rows in sections.items() if rows}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Options that other commands share go by name only, unless `--help-all` is given."""
        folded = () if "help_all" in ctx.params else self.callback.folded  # type: ignore[union-attr]
        sections = self.help_rows(ctx)
        for section in (section for section in sections if section not in folded):
            with formatter.section(section):
                formatter.write_dl(sections[section])
        formatter.write("\nAlso, as --help-all explains:\n" if folded else "")
        for section in (section for section in sections if section in folded):
            flags = " ".join(re.findall(r"--\S+", usage)[0] for usage, _ in sections[section])
            indents: Any = {"initial_indent": f"  {section:14}", "subsequent_indent": " " * 16}
            formatter.write(fill(flags, formatter.width, break_on_hyphens=False, **indents) + "\n")
