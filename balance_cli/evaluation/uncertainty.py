"""How much of a figure is luck: bootstrap intervals, and paired comparisons."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance_cli.evaluation.metrics import BY_COUNTS, LOWER_IS_BETTER, Figures, Scored, measure
from balance_cli.sampling.arrays import Codes, Counts, Floats, Rows, blocks
from balance_cli.sampling.chance import Chance, mix

SAMPLES = 1000
CONFIDENCE = 95
MAX_WEIGHTS = 4_000_000  # held at a time
SCORE_BINS = 200
ERROR_BINS = 2000


class Gain(NamedTuple):
    """How much better than the baseline; positive is better, whichever way the metric runs."""

    size: float
    low: float
    high: float
    beyond_noise: bool


def _samples(counts: Counts, chance: Chance) -> Iterator[Floats]:
    """How often each kind of row is drawn, in batches of bootstrap samples."""
    generator = np.random.default_rng(chance.seed)
    for block in blocks(SAMPLES, MAX_WEIGHTS // len(counts) + 1):
        size = block.stop - block.start
        yield generator.multinomial(counts.sum(), counts / counts.sum(), size).astype(float)


def _kinds(*columns: Codes) -> tuple[Rows, Counts]:
    """One row for each combination of values, and how many rows it stands for."""
    sizes = [int(column.max()) + 1 for column in columns]
    if np.prod(sizes, dtype=float) <= 10_000_000:
        kind = np.ravel_multi_index(columns, sizes)
        counts = np.bincount(kind)
        example = np.zeros(len(counts), np.intp)
        example[kind] = np.arange(len(kind))
        return example[counts > 0], counts[counts > 0]
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = mix(keys + column.astype(np.uint64) + np.uint64(1))
    _, example, counts = np.unique(keys, return_index=True, return_counts=True)
    return example, counts


def _binned(values: Floats, edges_from: list[Floats], bins: int) -> Codes:
    spaced = [
        np.sort(v[:: len(v) // 50_000 + 1])[:: min(len(v), 50_000) // bins + 1] for v in edges_from
    ]
    return np.searchsorted(np.unique(np.concatenate(spaced)), values, side="right")


def intervals(scored: Scored, exact: Figures, chance: Chance) -> dict[str, tuple[float, float]]:
    """Percentile intervals. Rows with nearly the same score are drawn as one kind, for speed."""
    columns = [scored.truth, scored.predicted]
    scored = replace(scored, scores=scored.scores if scored.positive is not None else None)
    if scored.scores is not None:
        positives = scored.scores[scored.truth == scored.positive]
        columns.append(_binned(scored.scores, [scored.scores, positives], SCORE_BINS))
        scored = replace(scored, scores=columns[-1] + 2.0)  # ranks, and plainly no probabilities
    if scored.errors is not None:
        columns.append(_binned(scored.errors, [scored.errors], ERROR_BINS))
    examples, counts = _kinds(*columns)
    kinds = scored.take(examples)
    coarse = measure(kinds, counts[None].astype(float))
    draws = [measure(kinds, weights) for weights in _samples(counts, chance)]
    result = {}
    for name in exact:
        figures = np.concatenate([np.atleast_1d(draw[name]) for draw in draws])
        if len(figures := figures[~np.isnan(figures)]) and not np.isnan(exact[name]):
            ends = np.percentile(figures, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2])
            low, high = ends + float(exact[name] - coarse[name][0])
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
        examples, counts = _kinds(baseline.truth, *(one.predicted for one in everyone))
        everyone = [one.take(examples) for one in everyone]
    drawn = np.concatenate([differences(weights) for weights in _samples(counts, chance)], axis=1)
    error = np.maximum(drawn.std(1), 1e-12)
    luckiest = ((drawn - drawn.mean(1, keepdims=True)) / error[:, None]).max(0, initial=0)
    bar = np.percentile(luckiest, CONFIDENCE) * error
    low, high = np.percentile(drawn, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2], axis=1)
    columns = (sizes, low, high, sizes > bar + 1e-12)
    return [Gain(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def beats_guessing(scored: Scored) -> bool:
    """Whether ROC AUC (without scores, kappa) is three standard errors above that of chance."""
    counts = np.bincount(scored.truth).astype(float)
    rows = counts.sum()
    if not scored.rankings:
        luck = (
            counts @ np.bincount(scored.predicted, minlength=len(counts))[: len(counts)] / rows**2
        )
        return bool(
            measure(scored, only="kappa")["kappa"] > 3 * np.sqrt(luck / (1 - luck + 1e-12) / rows)
        )
    own = counts[[label for label in scored.rankings if label < len(counts)]]
    variance = (rows + 1) / np.maximum(12 * own * (rows - own), 1)
    error = np.sqrt(variance.sum()) / max(len(own), 1)
    return bool(measure(scored, only="roc_auc")["roc_auc"] > 0.5 + 3 * error)
