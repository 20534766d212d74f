"""`--min` and `--max`: conditions that decide the exit code."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from balance_cli.errors import UsageError
from balance_cli.evaluation.guessing import beats_guessing, flags_all
from balance_cli.evaluation.metrics import METRICS, metric_named
from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Comparison, Scores
from balance_cli.settings import Evaluating

GATEABLE = (*METRICS, "corrected_brier", "calibrated_brier")


class Gate(NamedTuple):
    side: str
    metric: str
    limit: float


def parse_gates(asked: Evaluating) -> list[Gate]:
    return [_gate(side, text) for side in ("min", "max") for text in getattr(asked, side)]


def _gate(side: str, text: str) -> Gate:
    metric, _, number = text.partition("=")
    try:
        limit = float(number)
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit):
        raise UsageError(f"--{side} {text} is not METRIC=NUMBER.", f"Try --{side} recall=0.7.")
    return Gate(side, metric_named(metric, GATEABLE), limit)


def missed_gates(gates: Sequence[Gate], results: Mapping[str, Scores]) -> list[str]:
    missed = []
    for name, result in results.items():
        for side, metric, limit in gates:
            figure = (result.metrics | result.rates).get(metric, math.nan)
            if not (figure >= limit if side == "min" else figure <= limit):
                shown = "undefined" if math.isnan(figure) else f"{figure:.6g}"
                missed.append(f"{metric} of {name} is {shown}, missing --{side} {metric}={limit:g}")
    return missed


def missed_by_guessing(
    gates: Sequence[Gate], gated: Mapping[str, Predictions], comparison: Comparison | None
) -> list[str]:
    """Guessing meets no gate, although flagging every row gives any recall."""
    on_decisions = any(
        g.metric in METRICS and METRICS[g.metric].reads == "decisions" for g in gates
    )
    missed = []
    for name, one in gated.items() if gates else ():
        if comparison:
            is_confirmed = one.fold is not None or beats_guessing(one, confirms=True)
            has_skill = comparison.has_skill and is_confirmed
        else:
            has_skill = beats_guessing(one)
        if not has_skill:
            missed.append(f"{name} cannot be told from guessing, so it meets no gate")
        elif on_decisions and flags_all(one):
            missed.append(f"{name} flags every row, so it meets no gate")
    return missed
