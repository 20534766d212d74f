"""Cross-validation. Each fold is scaled, encoded and resampled on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from balance_cli.errors import InputError
from balance_cli.evaluation.fitting import Candidate, Sample, predict
from balance_cli.evaluation.metrics import measure
from balance_cli.evaluation.predictions import Predictions, Truth, decide
from balance_cli.evaluation.thresholds import Goal, tune
from balance_cli.runtime import remarks
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Codes, Floats, Rows, blocks

Fold = tuple[Rows, Rows]  # train and validation rows


def cross_validate(
    candidates: Mapping[str, Candidate],
    sample: Sample,
    folds: Sequence[Fold],
    threshold: float | Goal | None,
    seed: int,
) -> tuple[dict[str, Predictions], dict[str, InputError]]:
    """The pooled out-of-fold predictions of each candidate that can run, and why others cannot."""
    work = [(candidate, fold) for candidate in candidates.values() for fold in folds]
    outputs = list(each(partial(_run_fold, sample, seed), work, "Cross-validating", "processes"))
    truth = sample.truth.take(np.concatenate([valid for _, valid in folds]))
    fold = np.arange(len(folds)).repeat([len(valid) for _, valid in folds])
    predictions, failures = {}, {}
    for name, own in zip(candidates, blocks(len(work), len(folds)), strict=True):
        if errors := [output for output in outputs[own] if isinstance(output, InputError)]:
            failures[name] = errors[0]
        else:
            output = np.concatenate([np.asarray(output) for output in outputs[own]])
            predictions[name] = replace(_decided(truth, output, fold, threshold), fold=fold)
    return predictions, failures


def _run_fold(sample: Sample, seed: int, item: tuple[Candidate, Fold]) -> Floats | InputError:
    candidate, (train, valid) = item
    with remarks.collecting():  # what a method decides in one fold is no news about the table
        try:
            return predict(candidate, sample.alone(train), sample.features.take(valid), seed)
        except InputError as error:
            return error


def _decided(truth: Truth, output: Floats, fold: Codes, goal: float | Goal | None) -> Predictions:
    """Each fold at a threshold tuned on the others. New rows get one tuned on all of them."""
    if not isinstance(goal, Goal):
        return decide(truth, output, goal)
    scores, is_positive = output[:, truth.positive], truth.labels == truth.positive
    with remarks.collecting():
        own = [tune(goal, scores[fold != f], is_positive[fold != f]) for f in np.unique(fold)]
    predictions = decide(truth, output, np.array(own)[fold])
    return replace(predictions, threshold=tune(goal, scores, is_positive), tuned=True)


def spread(predictions: Predictions, metric: str) -> float:
    """The standard deviation over the folds in which the metric is defined."""
    assert predictions.fold is not None
    folds = (predictions.take(np.flatnonzero(predictions.fold == f)) for f in set(predictions.fold))
    mixed = (fold for fold in folds if np.count_nonzero(fold.truth.counts) > 1)
    figures = np.array([measure(fold, metric) for fold in mixed], float)
    figures = figures[~np.isnan(figures)]
    return float(figures.std(ddof=1)) if len(figures) > 1 else np.nan
