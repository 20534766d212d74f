"""Cross-validation. Each fold is scaled, encoded and resampled on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from balance_cli.errors import InputError
from balance_cli.evaluation.judging import Truth
from balance_cli.evaluation.metrics import Scored, measure
from balance_cli.evaluation.strategies import Approach, Sample, predict
from balance_cli.evaluation.thresholds import Goal, tune
from balance_cli.runtime import remarks
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Codes, Floats, Rows

Fold = tuple[Rows, Rows]  # train and validation rows


@dataclass(frozen=True)
class Trial:
    """One approach's out-of-fold answers, pooled over the folds."""

    output: Floats
    truth: Truth
    fold: Codes
    tuned: Scored  # each fold at a threshold chosen on the others
    threshold: float | None  # chosen on all of them, for new rows
    was_tuned: bool = False

    def spread(self, metric: str) -> float:
        """The standard deviation over the folds in which the metric is defined."""
        folds = (self.tuned.take(np.flatnonzero(self.fold == f)) for f in np.unique(self.fold))
        mixed = (fold for fold in folds if (fold.truth != fold.truth[0]).any())
        figures = np.array([measure(fold, only=metric)[metric] for fold in mixed], float)
        figures = figures[~np.isnan(figures)]
        return float(figures.std(ddof=1)) if len(figures) > 1 else np.nan


def cross_validate(
    approaches: Mapping[str, Approach],
    sample: Sample,
    truth: Truth,
    folds: Sequence[Fold],
    goal: float | Goal | None,
    seed: int,
) -> tuple[dict[str, Trial], dict[str, InputError]]:
    """A trial of each approach that can run on this data, and why the others cannot."""
    work = [(approach, fold) for approach in approaches.values() for fold in folds]
    outputs = iter(
        list(each(partial(_run_fold, sample, seed), work, "Cross-validating", "processes"))
    )
    pooled = truth.take(np.concatenate([valid for _, valid in folds]))
    fold = np.arange(len(folds)).repeat([len(valid) for _, valid in folds])
    trials, failures = {}, {}
    for name in approaches:
        answers = []
        for output in islice(outputs, len(folds)):
            if isinstance(output, InputError):
                failures[name] = output
            else:
                answers.append(output)
        if name not in failures:
            trials[name] = _trial(np.concatenate(answers), pooled, fold, goal)
    return trials, failures


def _run_fold(sample: Sample, seed: int, item: tuple[Approach, Fold]) -> Floats | InputError:
    approach, (train, valid) = item
    with remarks.collecting():  # what one fold decides is no news about the file
        try:
            return predict(approach, sample.alone(train), sample.features.take(valid), seed)
        except InputError as error:
            return error


def _trial(output: Floats, truth: Truth, fold: Codes, goal: float | Goal | None) -> Trial:
    if goal is None:
        return Trial(output, truth, fold, truth.judge(output), truth.default_threshold)
    scores, is_positive = output[:, truth.positive], truth.labels == truth.positive
    with remarks.collecting():
        tuned = [tune(goal, scores[fold != f], is_positive[fold != f]) for f in np.unique(fold)]
    scored = truth.judge(output, np.array(tuned)[fold])
    return Trial(
        output, truth, fold, scored, tune(goal, scores, is_positive), isinstance(goal, Goal)
    )
