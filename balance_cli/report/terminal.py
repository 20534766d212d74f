"""Blocks on a terminal, or in a pipe with no colour and nothing cut off."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from balance_cli.report.blocks import Block, Line, TextTable, visible

STYLES = {
    "heading": "bold",
    "verdict": "bold",
    "aside": "dim",
    "command": "cyan",
    "warning": "yellow",
}


def console_for(terminal: TextIO) -> Any:
    from rich.console import Console

    colours: Any = None if os.environ.get("NO_COLOR") else "auto"
    return Console(file=terminal, force_terminal=True, color_system=colours)


def show(blocks: Sequence[Block], stream: TextIO) -> None:
    has_bars = (stream.encoding or "utf").lower().startswith("utf")
    spaced: list[Block] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        spaced += [Line("")] if before and _gap(before, block) else []
        spaced.append(_printable(block, "█" if has_bars else "#"))
    lines = _styled(spaced, stream) if stream.isatty() else _plain(spaced)
    stream.write("".join(line.rstrip(" ") + "\n" for line in lines))
    stream.flush()


def _gap(before: Block, block: Block) -> bool:
    if isinstance(block, Line) and block.kind in ("heading", "aside"):
        return block.kind == "heading"
    return isinstance(before, TextTable) or (before.kind == "aside")


def _printable(block: Block, bar: str) -> Block:
    if isinstance(block, Line):
        return Line(visible(block.text), block.kind)
    header, *rows = (
        [visible(c.replace("█", bar)) for c in row] for row in (block.header, *block.rows)
    )
    return TextTable(header, rows, block.align)


def _plain(blocks: Sequence[Block]) -> Iterator[str]:
    """rich would take longer to load, and to lay out a long table, than many a job takes."""
    for block in blocks:
        if isinstance(block, Line):
            yield block.text
            continue
        columns = map(_padded, zip(block.header, *block.rows, strict=True), block.sides)
        yield from map("  ".join, zip(*columns, strict=True))


def _padded(cells: Sequence[str], side: str) -> list[str]:
    widths = list(map(len, cells))
    if not "".join(cells).replace("█", "").isascii():
        from rich.cells import cell_len

        widths = list(map(cell_len, cells))
    widest = max(widths)
    gaps = zip(cells, (" " * (widest - width) for width in widths), strict=True)
    return [cell + gap if side == "l" else gap + cell for cell, gap in gaps]


def _styled(blocks: Sequence[Block], terminal: TextIO) -> list[str]:
    from rich.table import Table
    from rich.text import Text

    console = console_for(terminal)
    with console.capture() as captured:
        for block in blocks:
            if isinstance(block, Line):
                text = Text(block.text, STYLES.get(block.kind, ""))
                console.print(text, soft_wrap=block.kind == "command")
                continue
            table = Table(box=None, pad_edge=False, header_style="underline")
            for title, side in zip(block.header, block.sides, strict=True):
                justify: Any = "left" if side == "l" else "right"
                table.add_column(Text(title), justify=justify, overflow="fold")
            for row in block.rows:
                table.add_row(*map(Text, row))
            console.print(table)
    return list(captured.get().splitlines())
