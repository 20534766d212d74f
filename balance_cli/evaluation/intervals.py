"""How much of a figure is luck: bootstrap intervals, and paired comparisons.

Rows are redrawn with replacement or, where they come in groups, whole groups are.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance_cli.evaluation.metrics import METRICS, measure, measure_all
from balance_cli.evaluation.predictions import Predictions, Truth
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


def _samples(kinds: Predictions, counts: Counts, chance: Chance) -> Iterator[Floats]:
    """How often each kind of row is drawn, in batches of bootstrap samples."""
    generator = np.random.default_rng(chance.seed)
    cells = len(counts) if kinds.scores is None else kinds.scores.size
    samples = SAMPLES if cells <= MANY_CELLS else FEWER_SAMPLES
    groups = kinds.truth.groups
    group = None if groups is None else np.unique(groups, return_inverse=True)[1]
    units = counts if group is None else np.ones(group.max() + 1, np.int64)
    for block in blocks(samples, MAX_WEIGHTS // len(counts) + 1):
        drawn = generator.multinomial(units.sum(), units / units.sum(), block.stop - block.start)
        yield (drawn if group is None else drawn[:, group] * counts).astype(float)


def _kinds(truth: Truth, *traits: Codes) -> tuple[Rows, Counts]:
    """One row for each set of rows that a metric cannot tell apart, and the size of that set."""
    columns = [truth.labels, *traits] + ([] if truth.groups is None else [truth.groups])
    sizes = [int(column.max()) + 1 for column in columns]
    if np.prod(sizes, dtype=float) <= 10_000_000:
        kind = np.ravel_multi_index(columns, sizes)
        counts = np.bincount(kind)
        example = np.zeros(len(counts), np.intp)
        example[kind] = np.arange(len(kind))
        return example[counts > 0], counts[counts > 0]
    keys = np.zeros(len(truth.labels), np.uint64)
    for column in columns:
        keys = mix(keys + column.astype(np.uint64) + np.uint64(1))
    _, example, counts = np.unique(keys, return_index=True, return_counts=True)
    return example, counts


def _quantiles(values: Floats, count: int) -> Floats:
    sample = np.sort(values[:: len(values) // 50_000 + 1])
    return sample[:: len(sample) // count + 1]


def _coarse(predictions: Predictions) -> tuple[Predictions, Counts]:
    """Rows with nearly the same score or error as one kind, so that size costs nothing."""
    truth, scores, errors = predictions.truth, predictions.scores, predictions.errors
    traits, output = [predictions.predicted], None
    if errors is not None:
        traits.append(np.searchsorted(_quantiles(errors, ERROR_BINS), errors, side="right"))
        output = predictions.output
    elif scores is not None and scores.ndim == 1:
        sides = (scores, scores[truth.labels == truth.positive])
        edges = np.unique(np.concatenate([_quantiles(side, SCORE_BINS) for side in sides]))
        traits.append(np.searchsorted(edges, scores, side="right"))
        output = traits[-1] + 2.0  # ranks, and plainly no probabilities
    elif scores is not None and scores.size <= MAX_SCORE_CELLS:
        traits.append(np.arange(len(scores)))
        output = scores
    examples, counts = _kinds(truth, *traits)
    return replace(predictions, output=output).take(examples), counts


def intervals(
    predictions: Predictions, exact: Mapping[str, float], chance: Chance
) -> dict[str, tuple[float, float]]:
    """Percentile intervals around the exact figures."""
    kinds, counts = _coarse(predictions)
    coarse = measure_all(kinds, counts[None].astype(float))
    draws = [measure_all(kinds, weights) for weights in _samples(kinds, counts, chance)]
    result = {}
    for name in exact:
        figures = np.concatenate([np.atleast_1d(draw[name]) for draw in draws])
        if len(figures := figures[~np.isnan(figures)]) and not np.isnan(exact[name]):
            low, high = np.percentile(figures, ENDS) + float(exact[name] - coarse[name][0])
            result[name] = (float(low), float(min(high, 1) if METRICS[name].sign > 0 else high))
    return result


def gains(
    baseline: Predictions, rivals: Mapping[str, Predictions], metric: str, seed: int
) -> dict[str, Gain]:
    """Each rival against the baseline on the same rows, redrawn together.

    The best of many rivals always looks good, so a gain is beyond noise only if, in standard
    errors, it exceeds what the luckiest rival reaches by chance in 95% of the samples.
    """
    everyone, chance = [baseline, *rivals.values()], Chance(seed).about("gains")

    def differences(weights: Floats | None) -> Floats:
        figures = np.nan_to_num([measure(one, metric, weights) for one in everyone])
        return METRICS[metric].sign * (figures[1:] - figures[0])

    sizes, counts = differences(None), np.ones(len(baseline.predicted), np.int64)
    if METRICS[metric].reads == "decisions":
        examples, counts = _kinds(baseline.truth, *(one.predicted for one in everyone))
        everyone = [replace(one, output=None).take(examples) for one in everyone]
    drawn = np.hstack([differences(weights) for weights in _samples(everyone[0], counts, chance)])
    error = np.maximum(drawn.std(1), 1e-12)
    luckiest = ((drawn - drawn.mean(1, keepdims=True)) / error[:, None]).max(0, initial=0)
    bar = np.percentile(luckiest, CONFIDENCE) * error
    columns = (sizes, *np.percentile(drawn, ENDS, axis=1), sizes > bar + 1e-12)
    rows = zip(rivals, *(column.tolist() for column in columns), strict=True)
    return {name: Gain(*row) for name, *row in rows}


def beats_guessing(predictions: Predictions) -> bool:
    """Whether ROC AUC (without scores, kappa) is three standard errors above that of chance."""
    truth = predictions.truth
    counts = _independent_rows(truth)
    rows = counts.sum()
    if not predictions.rankings:
        called = np.bincount(predictions.predicted, minlength=len(counts))
        luck = truth.counts @ called / len(truth.labels) ** 2
        return bool(measure(predictions, "kappa") > 3 * np.sqrt(luck / (1 - luck + 1e-12) / rows))
    own = counts[list(predictions.rankings)]
    variance = (rows + 1) / np.maximum(12 * own * (rows - own), 1)
    return bool(measure(predictions, "roc_auc") > 0.5 + 3 * np.sqrt(variance.sum()) / len(own))


def _independent_rows(truth: Truth) -> Floats:
    """Per class. A group's rows are taken to be as alike as they could be (Kish's rule)."""
    counts = truth.counts.astype(float)
    if truth.groups is None:
        return counts
    examples, sizes = _kinds(truth)
    return counts**2 / np.maximum(np.bincount(truth.labels[examples], sizes**2, len(counts)), 1)
