"""The report for each command."""

from balance_cli.operations.outcome import Document
from balance_cli.report.blocks import Block, Line
from balance_cli.report.classes import inspect_report, resample_report, split_report
from balance_cli.report.scores import VERDICT, evaluate_report

_REPORTS = {"inspect": inspect_report, "split": split_report, "evaluate": evaluate_report}


def report_for(document: Document, notes: list[str]) -> list[Block]:
    """Notes go before the closing part, so that a report ends with its answer or next step."""
    blocks = _REPORTS.get(document["command"], resample_report)(document)
    closing = (
        index
        for index, block in enumerate(blocks)
        if block is VERDICT or (isinstance(block, Line) and block.kind == "command")
    )
    at = next(closing, len(blocks))
    return [*blocks[:at], *map(Line, notes), *blocks[at:]]
