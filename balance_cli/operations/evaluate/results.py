"""Scored results as the document that every report is drawn from."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from balance_cli.evaluation.metrics import Figures, Scored, class_counts, measure, per_class
from balance_cli.evaluation.uncertainty import intervals
from balance_cli.operations.outcome import Document
from balance_cli.runtime.remarks import counted, listed, warn
from balance_cli.sampling.arrays import Floats, Mask, Rows
from balance_cli.sampling.chance import Chance

FEW_RARE_ROWS = 30
SHARED_MATTERS = 0.01  # of the test rows of any class
FULL_CONFUSION_CLASSES = 100


@dataclass(frozen=True)
class Result:
    scored: Scored
    threshold: float | None = None
    untuned: Scored | None = None
    output: Floats | None = None  # what the model said
    adjusted: dict[str, Floats] = field(default_factory=dict)  # corrected or calibrated output
    shared: Mask | None = None


@dataclass(frozen=True)
class Findings:
    names: list[str]  # of the classes
    results: dict[str, Result]
    scored_on: str  # "test", "folds" or "predictions"
    rows: Rows  # where the scored rows are in their file
    details: Document
    values: Floats | None = None  # their true values, for a binned target
    drawn: dict[str, Result] = field(default_factory=dict)  # for pictures, if not the results


def number(figure: Any) -> float | None:
    return float(figure) if figure is not None and math.isfinite(figure) else None


def numbers(figures: Figures) -> Document:
    return {name: number(figure) for name, figure in figures.items()}


def describe(findings: Findings, seed: int) -> Document:
    names, first = findings.names, next(iter(findings.results.values())).scored
    counts = np.bincount(first.truth, minlength=len(names))
    watched = range(len(names)) if first.positive is None else [first.positive]
    if few := [label for label in watched if counts[label] < FEW_RARE_ROWS]:
        which = listed(names[label] for label in few)
        has = f"Classes {which} have under {FEW_RARE_ROWS} rows"
        if len(few) == 1:
            has = f"Class {which} has {counted(counts[few[0]], 'row')}"
        warn(f"{has} to score, too few to trust these figures: read the intervals.")
    chance = Chance(seed).about("intervals")
    return {
        "command": "evaluate",
        "positive": None if first.positive is None else names[first.positive],
        "scored_on": findings.scored_on,
        "classes": dict(zip(names, counts.tolist(), strict=True)),
        "results": {name: _result(name, r, names, chance) for name, r in findings.results.items()},
        **findings.details,
    }


def _result(name: str, result: Result, names: list[str], chance: Chance) -> Document:
    scored = result.scored
    figures = measure(scored)
    document = numbers(figures) | {
        "threshold": result.threshold,
        "confusion": _confusion(scored, names),
        "intervals": intervals(scored, figures, chance),
        "per_class": _per_class(scored, names),
        **_rates(result),
    }
    if result.untuned:
        untuned = numbers(measure(result.untuned))
        document["untuned"] = untuned | {"confusion": _confusion(result.untuned, names)}
    if (shared := result.shared) is not None:
        document["shared_rows"] = int(shared.sum())
        share = np.bincount(scored.truth, shared) / np.maximum(np.bincount(scored.truth), 1)
        if share.max() >= SHARED_MATTERS:
            warn(f"{name} trained on rows identical to {counted(shared.sum(), 'test row')}.")
            if not shared.all():
                document["without_shared"] = numbers(measure(scored.take(np.flatnonzero(~shared))))
    return document


def _confusion(scored: Scored, names: list[str]) -> Document:
    """Rows by true class, then by predicted class. With very many classes, zeros are left out."""
    zeros = dict.fromkeys(names if len(names) <= FULL_CONFUSION_CLASSES else [], 0)
    table = {name: dict(zeros) for name in names}
    cells = scored.truth.astype(np.int32) * len(names) + scored.predicted.astype(np.int32)
    for cell, count in zip(
        *(a.tolist() for a in np.unique(cells, return_counts=True)), strict=True
    ):
        table[names[cell // len(names)]][names[cell % len(names)]] = count
    return table


def _per_class(scored: Scored, names: list[str]) -> Document:
    right, true, called = class_counts(scored)
    figures = per_class(right, true, called)
    with np.errstate(invalid="ignore"):
        if scored.errors is not None:
            figures["mae"] = np.bincount(scored.truth, np.abs(scored.errors), len(names)) / true
            figures["rmse"] = np.sqrt(
                np.bincount(scored.truth, scored.errors**2, len(names)) / true
            )
    if scored.scores is not None and scored.positive is None:
        figures |= {"true_rate": true / true.sum(), "predicted_rate": scored.scores.mean(0)}
    return {
        name: {"rows": int(true[label]), **numbers({m: v[label] for m, v in figures.items()})}
        for label, name in enumerate(names)
    }


def _rates(result: Result) -> Document:
    """The mean predicted probability beside the true rate, raw and after any adjustment."""
    scored, positive = result.scored, result.scored.positive
    rates: Figures = {}
    if positive is not None and scored.errors is None:
        rates["true_rate"] = (scored.truth == positive).mean()
        if scored.scores is None:
            rates["predicted_rate"] = (scored.predicted == positive).mean()
        else:
            rates["predicted_rate"] = scored.scores.mean() if scored.has_probabilities else None
    for kind, output in result.adjusted.items():
        scores = output if positive is None else output[:, positive]
        rates[f"{kind}_brier"] = measure(replace(scored, scores=scores), only="brier")["brier"]
        if positive is not None:
            rates[f"{kind}_rate"] = scores.mean()
    return numbers(rates)
