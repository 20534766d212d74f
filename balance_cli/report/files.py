"""`--save-predictions`, `--report` and `--plot`."""

from collections.abc import Sequence
from importlib.util import find_spec

from balance_cli.errors import InputError, UsageError
from balance_cli.evaluation.curves import trace
from balance_cli.evaluation.results import Evaluation
from balance_cli.operations import guard
from balance_cli.output.columns import write_columns
from balance_cli.output.staging import Staging
from balance_cli.report.blocks import Line
from balance_cli.report.pages import html, markdown
from balance_cli.report.predictions import prediction_columns
from balance_cli.report.scores import evaluate_report
from balance_cli.settings import Evaluating

REPORTS = {"html": "html", "htm": "html", "md": "md", "markdown": "md"}
PLOTS = {"png": "png", "svg": "svg"}


def _format(path: str | None, flag: str, known: dict[str, str]) -> str | None:
    if path and (suffix := path.rpartition(".")[2].lower()) not in known:
        endings = " or ".join(f".{ending}" for ending in dict.fromkeys(known.values()))
        raise UsageError(f"{flag} cannot write {path}.", f"End the name in {endings}.")
    return known[suffix] if path else None


def check_files(asked: Evaluating, inputs: Sequence[str]) -> None:
    """Before any model is fitted, so that a slip costs no time."""
    draws = _format(asked.report, "--report", REPORTS) == "html"
    if (_format(asked.plot, "--plot", PLOTS) or draws) and not find_spec("matplotlib"):
        raise InputError(
            "pictures need the `plot` extra.",
            'Run pip install ".[plot]" in a clone of balance, or use --report FILE.md.',
        )
    paths = (asked.save_predictions, asked.report, asked.plot)
    guard.allow_outputs(inputs, [("other", path) for path in paths if path])


def write_files(result: Evaluation, asked: Evaluating, area: Staging) -> None:
    if asked.save_predictions:
        write_columns(asked.save_predictions, prediction_columns(result), area)
    if asked.plot:
        if not (picture := _picture(result, str(_format(asked.plot, "--plot", PLOTS)))):
            raise InputError(
                "--plot needs scores for rows of two classes, and these results have none.",
                "Drop it, or use --report.",
            )
        area.write(asked.plot, picture)
    if asked.report:
        area.write(asked.report, _page(result, asked.report).encode())


def _page(result: Evaluation, path: str) -> str:
    """It has no standard error beside it, so it ends with the warnings."""
    title, blocks = f"Evaluation: {result.target}", evaluate_report(result, verdict_first=True)
    blocks += [Line(f"Gate missed: {gate}.", "warning") for gate in result.missed]
    blocks += [Line(text, "warning") for text in result.warnings]
    blocks += [Line(text, "aside") for text in result.notes]
    if _format(path, "--report", REPORTS) == "md":
        return markdown(title, blocks)
    svg = _picture(result, "svg", full=True).decode()
    return html(title, blocks, svg[svg.find("<svg") :])


def _picture(result: Evaluation, format: str, full: bool = False) -> bytes:
    """Nothing, if no result has scores to draw."""
    from balance_cli.report.plots import draw

    drawn = result.comparison.out_of_fold if result.comparison else result.predictions
    curves = {name: curve for name, predictions in drawn.items() if (curve := trace(predictions))}
    source = result.test if result.test and not result.comparison else "out-of-fold rows"
    return draw(curves, source, format, full) if curves else b""
