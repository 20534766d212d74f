"""`--save-predictions`, `--report` and `--plot`."""

from collections.abc import Sequence

from balance_cli.errors import InputError
from balance_cli.evaluation.curves import trace
from balance_cli.evaluation.results import Evaluation
from balance_cli.operations import guard
from balance_cli.operations.answers import saved_columns
from balance_cli.operations.carrying import refuse_clash
from balance_cli.operations.inputs import Input
from balance_cli.output.columns import ColumnsFile
from balance_cli.output.staging import Staging
from balance_cli.report.blocks import Line
from balance_cli.report.pages import html, markdown
from balance_cli.report.pictures import format_of, plot_format, require_matplotlib
from balance_cli.report.scores import evaluate_report
from balance_cli.sampling.arrays import ROW
from balance_cli.settings import Evaluating
from balance_cli.tables.arrow import to_numpy

REPORTS = {"html": "html", "htm": "html", "md": "md", "markdown": "md"}
MAX_LINES = 5  # the winner, the baseline and the best of the rest


def check_files(asked: Evaluating, inputs: Sequence[str]) -> None:
    """Before any model is fitted, so that a slip costs no time."""
    if format_of(asked.report, "--report", REPORTS) == "html":
        require_matplotlib("use --report FILE.md")
    plot_format(asked.plot)
    paths = (asked.save_predictions, asked.report, asked.plot)
    guard.allow_outputs(inputs, [("other", path) for path in paths if path])


def write_files(result: Evaluation, scored: Input, asked: Evaluating, area: Staging) -> None:
    if asked.save_predictions:
        file = ColumnsFile.beside(asked.save_predictions, scored.table, asked.keep, area)
        columns = saved_columns(result, as_text=not file.is_typed)
        refuse_clash(file.kept.schema.names, list(columns))
        file.write_for(scored.table.subset(to_numpy(columns["row"], ROW)), columns, area)
    if asked.plot:
        if not (picture := _picture(result, plot_format(asked.plot))):
            raise InputError(
                "--plot needs scores for rows of two classes, and these results have none.",
                "Drop it, or use --report.",
            )
        area.write(asked.plot, picture)
    if asked.report:
        area.write(asked.report, _page(result, asked.report).encode())


def _page(result: Evaluation, path: str) -> str:
    """It has no standard error beside it, so it opens with missed gates and ends with warnings."""
    title, blocks = f"Evaluation: {result.target}", evaluate_report(result, as_page=True)
    blocks[:0] = [Line(f"Gate missed: {gate}.", "warning") for gate in result.missed]
    blocks += [Line(text, "warning") for text in result.warnings]
    blocks += [Line(text, "aside") for text in result.notes]
    if format_of(path, "--report", REPORTS) == "md":
        return markdown(title, blocks)
    pictures = [_picture(result, "svg", full=True, of_folds=False)]
    if result.comparison and result.test:
        pictures.append(_picture(result, "svg"))
    return html(title, blocks, "".join(svg[svg.find(b"<svg") :].decode() for svg in pictures))


def _picture(result: Evaluation, format: str, full: bool = False, of_folds: bool = True) -> bytes:
    """Nothing, if no result has scores to draw."""
    from balance_cli.report.plots import draw

    drawn, source = result.predictions, result.test or "out-of-fold rows"
    if result.comparison and (of_folds or not result.test):
        finalists = {} if result.test else result.predictions  # these have calibrated scores too
        models = {f"{name} alone": one for name, one in result.comparison.other_models.items()}
        drawn, source = result.comparison.out_of_fold | finalists | models, "out-of-fold rows"
        drawn = dict(list(drawn.items())[:MAX_LINES])
    curves = {name: curve for name, predictions in drawn.items() if (curve := trace(predictions))}
    return draw(curves, source, format, full) if curves else b""
