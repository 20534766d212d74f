"""The report of `evaluate`."""

import math
from collections.abc import Iterator

from balance_cli.evaluation.metrics import METRICS
from balance_cli.evaluation.results import Comparison, Evaluation, Figures, Scores
from balance_cli.report.blocks import VERDICT, Block, Line, TextTable, figure, percent
from balance_cli.report.classes import SIDE_BY_SIDE, carried_line

MAX_CONFUSION_CLASSES = 12
ADJUSTED = {"corrected_brier": "  corrected", "calibrated_brier": "  calibrated"}
RATES = {
    "true_rate": "true rate",
    "predicted_rate": "mean predicted",
    "corrected_rate": "  corrected",
    "calibrated_rate": "  calibrated",
}


def evaluate_report(result: Evaluation, verdict_first: bool = False) -> list[Block]:
    tables = _cross_validation(result.comparison, len(result.classes)) if result.comparison else []
    tables += _results(result)
    for name, scores in result.results.items():
        tables += _classes(name, scores, binned=bool(result.bins))
    tables += (
        _binary_confusion(result) + _agreement(result.agreement) + carried_line(result.carried)
    )
    return _verdict(result) + tables if verdict_first else tables + _verdict(result)


def _cross_validation(found: Comparison, classes: int) -> list[Block]:
    metric, label, rows = found.metric, METRICS[found.metric].label, []
    for name, row in found.cv.items():
        figures, gain = [figure(row.metrics[metric])], ["", ""]
        if found.moves_threshold and row.untuned:
            figures = [figure(row.untuned[metric]), *figures, f"{row.threshold:.2g}"]
        if row.gain is not None and row.gain_interval:
            interval = "..".join(_short(end, "+") for end in row.gain_interval)
            gain = [figure(row.gain, "+") + ("*" if row.beyond_noise else " "), interval]
        rows.append([name, *figures, figure(row.spread), *gain])
    tuned = ["at 0.5" if classes == 2 else "untuned", "tuned", "cutoff"]
    header = ["strategy", *(tuned if found.moves_threshold else [label])]
    return [
        Line(f"{label} in {found.folds}-fold cross-validation, best first", "heading"),
        TextTable([*header, "spread", "gain ", "95% interval"], rows),
        Line(f"Gain is over {found.baseline} on the same rows; * is beyond noise.", "aside"),
    ]


def _short(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.2f}"


def _results(result: Evaluation) -> list[Block]:
    where = "out-of-fold rows" if result.scored_on == "folds" else f"rows of {result.test}"
    whose = "macro averages"
    if result.positive is not None:
        whose = f"positive class {result.positive} ({result.classes[result.positive]:,} rows)"
    rows = sum(result.classes.values())
    blocks: list[Block] = [Line(f"Scores on {rows:,} {where}, {whose}", "heading")]
    names, models = list(result.results), result.models or []
    per_table = 2 if result.bins else SIDE_BY_SIDE  # errors can take many digits
    for shown in (names[at : at + per_table] for at in range(0, len(names), per_table)):
        figures = list(_metric_rows([result.results[name] for name in shown]))
        header = [models[0] if len(models) == 1 else "", *shown]
        blocks.append(TextTable(header, figures, "l" * len(header)))
    return [*blocks, Line("In brackets: 95% bootstrap intervals.", "aside")]


def _metric_rows(results: list[Scores]) -> Iterator[list[str]]:
    for name, metric in METRICS.items():
        headline = metric.shown == "with interval"
        defined = any(not math.isnan(scores.metrics.get(name, math.nan)) for scores in results)
        if metric.shown != "in JSON only" and (
            defined or (headline and metric.reads == "decisions")
        ):
            yield [metric.label, *(_cell(scores, name, headline) for scores in results)]
    rows = [
        [label, *(spell(s.rates[key]) if key in s.rates else "" for s in results)]
        for spell, labels in ((figure, ADJUSTED), (percent, RATES))
        for key, label in labels.items()
    ]
    rows += [
        ["threshold", *("" if s.threshold is None else f"{s.threshold:g}" for s in results)],
        ["F1 untuned", *(figure(s.untuned.metrics["f1"]) if s.untuned else "" for s in results)],
    ]
    yield from (row for row in rows if any(row[1:]))


def _cell(scores: Scores, metric: str, with_interval: bool) -> str:
    ends = scores.intervals.get(metric) if with_interval else None
    interval = f" ({_short(ends[0])}-{_short(ends[1])})" if ends else ""
    return figure(scores.metrics[metric]) + interval if metric in scores.metrics else ""


def _classes(name: str, scores: Scores, binned: bool) -> list[Block]:
    """Per-class figures and the confusion matrix, where two classes' headline does not say it."""
    classes = scores.per_class
    if len(classes) == 2 and not binned:
        return []
    first = next(iter(classes.values()))
    metrics = [m for m in ("precision", "recall", "f1", "mae", "rmse") if m in first]
    rates = [rate for rate in RATES if rate in first]
    rows = [
        [label, f"{c['rows']:,}", *(figure(c[m]) for m in metrics), *(percent(c[r]) for r in rates)]
        for label, c in classes.items()
    ]
    kind = "bin" if binned else "class"
    header = [kind, "rows", *(METRICS[m].label for m in metrics), *(RATES[rate] for rate in rates)]
    blocks: list[Block] = [Line(f"{name} by {kind}", "heading"), TextTable(header, rows)]
    if 2 < len(classes) <= MAX_CONFUSION_CLASSES:
        counts = [[true, *map(str, row.values())] for true, row in scores.confusion.items()]
        blocks.append(TextTable(["true \\ predicted", *classes], counts))
    return blocks


def _binary_confusion(result: Evaluation) -> list[Block]:
    if len(classes := list(result.classes)) != 2:
        return []
    rows = [
        [name if true == classes[0] else "", true, *(f"{count:,}" for count in counts.values())]
        for name, scores in result.results.items()
        for true, counts in scores.confusion.items()
    ]
    header = ["", "true", *(f"predicted {label}" for label in classes)]
    return [Line("Confusion matrix", "heading"), TextTable(header, rows, "ll")]


def _agreement(kappas: dict[str, Figures] | None) -> list[Block]:
    if not kappas:
        return []
    rows = [[a, *(figure(kappas[a][b]) if b != a else "" for b in kappas)] for a in kappas]
    title = Line("Agreement between models (Cohen's kappa)", "heading")
    return [title, TextTable(["", *kappas], rows)]


def _verdict(result: Evaluation) -> list[Block]:
    if not result.verdict:
        return []
    blocks: list[Block] = [VERDICT, *(Line(line, "verdict") for line in result.verdict)]
    tuned = any(scores.untuned for scores in result.results.values())
    if result.comparison:
        how = result.comparison.reproduce
        if how.setting:
            blocks.append(Line(f"In your own model: {how.setting}."))
        if how.commands:
            at = "" if how.threshold is None else f", at a threshold of {how.threshold:g}"
            blocks.append(Line(f"To reproduce {result.best}{at}:"))
            blocks += [Line(command, "command") for command in how.commands]
    elif result.scored_on == "test" and result.positive and not result.bins and not tuned:
        advice = "A fixed threshold flatters resampling; --compare on the train file tunes it."
        blocks.append(Line(advice))
    return blocks
