"""`--report` and `--plot`."""

from collections.abc import Sequence
from importlib.util import find_spec

from balance_cli.errors import InputError, UsageError
from balance_cli.operations.outcome import Outcome
from balance_cli.report.blocks import Block
from balance_cli.report.pages import html, markdown
from balance_cli.report.scores import evaluate_report
from balance_cli.tables.output.staging import staging

REPORTS = {"html": "html", "htm": "html", "md": "md", "markdown": "md"}
PLOTS = {"png": "png", "svg": "svg"}


def _format(path: str | None, flag: str, known: dict[str, str]) -> str | None:
    if path and (suffix := path.rpartition(".")[2].lower()) not in known:
        endings = " or ".join(f".{ending}" for ending in dict.fromkeys(known.values()))
        raise UsageError(f"{flag} cannot write {path}.", f"End the name in {endings}.")
    return known[suffix] if path else None


def check_files(report: str | None, plot: str | None) -> None:
    """Before any model is fitted, so that a slip costs no time."""
    draws = _format(report, "--report", REPORTS) == "html"
    if (_format(plot, "--plot", PLOTS) or draws) and not find_spec("matplotlib"):
        raise InputError(
            "pictures need the `plot` extra.",
            'Run pip install ".[plot]" in a clone of balance, or use --report FILE.md.',
        )


def write_files(
    outcome: Outcome, remarks: Sequence[Block], report: str | None, plot: str | None
) -> None:
    document = outcome.document
    if plot and not outcome.curves:
        raise InputError(
            "--plot needs scores for rows of two classes, and these results have none.",
            "Drop it, or use --report.",
        )
    title = f"Evaluation: {document['target']}"
    blocks = [*evaluate_report(document, verdict_first=True), *remarks]
    with staging() as area:
        if plot:
            area.write(plot, _picture(outcome, str(_format(plot, "--plot", PLOTS))))
        if report and _format(report, "--report", REPORTS) == "md":
            area.write(report, markdown(title, blocks).encode())
        elif report:
            svg = _picture(outcome, "svg", full=True).decode() if outcome.curves else "<svg"
            inline = svg[svg.index("<svg") :] if outcome.curves else ""
            area.write(report, html(title, blocks, inline).encode())


def _picture(outcome: Outcome, format: str, full: bool = False) -> bytes:
    from balance_cli.report.plots import draw

    on_folds = "cv" in outcome.document or outcome.document["scored_on"] == "folds"
    source = "out-of-fold rows" if on_folds else outcome.document["test"]
    return draw(outcome.curves, source, format, full)
