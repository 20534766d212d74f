"""Fit each train file, model and strategy as given, and set the results side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from balance_cli.errors import InputError, UsageError
from balance_cli.evaluation.calibration import prior_corrected
from balance_cli.evaluation.folds import Fold, Trial, cross_validate
from balance_cli.evaluation.strategies import NONE, Approach, Strategy, parse_strategy, predict
from balance_cli.evaluation.thresholds import Goal
from balance_cli.operations.evaluate.results import Findings, Result
from balance_cli.operations.evaluate.study import Study, Training
from balance_cli.operations.evaluate.verdicts import against_first
from balance_cli.operations.outcome import Document
from balance_cli.operations.partition import make_folds
from balance_cli.runtime.workers import on_cluster
from balance_cli.sampling.arrays import Floats, Rows, every_row
from balance_cli.sampling.quotas import wanted_counts
from balance_cli.settings import MODELS, Evaluating

FOLDS = 5


def side_by_side(study: Study, asked: Evaluating, seed: int) -> Findings:
    if on_cluster():
        raise UsageError(
            "one model's fit cannot be spread over a cluster; the folds of --compare can.",
            "Add --compare, or drop --scheduler.",
        )
    strategies = [parse_strategy(text) for text in asked.strategy] or [NONE]
    results, rows = {}, every_row(0)
    for training in study.trainings:
        file_name = None if asked.strategy else training.data.file.path
        approaches = name_approaches(asked, strategies, file_name)
        trials: Sequence[Trial | InputError | None] = [None] * len(approaches)
        if study.test is None or isinstance(study.threshold, Goal):
            folds = folds_of(training, asked, seed)
            run = partial(cross_validate, sample=training.sample, truth=training.truth)
            trials = run(list(approaches.values()), folds=folds, goal=study.threshold, seed=seed)
            rows = fold_rows(folds)
        for (name, approach), trial in zip(approaches.items(), trials, strict=True):
            if isinstance(trial, InputError):
                raise trial
            if trial and study.test is None:
                results[name] = from_folds(trial)
                continue
            assert training.test_features is not None
            output = predict(approach, training.sample, training.test_features, seed)
            result = from_test(study, training, output, trial)
            results[name] = replace(result, adjusted=_corrected(training, approach, output))
    details = study_details(study, asked) | against_first(results, asked.cascade, seed)
    return findings_of(study, results, rows, details)


def name_approaches(
    asked: Evaluating, strategies: Sequence[Strategy], name: str | None = None
) -> dict[str, Approach]:
    """By the given name or else the strategy's, with the model in front if there are several."""
    models = list(dict.fromkeys(asked.model)) or [MODELS[0]]
    approaches = {}
    for model, strategy, cascade in product(models, strategies, {False, asked.cascade}):
        label = f"{model}/" * (len(models) > 1) + (name or strategy.name) + "+cascade" * cascade
        approaches[label] = Approach(model, strategy, cascade)
    return approaches


def folds_of(training: Training, asked: Evaluating, seed: int) -> list[Fold]:
    data = training.data
    cuts = make_folds(data, data.splitting, asked.folds or FOLDS, seed).cuts
    return [(cut["train"], cut["valid"]) for cut in cuts]


def fold_rows(folds: list[Fold]) -> Rows:
    return np.concatenate([valid for _, valid in folds])


def from_folds(trial: Trial) -> Result:
    untuned = trial.truth.judge(trial.output) if trial.was_tuned else None
    return Result(trial.tuned, trial.threshold, untuned, trial.output)


def from_test(study: Study, training: Training, output: Floats, trial: Trial | None) -> Result:
    truth = study.truth
    fixed = study.threshold if isinstance(study.threshold, float) else truth.default_threshold
    threshold = trial.threshold if trial else fixed
    untuned = truth.judge(output) if trial and trial.was_tuned else None
    return Result(truth.judge(output, threshold), threshold, untuned, output, {}, training.shared)


def _corrected(training: Training, approach: Approach, output: Floats) -> dict[str, Floats]:
    """Only random undersampling moves the odds by a known amount."""
    sample, labels, record = training.sample, training.data.labels, training.data.file.record
    before = after = sample.counts
    if sample.values is not None or approach.strategy.method not in ("none", "undersample"):
        return {}
    if approach.strategy.method == "undersample":
        after = wanted_counts(before, sample.names, approach.strategy.ratio, {}, adds=False)
    if record and record.role == "resampled":
        methods = {(s["command"], s.get("method")) for s in record.steps if s["command"] != "split"}
        at = labels.index_of(list(record.original))
        if methods != {("undersample", "random")} or None in at or not training.data.file.intact:
            return {}
        before = np.bincount(np.array(at), list(record.original.values()), len(sample.names))
    return {} if (before == after).all() else {"corrected": prior_corrected(output, before, after)}


def study_details(study: Study, asked: Evaluating) -> Document:
    data = study.trainings[0].data
    return {
        "target": data.labels.column,
        "models": list(dict.fromkeys(asked.model)) or [MODELS[0]],
        "test": study.test.file.path if study.test else None,
        "carried": data.carried,
        **({"bins": data.labels.edges} if data.labels.edges else {}),
    }


def findings_of(
    study: Study, results: dict[str, Result], fold_rows: Rows, details: Document
) -> Findings:
    data = study.test or study.trainings[0].data
    rows = every_row(len(data.table)) if study.test else fold_rows
    values = data.labels.take(rows).values
    scored_on = "test" if study.test else "folds"
    return Findings(
        data.labels.names, results, scored_on, data.table.in_source(rows), details, values
    )
