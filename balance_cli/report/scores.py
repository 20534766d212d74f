"""The report of `evaluate`."""

import math
from collections.abc import Iterator

from balance_cli import __version__
from balance_cli.evaluation.metrics import METRICS
from balance_cli.evaluation.results import Evaluation, Figures, Scores, Subgroup
from balance_cli.report.blocks import VERDICT, Block, Line, TextTable, figure, percent
from balance_cli.report.classes import SIDE_BY_SIDE, carried_line
from balance_cli.report.comparison import comparison_tables

MAX_CONFUSION_CLASSES = 12
MAX_LISTED_CLASSES = 20
ADJUSTED = {"corrected_brier": "  corrected", "calibrated_brier": "  calibrated"}
RATES = {
    "true_rate": "true rate",
    "predicted_rate": "mean predicted",
    "corrected_rate": "  corrected",
    "calibrated_rate": "  calibrated",
}


def evaluate_report(result: Evaluation, as_page: bool = False) -> list[Block]:
    """A page has the verdict first and every figure; a terminal has it last, below few."""
    found = result.comparison
    tables = comparison_tables(found, result, as_page) if found else []
    is_brief = bool(found) and not as_page
    tables += _results(result, is_brief)
    for name, scores in result.results.items():
        if not is_brief or name == result.best:
            tables += _classes(name, scores, bool(result.bins), as_page)
            tables += _subgroups(name, scores, result, as_page)
    tables += [] if is_brief else _binary_confusion(result)
    tables += _agreement(result.agreement) + carried_line(result.carried)
    if not as_page:
        return tables + _verdict(result)
    run = f"By balance {__version__} with seed {result.seed}; {result.split}."
    return [*_verdict(result), Line(run, "aside"), *tables]


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def _results(result: Evaluation, is_brief: bool) -> list[Block]:
    where = "out-of-fold rows" if result.scored_on == "folds" else f"rows of {result.test}"
    whose = "macro averages"
    if result.positive is not None:
        whose = f"positive class {result.positive} ({result.classes[result.positive]:,} rows)"
    rows = sum(result.classes.values())
    blocks: list[Block] = [Line(f"Scores on {rows:,} {where}, {whose}", "heading")]
    names, models = list(result.results), result.models or []
    model = result.comparison.model if result.comparison else models[0] if len(models) == 1 else ""
    per_table = 2 if result.bins else SIDE_BY_SIDE  # errors can take many digits
    for shown in (names[at : at + per_table] for at in range(0, len(names), per_table)):
        figures = list(_metric_rows([result.results[name] for name in shown], is_brief))
        header = ["" if "/" in shown[0] else model, *shown]
        if len(shown) < SIDE_BY_SIDE:
            guesses = {METRICS[m].label: figure(v) for m, v in result.guessing.metrics.items()}
            header.append(result.guessing.answer)
            figures = [[*row, guesses.get(row[0], "")] for row in figures]
        blocks.append(TextTable(header, figures, "l" * len(header)))
    metric, guessing = "mae" if result.bins else "f1", result.guessing
    aside = "In brackets: 95% intervals."
    if (found := result.comparison) and result.scored_on == "folds" and len(found.models) > 1:
        aside += " Each fold has the models that the other folds choose."
    if len(names) >= SIDE_BY_SIDE:  # a third result leaves no room for the column
        guess = figure(guessing.metrics[metric])
        aside += f" Guessing ({guessing.answer}) has {METRICS[metric].label} {guess}."
    if result.beta:
        aside += f" Beta is {result.beta:g}."
    if costs := result.costs:
        blocks.append(
            Line(
                f"Cost is the mean a row, at {costs.miss:g} a miss and {costs.alarm:g} a false "
                f"alarm. Flagging nothing costs {figure(costs.flag_nothing)}, and everything "
                f"{figure(costs.flag_everything)}."
            )
        )
    return [*blocks, Line(aside, "aside")]


def _subgroups(name: str, scores: Scores, result: Evaluation, in_full: bool) -> list[Block]:
    metrics = dict.fromkeys(
        [result.main_metric, *(["rmse"] if result.bins else ["precision", "recall"])]
    )
    blocks: list[Block] = []
    for column, levels in (scores.by or {}).items():
        listed = list(levels.items())[: None if in_full else MAX_LISTED_CLASSES]
        rows = [
            [
                level,
                f"{own.rows:,}",
                f"{own.positives or 0:,}",
                *(_cell(own, m, True) for m in metrics),
            ]
            for level, own in listed
        ]
        header = [column, "rows", "positive", *(METRICS[metric].label for metric in metrics)]
        if result.positive is None or result.bins:
            header, *rows = (row[:2] + row[3:] for row in [header, *rows])
        blocks += [Line(f"{name} by {column}, worst first", "heading"), TextTable(header, rows)]
        if len(listed) < len(levels):
            blocks.append(Line(f"--report and --json have all {len(levels):,}.", "aside"))
    return blocks


