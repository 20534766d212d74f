"""`--min` and `--max`: conditions that decide the exit code."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from balance_cli.errors import UsageError
from balance_cli.evaluation.metrics import METRICS, metric_named
from balance_cli.evaluation.results import Scores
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


def missed_gates(
    gates: Sequence[Gate], results: Mapping[str, Scores], guessers: Sequence[str]
) -> list[str]:
    """A model with no skill meets no gate, although flagging every row gives any recall."""
    missed = []
    for name, result in results.items():
        for side, metric, limit in gates:
            figure = (result.metrics | result.rates).get(metric, math.nan)
            if not (figure >= limit if side == "min" else figure <= limit):
                shown = "undefined" if math.isnan(figure) else f"{figure:.6g}"
                missed.append(f"{metric} of {name} is {shown}, missing --{side} {metric}={limit:g}")
        if gates and name in guessers:
            missed.append(f"{name} cannot be told from guessing, so it meets no gate")
    return missed
