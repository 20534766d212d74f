"""`--compare`: choose a strategy by cross-validation, then score it once on the test file."""

from dataclasses import replace
from functools import partial

from balance_cli.errors import UsageError
from balance_cli.evaluation.calibration import calibrated
from balance_cli.evaluation.choice import Choice, choose
from balance_cli.evaluation.folds import Trial, cross_validate
from balance_cli.evaluation.metrics import BY_ERROR, BY_RANK, METRICS, measure
from balance_cli.evaluation.strategies import NONE, Approach, default_field, parse_strategy, predict
from balance_cli.evaluation.thresholds import goal_for
from balance_cli.operations.evaluate import fitting
from balance_cli.operations.evaluate.gates import metric_named
from balance_cli.operations.evaluate.reproducing import how_to_reproduce
from balance_cli.operations.evaluate.results import Findings, Result, number, numbers
from balance_cli.operations.evaluate.study import Study
from balance_cli.operations.evaluate.verdicts import on_comparison
from balance_cli.operations.outcome import Document
from balance_cli.runtime.remarks import warn
from balance_cli.runtime.workers import each
from balance_cli.settings import Evaluating


def compare(study: Study, asked: Evaluating, seed: int) -> Findings:
    (training,) = study.trainings
    metric = _metric(study, asked)
    field = [parse_strategy(text) for text in asked.strategy] or default_field(
        training.sample.counts
    )
    approaches = fitting.name_approaches(asked, [NONE, *field])
    goal = study.threshold
    if goal is None and study.truth.takes_threshold:
        goal = goal_for(metric)
    folds = fitting.folds_of(training, asked, seed)
    trials, failures = cross_validate(
        approaches, training.sample, training.truth, folds, goal, seed
    )
    plain = [name for name, approach in approaches.items() if approach == Approach(approach.model)]
    for name, failure in failures.items():
        if name in plain:
            raise failure
        warn(f"Skipped {name}: in some fold, {failure.cause}")
    choice = choose(trials, plain, metric, seed)

    finalists = {name: approaches[name] for name in (choice.winner, choice.baseline)}
    on_folds = {name: fitting.from_folds(trials[name]) for name in [*finalists, *choice.ranking]}
    on_folds |= {name: _calibrated(on_folds[name], trials[name]) for name in finalists}
    on_test = _on_test(study, finalists, trials, seed)
    cv = {
        name: _cv_row(on_folds[name], trials[name], metric, choice, name) for name in choice.ranking
    }
    threshold = trials[choice.winner].threshold
    details = fitting.study_details(study, asked) | {
        "best": choice.winner,
        "baseline": choice.baseline,
        "metric": metric,
        "folds": len(folds),
        "cv": cv,
        "skipped": {name: failure.cause for name, failure in failures.items()},
        "verdict": on_comparison(choice, cv, metric, on_test, seed),
        "reproduce": how_to_reproduce(study, asked, finalists[choice.winner], threshold, seed),
    }
    results = on_test or {name: on_folds[name] for name in finalists}
    return replace(fitting.findings_of(study, results, folds, details), drawn=on_folds)


def _on_test(
    study: Study, finalists: dict[str, Approach], trials: dict[str, Trial], seed: int
) -> dict[str, Result]:
    (training,) = study.trainings
    if training.test_features is None:
        return {}
    fit = partial(predict, train=training.sample, test=training.test_features, seed=seed)
    outputs = each(fit, list(finalists.values()), "Fitting", "processes")
    return {
        name: _calibrated(fitting.from_test(study, training, output, trials[name]), trials[name])
        for name, output in zip(finalists, outputs, strict=True)
    }


def _metric(study: Study, asked: Evaluating) -> str:
    metric = metric_named(asked.metric or "f1", METRICS)
    binned = study.truth.values is not None
    if metric in ((*BY_RANK, "brier") if binned else BY_ERROR):
        kind = "a binned target" if binned else "classes"
        raise UsageError(f"--metric {metric} does not apply to {kind}.", "Choose another.")
    return metric


def _calibrated(result: Result, trial: Trial) -> Result:
    if result.output is None or trial.truth.values is not None:
        return result
    adjusted = calibrated(result.output, trial.output, trial.truth.labels)
    return replace(result, adjusted={"calibrated": adjusted})


def _cv_row(result: Result, trial: Trial, metric: str, choice: Choice, name: str) -> Document:
    row = numbers(measure(result.scored))
    row |= {"threshold": trial.threshold, "spread": number(trial.spread(metric))}
    if result.untuned:
        row["untuned"] = numbers(measure(result.untuned))
    if gain := choice.gains.get(name):
        row |= {"gain": gain.size, "gain_interval": [gain.low, gain.high]}
        row["beyond_noise"] = gain.beyond_noise
    return row