def _metric_rows(results: list[Scores], is_brief: bool) -> Iterator[list[str]]:
    for name, metric in METRICS.items():
        headline = metric.shown == "with interval"
        defined = any(not math.isnan(scores.metrics.get(name, math.nan)) for scores in results)
        is_wanted = headline or (metric.shown == "alone" and not is_brief)
        if is_wanted and (
            defined or (headline and metric.reads == "decisions" and not metric.needs)
        ):
            yield [metric.label, *(_cell(scores, name, headline) for scores in results)]
    untuned = [
        "F1 untuned",
        *(figure(s.untuned.metrics["f1"]) if s.untuned else "" for s in results),
    ]
    if is_brief:
        yield from [untuned] if any(untuned[1:]) else []
        return
    rows = [
        [label, *(spell(s.rates[key]) if key in s.rates else "" for s in results)]
        for spell, labels in ((figure, ADJUSTED), (percent, RATES))
        for key, label in labels.items()
    ]
    rows += [
        ["threshold", *("" if s.threshold is None else f"{s.threshold:g}" for s in results)],
        [
            "  calibrated",
            *(f"{s.calibrated_threshold:.3g}" if s.calibrated_threshold else "" for s in results),
        ],
        untuned,
    ]
    yield from (row for row in rows if any(row[1:]))


def _cell(scores: Scores | Subgroup, metric: str, with_interval: bool) -> str:
    ends = scores.intervals.get(metric) if with_interval else None
    interval = f" ({_short(ends[0])}-{_short(ends[1])})" if ends else ""
    return figure(scores.metrics[metric]) + interval if metric in scores.metrics else ""


def _classes(name: str, scores: Scores, binned: bool, in_full: bool) -> list[Block]:
    """Per-class figures and the confusion matrix, where two classes' headline does not say it."""
    classes = scores.per_class
    if len(classes) == 2 and not binned:
        return []
    first = next(iter(classes.values()))
    metrics = [m for m in ("precision", "recall", "f1", "mae", "rmse") if m in first]
    rates = [rate for rate in RATES if rate in first]
    order = list(classes) if binned else sorted(classes, key=lambda label: _f1(classes[label]))
    listed = {label: classes[label] for label in order[: None if in_full else MAX_LISTED_CLASSES]}
    rows = [
        [label, f"{c['rows']:,}", *(figure(c[m]) for m in metrics), *(percent(c[r]) for r in rates)]
        for label, c in listed.items()
    ]
    kind = "bin" if binned else "class"
    header = [kind, "rows", *(METRICS[m].label for m in metrics), *(RATES[rate] for rate in rates)]
    title = f"{name} by bin" if binned else f"{name} by class, worst first"
    blocks: list[Block] = [Line(title, "heading"), TextTable(header, rows)]
    if len(listed) < len(classes):
        blocks.append(Line(f"--report and --json have all {len(classes):,}.", "aside"))
    if 2 < len(classes) <= MAX_CONFUSION_CLASSES:
        counts = [[true, *map(str, row.values())] for true, row in scores.confusion.items()]
        blocks.append(TextTable(["true \\ predicted", *classes], counts))
    return blocks


def _f1(figures: Figures) -> float:
    """A class with no rows to score comes last."""
    return figures["f1"] if figures["rows"] else math.inf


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
        found, how = result.comparison, result.comparison.reproduce
        strategy = found.winner.strategy.name + ("+cascade" if found.winner.cascade else "")
        choice = f"Model: {found.model}. Strategy: {strategy}."
        if how.threshold is not None:
            source = f", tuned on {result.valid}" if result.valid and tuned else ""
            choice += f" Threshold: {how.threshold:g}{source}."
        blocks.append(Line(choice, "verdict"))
        if how.setting:
            blocks.append(Line(f"In your own model: {how.setting}."))
        if how.commands:
            blocks += [Line("To reproduce:"), *(Line(line, "command") for line in how.commands)]
        if how.predict:
            blocks += [Line("To score new rows:"), Line(how.predict, "command")]
    elif (
        len(result.results) > 1
        and result.scored_on == "test"
        and not (result.bins or tuned or result.valid)
    ):
        advice = "A fixed threshold flatters resampling; --compare on the train file tunes it."
        blocks.append(Line(advice))
    return blocks
