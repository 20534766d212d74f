"""Prints docs/commands.md from `--help`. `make docs` runs it."""

import os
import re
from unittest import mock

from balance_cli.cli.main import COMMANDS
from tests.support import balance

INTRO = """# Commands

This page is `balance COMMAND --help`, and then the options that it only names.
`--help-all` explains those too, and `make docs` rewrites the page.
"""


def sections(line):
    with mock.patch.dict(os.environ, COLUMNS="100"):
        return balance(line).out.strip().split("\n\n")


def escaped(text):
    return text.replace("\\", "\\\\").replace("|", "\\|")


def reference():
    pages, shared = [INTRO], {}
    for command in COMMANDS:
        brief = sections(f"{command} --help")
        pages.append(f"## {command}\n\n```text\n" + "\n\n".join(brief) + "\n```\n")
        for section in (s for s in sections(f"{command} --help-all") if s not in brief):
            title, *rows = re.split(r"\n  (?=-)", section)
            for usage, text in (re.split(r"\s{2,}", row, maxsplit=1) for row in rows):
                shared.setdefault(title.rstrip(":"), {})[usage] = " ".join(text.split())
    for title, rows in shared.items():
        lines = [f"| `{usage}` | {escaped(text)} |" for usage, text in rows.items()]
        pages.append("\n".join([f"## {title}\n", "| option | |", "|---|---|", *lines, ""]))
    return "\n".join(pages)


if __name__ == "__main__":
    print(reference(), end="")
