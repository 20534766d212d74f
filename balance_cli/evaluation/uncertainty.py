"""How much of a figure is luck: bootstrap intervals, and paired comparisons.

Rows are redrawn with replacement or, where they come in groups, whole groups are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance_cli.evaluation.metrics import BY_COUNTS, LOWER_IS_BETTER, Figures, Scored, measure
from balance_cli.sampling.arrays import Codes, Counts, Floats, Rows, blocks
from balance_cli.sampling.chance import Chance, mix

SAMPLES = 1000
FEWER_SAMPLES = 250  # where each costs more than MANY_CELLS
MANY_CELLS = 5000
MAX_SCORE_CELLS = 500_000  # rows x classes, above which many-class rankings get no interval
MAX_WEIGHTS = 4_000_000  # held at a time
CONFIDENCE = 95
ENDS = [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2]
SCORE_BINS = 200
ERROR_BINS = 2000


class Gain(NamedTuple):
    """How much better than the baseline; positive is better, whichever way the metric runs."""

    size: float
    low: float
    high: float
    beyond_noise: bool


def _samples(kinds: Scored, counts: Counts, chance: Chance) -> Iterator[Floats]:
    """How often each kind of row is drawn, in batches of bootstrap samples."""
    generator = np.random.default_rng(chance.seed)
    cells = len(counts) if kinds.scores is None else kinds.scores.size
    samples = SAMPLES if cells <= MANY_CELLS else FEWER_SAMPLES
    group = None if kinds.groups is None else np.unique(kinds.groups, return_inverse=True)[1]
    units = counts if group is None else np.ones(group.max() + 1, np.int64)
    for block in blocks(samples, MAX_WEIGHTS // len(counts) + 1):
        drawn = generator.multinomial(units.sum(), units / units.sum(), block.stop - block.start)
        yield (drawn if group is None else drawn[:, group] * counts).astype(float)


def _kinds(scored: Scored, *traits: Codes) -> tuple[Rows, Counts]:
    """One row for each set of rows that a metric cannot tell apart, and the size of that set."""
    columns = [scored.truth, *traits] + ([] if scored.groups is None else [scored.groups])
    sizes = [int(column.max()) + 1 for column in columns]
    if np.prod(sizes, dtype=float) <= 10_000_000:
        kind = np.ravel_multi_index(columns, sizes)
        counts = np.bincount(kind)
        example = np.zeros(len(counts), np.intp)
        example[kind] = np.arange(len(kind))
        return example[counts > 0], counts[counts > 0]
    keys = np.zeros(len(scored.truth), np.uint64)
    for column in columns:
        keys = mix(keys + column.astype(np.uint64) + np.uint64(1))
    _, example, counts = np.unique(keys, return_index=True, return_counts=True)
    return example, counts


def _quantiles(values: Floats, count: int) -> Floats:
    sample = np.sort(values[:: len(values) // 50_000 + 1])
    return sample[:: len(sample) // count + 1]


def _coarse(scored: Scored) -> tuple[Scored, Counts]:
    """Rows with nearly the same score or error as one kind, so that size costs nothing."""
    traits, scores = [scored.predicted], scored.scores
    if scores is not None and scores.ndim == 1:
        sides = (scores, scores[scored.truth == scored.positive])
        edges = np.unique(np.concatenate([_quantiles(side, SCORE_BINS) for side in sides]))
        traits.append(np.searchsorted(edges, scores, side="right"))
        scores = traits[-1] + 2.0  # ranks, and plainly no probabilities
    elif scores is not None and scores.size <= MAX_SCORE_CELLS:
        traits.append(np.arange(len(scores)))
    else:
        scores = None
    if scored.errors is not None:
        edges = _quantiles(scored.errors, ERROR_BINS)
        traits.append(np.searchsorted(edges, scored.errors, side="right"))
    examples, counts = _kinds(scored, *traits)
    return replace(scored, scores=scores).take(examples), counts


def intervals(scored: Scored, exact: Figures, chance: Chance) -> dict[str, tuple[float, float]]:
    """Percentile intervals around the exact figures."""
    kinds, counts = _coarse(scored)
    coarse = measure(kinds, counts[None].astype(float))
    draws = [measure(kinds, weights) for weights in _samples(kinds, counts, chance)]
    result = {}
    for name in exact:
        figures = np.concatenate([np.atleast_1d(draw[name]) for draw in draws])
        if len(figures := figures[~np.isnan(figures)]) and not np.isnan(exact[name]):
            low, high = np.percentile(figures, ENDS) + float(exact[name] - coarse[name][0])
            result[name] = (float(low), float(high if name in LOWER_IS_BETTER else min(high, 1)))
    return result


def gains(baseline: Scored, rivals: Sequence[Scored], metric: str, chance: Chance) -> list[Gain]:
    """Each rival against the baseline on the same rows, redrawn together.

    The best of many rivals always looks good, so a gain is beyond noise only if, in standard
    errors, it exceeds what the luckiest rival reaches by chance in 95% of the samples.
    """
    everyone = [baseline, *rivals]
    direction = -1 if metric in LOWER_IS_BETTER else 1

    def differences(weights: Floats | None) -> Floats:
        figures = np.nan_to_num([measure(one, weights, metric)[metric] for one in everyone])
        return direction * (figures[1:] - figures[0])

    sizes, counts = differences(None), np.ones(len(baseline.truth), np.int64)
    if metric in BY_COUNTS:
        examples, counts = _kinds(baseline, *(one.predicted for one in everyone))
        everyone = [replace(one, scores=None).take(examples) for one in everyone]
    drawn = np.hstack([differences(weights) for weights in _samples(everyone[0], counts, chance)])
    error = np.maximum(drawn.std(1), 1e-12)
    luckiest = ((drawn - drawn.mean(1, keepdims=True)) / error[:, None]).max(0, initial=0)
    bar = np.percentile(luckiest, CONFIDENCE) * error
    columns = (sizes, *np.percentile(drawn, ENDS, axis=1), sizes > bar + 1e-12)
    return [Gain(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def beats_guessing(scored: Scored) -> bool:
    """Whether ROC AUC (without scores, kappa) is three standard errors above that of chance."""
    counts = _independent_rows(scored)
    rows = counts.sum()
    if not scored.rankings:
        shares = (
            np.bincount(c, minlength=scored.classes) / len(c)
            for c in (scored.truth, scored.predicted)
        )
        luck = np.dot(*shares)
        error = np.sqrt(luck / (1 - luck + 1e-12) / rows)
        return bool(measure(scored, only="kappa")["kappa"] > 3 * error)
    own = counts[list(scored.rankings)]
    variance = (rows + 1) / np.maximum(12 * own * (rows - own), 1)
    return bool(
        measure(scored, only="roc_auc")["roc_auc"] > 0.5 + 3 * np.sqrt(variance.sum()) / len(own)
    )


def _independent_rows(scored: Scored) -> Floats:
    """Per class. A group's rows are taken to be as alike as they could be (Kish's rule)."""
    counts = np.bincount(scored.truth, minlength=scored.classes).astype(float)
    examples, sizes = _kinds(scored)
    if scored.groups is None:
        return counts
    return counts**2 / np.maximum(np.bincount(scored.truth[examples], sizes**2, scored.classes), 1)
