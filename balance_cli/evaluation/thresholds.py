"""Turning scores into decisions: a row is positive when its score reaches the threshold."""

import math
import re
from typing import NamedTuple

import numpy as np

from balance_cli.errors import UsageError
from balance_cli.evaluation.metrics import METRICS, Tally, apply
from balance_cli.evaluation.predictions import DEFAULT_THRESHOLD, Ranking
from balance_cli.runtime.remarks import warn
from balance_cli.sampling.arrays import Floats, Mask

WINDOW = 2.5
TUNABLE = [name for name, metric in METRICS.items() if metric.tunable]


class Goal(NamedTuple):
    """What a tuned threshold is for: the best of a metric, or at least this much of it."""

    metric: str
    at_least: float | None = None


def goal_for(metric: str) -> Goal:
    """No threshold moves ROC AUC, and the best recall is simply to flag every row."""
    return Goal(metric if metric in TUNABLE else "f1")


def parse_threshold(text: str) -> float | Goal:
    typed = text.strip().lower()
    if typed.startswith("best-") and (metric := typed[5:].replace("-", "_")) in TUNABLE:
        return Goal(metric)
    if match := re.fullmatch(r"(recall|precision)=(0?\.\d*[1-9]\d*|1(\.0*)?)", typed):
        return Goal(match[1], float(match[2]))
    if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e-?\d\d?\d?)?", typed) and math.isfinite(float(typed)):
        return float(typed)
    raise UsageError(
        f"--threshold {text} is not understood.",
        "Give a number, best-f1, or a floor such as recall=0.9 or precision=0.5.",
    )


def tune(goal: Goal, scores: Floats, is_positive: Mask) -> float:
    if is_positive.all() or not is_positive.any():
        return DEFAULT_THRESHOLD
    ranking = Ranking.of(scores, is_positive)
    hits, alarms = ranking.flagged()
    tally = Tally.binary(hits, hits[-1], hits + alarms, hits[-1] + alarms[-1])
    figure = np.nan_to_num(apply(goal.metric, tally), nan=-1)
    best = _best_place(goal, figure, hits, hits + alarms)
    below = ranking.thresholds[best + 1] if best + 1 < len(hits) else 0.0
    return _short_number_between(float(below), float(ranking.thresholds[best]))


def _best_place(goal: Goal, figure: Floats, hits: Floats, flagged: Floats) -> int:
    if goal.at_least is None:
        return _broad_peak(figure, flagged, positives=hits[-1])
    if not (enough := figure >= goal.at_least).any():
        warn(f"No threshold reaches a precision of {goal.at_least}; using the most precise one.")
        enough = figure == figure.max()
    # Enough recall at the highest threshold, or enough precision with the most recall.
    return int(enough.argmax() if goal.metric == "recall" else (enough * hits).argmax())


def _broad_peak(figure: Floats, flagged: Floats, positives: float) -> int:
    """Among the places within a standard error of the best, the one with the best surroundings.

    With few rare rows the very highest point is mostly luck. Averaging over a window, which
    narrows as the figure gets surer, about halves the loss on new rows in simulations.
    """
    doubt = (1 - figure.max()) / positives
    if doubt <= 0 or len(figure) < 3:
        return int(figure.argmax())
    x, reach = np.log(flagged), WINDOW * doubt ** (1 / 3)
    area = np.append(0, np.cumsum(np.diff(x) * (figure[1:] + figure[:-1]) / 2))
    low, high = np.maximum(x - reach, x[0]), np.minimum(x + reach, x[-1])
    around = (np.interp(high, x, area) - np.interp(low, x, area)) / (high - low)
    error = np.sqrt(doubt * max(figure.max(), 0))
    return int(np.where(figure >= figure.max() - error, around, -np.inf).argmax())


def _short_number_between(below: float, reached: float) -> float:
    """A threshold that can be printed and typed again without changing any decision."""
    middle = (below + reached) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    near = (value for value in rounded if abs(value - middle) <= (reached - below) / 4)
    return next((value for value in near if below < value <= reached), reached)
