"""The points behind the pictures."""

from dataclasses import dataclass

import numpy as np

from balance_cli.evaluation.metrics import Scored, measure
from balance_cli.sampling.arrays import Floats

POINTS = 400
RELIABILITY_BINS = 8


@dataclass(frozen=True)
class Curves:
    """For one class against the rest. With many classes, that is the rarest."""

    label: str
    thresholds: Floats
    recall: Floats
    precision: Floats
    false_alarms: Floats  # the false positive rate
    base_rate: float
    threshold: float | None
    chosen: tuple[float, float, float]  # recall, precision and false alarms as reported
    reliability: dict[str, tuple[Floats, Floats]]  # by kind of score: predicted and true rates


def trace(
    scored: Scored, names: list[str], threshold: float | None, adjusted: dict[str, Floats]
) -> Curves | None:
    counts = np.bincount(scored.truth, minlength=scored.classes)
    label = min(scored.rankings, key=lambda label: counts[label], default=None)
    if label is None or scored.scores is None or not 0 < counts[label] < counts.sum():
        return None
    ranking = scored.rankings[label]
    hits, alarms = ranking.flagged()
    steps = np.linspace(0, 1, POINTS)
    progress = hits / hits[-1] + alarms / alarms[-1]
    shown = np.unique(np.searchsorted(progress, 2 * steps).clip(max=len(hits) - 1))
    hits, alarms = hits[shown], alarms[shown]
    point = measure(Scored(scored.truth, scored.predicted, scored.classes, label), only="f1")
    raw = scored.scores if scored.scores.ndim == 1 else scored.scores[:, label]
    kinds = {"raw": raw} | {kind: output[:, label] for kind, output in adjusted.items()}
    return Curves(
        names[label],
        ranking.thresholds[shown],
        recall=hits / hits[-1],
        precision=hits / (hits + alarms),
        false_alarms=alarms / alarms[-1],
        base_rate=float(counts[label] / counts.sum()),
        threshold=threshold,
        chosen=(float(point["recall"]), float(point["precision"]), float(1 - point["specificity"])),
        reliability={
            kind: _reliability(scores, scored.truth == label)
            for kind, scores in kinds.items()
            if scored.has_probabilities
        },
    )


def _reliability(scores: Floats, is_positive: Floats) -> tuple[Floats, Floats]:
    """Bins hold equal amounts of predicted probability: equal counts would all sit near zero."""
    order = np.argsort(scores)
    mass = np.cumsum(scores[order]) + 1e-12
    bins = np.minimum(mass / mass[-1] * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
    bins = bins[np.searchsorted(scores[order], scores)]  # equal scores share a bin
    rows = np.bincount(bins)
    predicted, true = (
        np.bincount(bins, v)[rows > 0] / rows[rows > 0] for v in (scores, is_positive)
    )
    return predicted, true
