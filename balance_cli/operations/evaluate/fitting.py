"""Fit each train file, model and strategy as given, and set the results side by side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from balance_cli.errors import UsageError
from balance_cli.evaluation.calibration import prior_corrected
from balance_cli.evaluation.folds import Fold, Trial, cross_validate
from balance_cli.evaluation.strategies import NONE, Approach, Strategy, parse_strategy, predict
from balance_cli.evaluation.thresholds import Goal
from balance_cli.operations.dataset import Dataset
from balance_cli.operations.evaluate.results import Findings, Result
from balance_cli.operations.evaluate.study import Study, Training
from balance_cli.operations.evaluate.verdicts import against_first
from balance_cli.operations.outcome import Document
from balance_cli.operations.partition import make_folds
from balance_cli.runtime.workers import on_cluster
from balance_cli.sampling.arrays import Counts, Floats, every_row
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
    results: dict[str, Result] = {}
    for training in study.trainings:
        file_name = None if asked.strategy else training.data.file.path
        approaches = name_approaches(asked, strategies, file_name)
        needs_folds = study.test is None or isinstance(study.threshold, Goal)
        folds = folds_of(training, asked, seed) if needs_folds else []
        trials = _trials(study, training, approaches, folds, seed) if folds else {}
        for name, approach in approaches.items():
            if training.test_features is None:
                result = from_folds(trials[name])
            else:
                output = predict(approach, training.sample, training.test_features, seed)
                result = from_test(study, training, output, trials.get(name))
            results[name] = _corrected(result, training, approach)
    details = study_details(study, asked) | against_first(results, asked.cascade, seed)
    return findings_of(study, results, folds, details)


def _trials(
    study: Study, training: Training, approaches: dict[str, Approach], folds: list[Fold], seed: int
) -> dict[str, Trial]:
    trials, failures = cross_validate(
        approaches, training.sample, training.truth, folds, study.threshold, seed
    )
    for failure in failures.values():
        raise failure
    return trials


def _models(asked: Evaluating) -> list[str]:
    return list(dict.fromkeys(asked.model)) or [MODELS[0]]


def name_approaches(
    asked: Evaluating, strategies: Sequence[Strategy], name: str | None = None
) -> dict[str, Approach]:
    """By the given name or else the strategy's, with the model in front if there are several."""
    models = _models(asked)
    approaches = {}
    for model, strategy, cascade in product(models, strategies, (False, asked.cascade)):
        label = f"{model}/" * (len(models) > 1) + (name or strategy.name) + "+cascade" * cascade
        approaches[label] = Approach(model, strategy, cascade)
    return approaches


def folds_of(training: Training, asked: Evaluating, seed: int) -> list[Fold]:
    data = training.data
    cuts = make_folds(data, data.splitting, asked.folds or FOLDS, seed).cuts
    return [(cut["train"], cut["valid"]) for cut in cuts]


def from_folds(trial: Trial) -> Result:
    untuned = trial.truth.judge(trial.output) if trial.was_tuned else None
    return Result(trial.tuned, trial.threshold, untuned, trial.output)


def from_test(study: Study, training: Training, output: Floats, trial: Trial | None) -> Result:
    truth = study.truth
    fixed = study.threshold if isinstance(study.threshold, float) else truth.default_threshold
    threshold = trial.threshold if trial else fixed
    untuned = truth.judge(output) if trial and trial.was_tuned else None
    return Result(truth.judge(output, threshold), threshold, untuned, output, {}, training.shared)


def _corrected(result: Result, training: Training, approach: Approach) -> Result:
    """Only random undersampling moves the odds by a known amount."""
    sample, strategy = training.sample, approach.strategy
    before, after = _counts_before_undersampling(training.data), sample.counts
    if strategy.method == "undersample":
        after = wanted_counts(after, sample.names, strategy.ratio, {}, adds=False)
    elif strategy.method != "none":
        return result
    if (
        before is None
        or result.output is None
        or sample.values is not None
        or (before == after).all()
    ):
        return result
    return replace(result, adjusted={"corrected": prior_corrected(result.output, before, after)})


def _counts_before_undersampling(data: Dataset) -> Counts | None:
    """None if anything else has been done to the file."""
    if not (record := data.file.record) or record.role != "resampled":
        return data.labels.counts
    done = {(step["command"], step.get("method")) for step in record.steps}
    only_undersampled = done <= {("split", None), ("undersample", "random")} and data.file.intact
    return data.original_counts() if only_undersampled else None


def study_details(study: Study, asked: Evaluating) -> Document:
    data = study.trainings[0].data
    return {
        "target": data.labels.column,
        "models": _models(asked),
        "test": study.test.file.path if study.test else None,
        "carried": data.carried,
        **({"bins": data.labels.edges} if data.labels.edges else {}),
    }


def findings_of(
    study: Study, results: dict[str, Result], folds: list[Fold], details: Document
) -> Findings:
    data = study.test or study.trainings[0].data
    rows = every_row(len(data.table)) if study.test else np.concatenate([v for _, v in folds])
    values = data.labels.take(rows).values
    scored_on = "test" if study.test else "folds"
    return Findings(
        data.labels.names, results, scored_on, data.table.in_source(rows), details, values
    )
