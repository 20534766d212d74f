"""What `--compare` found on the folds."""

from balance_cli.evaluation.choice import yardstick
from balance_cli.evaluation.metrics import METRICS
from balance_cli.evaluation.results import Comparison, Evaluation, Standing
from balance_cli.evaluation.thresholds import BY_ALARMS
from balance_cli.report.blocks import Block, Line, TextTable, figure
from balance_cli.runtime.remarks import counted

LISTED_STOPPED = 3  # in a terminal


def comparison_tables(found: Comparison, result: Evaluation, in_full: bool) -> list[Block]:
    has_one_model = "/" not in found.best  # otherwise the strategies' table has them all
    models = _models(found, bool(result.bins)) if has_one_model and len(found.models) > 1 else []
    label, whose = METRICS[found.metric].label, f" for {found.model}" if has_one_model else ""
    return [
        *models,
        Line(f"Strategies{whose}: {label} in {found.folds}-fold cross-validation", "heading"),
        _strategies(found, len(result.classes), in_full),
        Line(_legend(found, in_full), "aside"),
    ]


def _models(found: Comparison, binned: bool) -> list[Block]:
    # Each model raises its own number of alarms.
    decided = "f1" if found.metric in BY_ALARMS else found.metric
    metrics = dict.fromkeys([yardstick(found.metric, binned), decided])
    rows = [[n, *(figure(row.metrics[m]) for m in metrics)] for n, row in found.models.items()]
    return [
        Line(f"Models in {found.folds}-fold cross-validation, best first", "heading"),
        TextTable(["model", *(METRICS[metric].label for metric in metrics)], rows),
    ]


def _stopped(found: Comparison) -> list[str]:
    return [name for name, row in found.cv.items() if row.folds < found.folds]


def _strategies(found: Comparison, classes: int, in_full: bool) -> TextTable:
    """One that stopped shows only its gain: its own figures are from other rows than the rest."""
    metric, stopped = found.metric, _stopped(found)
    columns = {METRICS[metric].label: {n: row.metrics[metric] for n, row in found.cv.items()}}
    if found.moves_threshold and not found.equal_alarms:
        untuned = {n: row.untuned[metric] for n, row in found.cv.items() if row.untuned}
        columns = {"at 0.5" if classes == 2 else "untuned": untuned, "tuned": columns.popitem()[1]}
    if in_full:
        columns["spread"] = {name: row.spread for name, row in found.cv.items()}
    rows = []
    for name, row in found.cv.items():
        if name not in stopped:
            rows.append([name, *(figure(column[name]) for column in columns.values()), *_gain(row)])
        elif in_full or name in stopped[:LISTED_STOPPED]:
            rows.append([f"{name} ({row.folds} folds)", *[""] * len(columns), *_gain(row)])
    return TextTable(["strategy", *columns, "gain ", "95% interval"], rows)


def _gain(row: Standing) -> list[str]:
    if row.gain is None or not row.gain_interval:
        return ["", ""]
    interval = "..".join(figure(end, "+") for end in row.gain_interval)
    return [figure(row.gain, "+") + ("*" if row.beyond_noise else " "), interval]


def _legend(found: Comparison, in_full: bool) -> str:
    terms = ", at an equal number of alarms" if found.equal_alarms else ""
    legend = f"Gain is over {found.baseline} on the same rows{terms}; * is beyond noise."
    if stopped := _stopped(found):
        first, is_blend, _ = found.model.partition("+")
        member = f", tried with {first} alone," if is_blend else ""
        legend += f" {counted(len(stopped), 'rival')}{member} had no clear lead and stopped early."
        legend += (
            " --report lists them all." if len(stopped) > LISTED_STOPPED and not in_full else ""
        )
    return legend
