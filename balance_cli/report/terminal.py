"""Blocks on a terminal, or in a pipe with no colour and nothing cut off."""

import os
from collections.abc import Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from balance_cli.report.blocks import Block, Line, TextTable, visible

UNLIMITED_WIDTH = 100_000
STYLES = {
    "heading": "bold",
    "verdict": "bold",
    "aside": "dim",
    "command": "cyan",
    "warning": "yellow",
}


def console_for(stream: TextIO) -> Console:
    on_terminal = stream.isatty()
    return Console(
        file=stream,
        force_terminal=on_terminal,  # CI variables would otherwise force colour into a pipe
        color_system="auto" if on_terminal and not os.environ.get("NO_COLOR") else None,
        width=None if on_terminal else UNLIMITED_WIDTH,
    )


def show(blocks: Sequence[Block], stream: TextIO) -> None:
    console = console_for(stream)
    with console.capture() as captured:
        for before, block in zip([None, *blocks], blocks, strict=False):
            if before and _gap(before, block):
                console.print()
            if isinstance(block, TextTable):
                console.print(_table(block, console.encoding.startswith("utf")))
            else:
                text = Text(visible(block.text), STYLES.get(block.kind, ""))
                console.print(text, soft_wrap=block.kind == "command")
    stream.write("".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines()))
    stream.flush()


def _gap(before: Block, block: Block) -> bool:
    if isinstance(block, Line) and block.kind in ("heading", "aside"):
        return block.kind == "heading"
    return isinstance(before, TextTable) or (before.kind == "aside")


def _table(grid: TextTable, unicode: bool) -> Table:
    def cell(text: str) -> Text:
        return Text(visible(text if unicode else text.replace("█", "#")))

    table = Table(box=None, pad_edge=False, header_style="underline")
    for title, side in zip(grid.header, grid.align.ljust(len(grid.header), "r"), strict=True):
        table.add_column(cell(title), justify="left" if side == "l" else "right", overflow="fold")
    for row in grid.rows:
        table.add_row(*map(cell, row))
    return table
