"""Every metric, once. NaN means undefined.

Each takes optional row weights with one row per bootstrap sample, and then gives a figure for each.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Floats, Mask, Rows

Figures = dict[str, Any]

BY_COUNTS = (
    "precision", "recall", "f1", "kappa", "mcc", "balanced_accuracy", "g_mean", "specificity",
    "accuracy",
)  # fmt: skip
BY_RANK = ("roc_auc", "average_precision")
BY_ERROR = ("mae", "rmse")
METRICS = (*BY_COUNTS, *BY_RANK, "brier", *BY_ERROR)
LOWER_IS_BETTER = ("brier", *BY_ERROR)
_LABELS = {
    "roc_auc": "ROC AUC",
    "average_precision": "avg precision",
    "balanced_accuracy": "bal. accuracy",
    "g_mean": "G-mean",
    "brier": "Brier",
    **{name: name.upper() for name in ("f1", "mcc", *BY_ERROR)},
}


def label_of(metric: str) -> str:
    return _LABELS.get(metric, metric)


@dataclass(frozen=True)
class Scored:
    """A model's answers beside the true ones."""

    truth: Codes
    predicted: Codes
    classes: int
    positive: int | None  # None for macro averages
    scores: Floats | None = None  # for the positive class, or a column per class if there is none
    errors: Floats | None = None  # estimate less true value, for a binned target
    groups: Rows | None = None  # rows of one group are no independent evidence

    def take(self, rows: Rows) -> "Scored":
        arrays = ("truth", "predicted", "scores", "errors", "groups")
        present = {name: array for name in arrays if (array := getattr(self, name)) is not None}
        return replace(self, **{name: array[rows] for name, array in present.items()})

    @cached_property
    def rankings(self) -> dict[int, "Ranking"]:
        if self.scores is None:
            return {}
        if self.positive is not None:
            return {self.positive: Ranking.of(self.scores, self.truth == self.positive)}
        labels = np.flatnonzero(np.bincount(self.truth)).tolist()
        return {label: Ranking.of(self.scores[:, label], self.truth == label) for label in labels}

    @cached_property
    def has_probabilities(self) -> bool:
        return self.scores is not None and bool(0 <= self.scores.min() <= self.scores.max() <= 1)


@dataclass(frozen=True)
class Ranking:
    thresholds: Floats  # the distinct scores, highest first
    cell: Codes  # per row: twice its threshold's place, plus 1 if it is positive

    @staticmethod
    def of(scores: Floats, is_positive: Mask) -> "Ranking":
        negated, place = np.unique(-scores, return_inverse=True)
        return Ranking(-negated, 2 * place + is_positive)

    def flagged(self, weights: Floats | None = None) -> tuple[Counts, Counts]:
        """True and false positives at each threshold."""
        counts = totals(self.cell, 2 * len(self.thresholds), weights)
        return counts[..., 1::2].cumsum(-1), counts[..., ::2].cumsum(-1)


def totals(group: Codes, size: int, weights: Floats | None) -> Floats:
    if weights is None:
        return np.bincount(group, minlength=size).astype(float)
    return np.stack([np.bincount(group, row, size) for row in weights])


def measure(scored: Scored, weights: Floats | None = None, only: str | None = None) -> Figures:
    """All metrics that apply or, to save time, just the family of the one named."""
    families: dict[tuple[str, ...], Callable[[Scored, Floats | None], Figures]] = {
        BY_COUNTS: lambda s, w: from_counts(*class_counts(s, w), s.positive),
        BY_RANK: _from_ranks,
        ("brier",): _brier,
        BY_ERROR: _from_errors,
    }
    figures: Figures = {}
    with np.errstate(invalid="ignore", divide="ignore"):
        for names, family in families.items():
            if only is None or only in names:
                figures |= family(scored, weights)
    return figures


def class_counts(scored: Scored, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Per class: rows rightly predicted, rows that truly are, and rows predicted to be."""
    hit = np.where(scored.truth == scored.predicted, scored.truth, scored.classes)
    groups = (hit, scored.truth, scored.predicted)
    right, true, called = (totals(g, scored.classes + 1, weights)[..., :-1] for g in groups)
    return right, true, called


def per_class(right: Floats, true: Floats, called: Floats) -> Figures:
    others = true.sum(-1, keepdims=True) - true
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "precision": right / called,
            "recall": right / true,
            "f1": 2 * right / (true + called),
            "specificity": 1 - (called - right) / others,
        }


def from_counts(right: Floats, true: Floats, called: Floats, positive: int | None) -> Figures:
    if positive is not None:  # that class against the rest, however many they are
        rows, hits = true.sum(-1), right[..., positive]
        actual, flagged = true[..., positive], called[..., positive]
        pairs = (
            (rows - actual - flagged + hits, hits),
            (rows - actual, actual),
            (rows - flagged, flagged),
        )
        right, true, called = (np.stack(pair, -1) for pair in pairs)
    each = per_class(right, true, called)
    if positive is not None:
        figures = {name: values[..., 1] for name, values in each.items()}
    else:  # as scikit-learn: a class that is never predicted has a precision of 0
        seen = true + called > 0
        figures = {
            name: (np.nan_to_num(v) * seen).sum(-1) / seen.sum(-1) for name, v in each.items()
        }
    rows, hits, by_luck = true.sum(-1), right.sum(-1), (true * called).sum(-1)
    present = (true > 0).sum(-1)
    spread = (rows**2 - (true**2).sum(-1)) * (rows**2 - (called**2).sum(-1))
    with np.errstate(invalid="ignore", divide="ignore"):
        several = np.where(present > 1, present, np.nan)
        return figures | {
            "kappa": (hits * rows - by_luck) / (rows**2 - by_luck),
            "mcc": (hits * rows - by_luck) / np.sqrt(spread),
            "balanced_accuracy": np.nansum(each["recall"], -1) / several,
            "g_mean": np.exp(np.nansum(np.log(each["recall"]), -1) / several),
            "accuracy": hits / rows,
        }


def _from_ranks(scored: Scored, weights: Floats | None) -> Figures:
    areas, precisions = [], []
    for ranking in scored.rankings.values():
        right, wrong = ranking.flagged(weights)
        gained, lost = (np.diff(counts, prepend=0) for counts in (right, wrong))
        areas.append((lost * (right - gained / 2)).sum(-1) / (right[..., -1] * wrong[..., -1]))
        precisions.append((gained * right / np.maximum(right + wrong, 1)).sum(-1) / right[..., -1])
    return dict(zip(BY_RANK, map(_mean_of_defined, (areas, precisions)), strict=True))


def _mean_of_defined(figures: list[Floats]) -> Floats:
    return np.nansum(figures, 0) / (~np.isnan(figures)).sum(0)


def _mean(values: Floats, weights: Floats | None) -> Any:
    return values.mean() if weights is None else weights @ values / weights.sum(1)


def _brier(scored: Scored, weights: Floats | None) -> Figures:
    if scored.scores is None or not scored.has_probabilities:
        return {"brier": np.nan}
    if scored.positive is not None:
        return {"brier": _mean((scored.scores - (scored.truth == scored.positive)) ** 2, weights)}
    of_truth = scored.scores[np.arange(len(scored.truth)), scored.truth]
    return {"brier": _mean((scored.scores**2).sum(1) - 2 * of_truth + 1, weights)}


def _from_errors(scored: Scored, weights: Floats | None) -> Figures:
    if scored.errors is None:
        return {}
    errors = np.abs(scored.errors)
    return {"mae": _mean(errors, weights), "rmse": np.sqrt(_mean(errors**2, weights))}
