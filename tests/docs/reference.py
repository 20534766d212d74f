"""Prints docs/commands.md from `--help`. `make docs` runs it."""

import os
from unittest import mock

from balance_cli.cli.main import COMMANDS
from tests.support import balance

SHARED = ("Column roles:", "Reading:")


def sections(command):
    with mock.patch.dict(os.environ, COLUMNS="100"):
        return balance(f"{command} --help").out.strip().split("\n\n")


def reference():
    def block(title, parts):
        return f"## {title}\n\n```text\n" + "\n\n".join(parts) + "\n```\n"

    helps = {command: sections(command) for command in COMMANDS}
    shared = [part for part in helps["split"] if part.startswith(SHARED)]
    blocks = [block(name, [p for p in parts if p not in shared]) for name, parts in helps.items()]
    title = "# Commands\n\nThis page is `balance COMMAND --help`; `make docs` rewrites it.\n"
    return "\n".join([title, *blocks, block("Every command", shared)])


if __name__ == "__main__":
    print(reference(), end="")
