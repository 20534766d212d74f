"""Blocks as Markdown, or as one self-contained HTML page."""

import re
from collections.abc import Sequence
from html import escape

from balance_cli.report.blocks import Block, TextTable, visible

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
p { margin: .4rem 0; }
.table { overflow-x: auto; margin: .5rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #dde2e8; white-space: pre; }
th { border-bottom-color: #1c2430; }
.l { text-align: left; } .r { text-align: right; }
.verdict { font-size: 1.1rem; border-left: 4px solid #0072b2; padding: .2rem .8rem; margin: 0; }
.aside { color: #5a6572; font-size: .9rem; }
.warning { background: #fff4d6; padding: .4rem .8rem; }
pre { background: #f2f4f7; padding: .5rem .8rem; margin: .3rem 0; white-space: pre-wrap; }
svg { width: 100%; height: auto; margin-top: 1.5rem; }
"""


def markdown(title: str, blocks: Sequence[Block]) -> str:
    def text(plain: str) -> str:
        # A backslash makes any punctuation literal; these are the marks that could start markup.
        return re.sub(r"[\\`*_\[\]<>|&~#$!@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", visible(plain))

    def row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    parts = [f"## {text(title)}"]
    for block in blocks:
        if isinstance(block, TextTable):
            rule = [":--" if side == "l" else "--:" for side in block.sides]
            header, *rows = (
                [text(cell) for cell in cells] for cells in (block.header, *block.rows)
            )
            parts.append("\n".join(map(row, (header, rule, *rows))))
        elif block.kind == "command":
            parts.append("    " + visible(block.text))
        else:
            form = {"heading": "### {}", "verdict": "**{}**", "warning": "> Warning: {}"}
            parts.append(form.get(block.kind, "{}").format(text(block.text)))
    return "\n\n".join(parts) + "\n"


def html(title: str, blocks: Sequence[Block], picture: str) -> str:
    """`picture` is SVG, and goes after the opening verdict or table."""
    parts = [_element(block) for block in blocks]
    headings = [index for index, part in enumerate(parts) if part.startswith("<h2")]
    parts.insert(headings[1] if len(headings) > 1 else len(parts), picture)
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n<style>{STYLE}</style>\n<h1>{_text(title)}</h1>\n"
        + "\n".join(parts)
        + "\n</html>\n"
    )


def _text(plain: str) -> str:
    return escape(visible(plain))


def _element(block: Block) -> str:
    if not isinstance(block, TextTable):
        tag = {"heading": "h2", "command": "pre"}.get(block.kind, "p")
        return f'<{tag} class="{block.kind}">{_text(block.text)}</{tag}>'

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(block.sides, cells, strict=True)
        return (
            "<tr>" + "".join(f'<{tag} class="{s}">{_text(c)}</{tag}>' for s, c in pairs) + "</tr>"
        )

    rows = [row("th", block.header), *(row("td", cells) for cells in block.rows)]
    return '<div class="table"><table>\n' + "\n".join(rows) + "\n</table></div>"
