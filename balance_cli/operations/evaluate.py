"""Did resampling help? For models fitted here, or for the user's own predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from balance_cli.errors import UsageError
from balance_cli.evaluation import scoring, study, verdicts
from balance_cli.evaluation.fitting import Sample
from balance_cli.evaluation.gates import Gate, missed_gates, parse_gates
from balance_cli.evaluation.metrics import METRICS, metric_named
from balance_cli.evaluation.models import Model, choose_models
from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Comparison, Evaluation
from balance_cli.evaluation.strategies import NONE, default_field, parse_strategy
from balance_cli.evaluation.thresholds import Goal, goal_for, parse_threshold
from balance_cli.operations import guard, leaks, samples
from balance_cli.operations.dataset import Dataset, load_dataset
from balance_cli.operations.inputs import Input
from balance_cli.operations.own_predictions import read_predictions
from balance_cli.operations.partition import check_separating, make_folds
from balance_cli.operations.separation import following
from balance_cli.runtime.workers import refuse_on_cluster
from balance_cli.settings import Evaluating, Separating, flag_of, only_with, options_given, part_of

FOLDS = 5
NEEDS_TRAINING = (
    "test", "model", "compare", "strategy", "folds", "metric", "cascade", "save_predictions",
    "ignore", "categorical", "numeric", "time", "date_format", "duplicates", "no_group",
)  # fmt: skip


def evaluate(
    trains: Sequence[Input],
    test: Input | None,
    predictions: Input | None,
    models: Sequence[Any],
    asked: Evaluating,
) -> Evaluation:
    if not predictions:
        return _of_models(trains, test, choose_models(models), asked)
    given = options_given(asked) | {"test": test, "model": models}
    unusable = [flag_of(name) for name in NEEDS_TRAINING if given.get(name)]
    if extra := unusable + [train.name for train in trains]:
        raise UsageError(f"--predictions fits no model, so {extra[0]} does not apply.", "Drop it.")
    if not asked.pred and not asked.score:
        raise UsageError("--predictions needs a column.", "Pass --pred COL or --score COL.")
    only_with(asked, "score", "plot threshold")
    gates = parse_gates(asked)
    guard.allow_testing(predictions, may_have_changed=True)
    data = following(load_dataset(predictions, asked), part_of(asked, Separating))
    found = read_predictions(data, asked)
    result = _scored(data, found, None, predictions, gates, asked.seed)
    return replace(result, scored_on="predictions", agreement=scoring.agreement(found) or None)


def _of_models(
    trains: Sequence[Input], test: Input | None, models: dict[str, Model], asked: Evaluating
) -> Evaluation:
    gates, seed = parse_gates(asked), asked.seed
    strategies = [parse_strategy(text) for text in asked.strategy]
    metric = metric_named(asked.metric or "f1") if asked.compare else None
    threshold = parse_threshold(asked.threshold) if asked.threshold else None
    needs_folds = asked.compare or not test or isinstance(threshold, Goal)
    _check_options(trains, test, asked, needs_folds)

    plainest, datasets, held_out = samples.load_alike(trains, test, asked)
    first = datasets[plainest]
    positive = samples.choose_positive(first, held_out, asked.positive)
    _check_fits_target(first, positive, metric, asked)
    if metric:
        strategies = [NONE, *(strategies or default_field(first.labels.counts))]
        if threshold is None and positive is not None and not first.labels.edges:
            threshold = goal_for(metric)
    named = any(model.inputs == "table" for model in models.values())
    tests: list[Sample | None] = [None] * len(datasets)
    if held_out:
        whole = [samples.held_out_sample(held_out, data, positive) for data in datasets]
        unseen, shared = leaks.unseen_rows(datasets, held_out, asked)
        tests = [
            Sample(sample.features.take(unseen), sample.truth.take(unseen), shared_rows=count)
            for sample, count in zip(whole, shared, strict=True)
        ]
    found: dict[str, Predictions] = {}
    for place, data in enumerate(datasets):
        folds, units = [], None
        if needs_folds:
            made = make_folds(data, asked.folds or FOLDS, seed, rebins=False)
            folds = [(cut["train"], cut["valid"]) for cut in made.cuts]
            data, units = made.data, None if made.units.leaders.all() else made.units.first
            datasets[place] = data
        if place == plainest:
            leaks.report_giveaways(data, [held_out] if held_out else [])
        name = None if strategies else data.input.key
        predictions, comparison = study.run(
            study.Study(
                study.name_candidates(models, strategies or [NONE], asked.cascade, name),
                samples.train_sample(data, positive, named, units),
                tests[place],
                folds,
                threshold,
                metric,
                seed,
            )
        )
        found |= predictions
    result = _scored(first, found, comparison, test, gates, seed)
    left_out = len(held_out.table) - len(unseen) if held_out else None
    return replace(result, models=list(models), carried=datasets[0].carried, left_out=left_out)


def _scored(
    data: Dataset,
    found: dict[str, Predictions],
    comparison: Comparison | None,
    test: Input | None,
    gates: list[Gate],
    seed: int,
) -> Evaluation:
    truth = next(iter(found.values())).truth
    results = {name: scoring.score(predictions, seed) for name, predictions in found.items()}
    if comparison:
        verdict = verdicts.on_comparison(comparison, found if test else {}, seed)
    else:
        verdict = verdicts.against_first(found, seed)
    gated = {comparison.best: results[comparison.best]} if comparison else results
    return Evaluation(
        target=data.labels.column,
        positive=None if truth.positive is None else truth.classes[truth.positive],
        scored_on="test" if test else "folds",
        test=test.key if test else None,
        classes=dict(zip(truth.classes, truth.counts.tolist(), strict=True)),
        bins=data.labels.edges,
        results=results,
        comparison=comparison,
        verdict=verdict or None,
        predictions=found,
        missed=missed_gates(gates, gated),
    )


def _check_options(
    trains: Sequence[Input], test: Input | None, asked: Evaluating, needs_folds: bool
) -> None:
    if asked.pred or asked.score:
        raise UsageError("--pred and --score apply only with --predictions FILE.", "Add that.")
    if not trains:
        raise UsageError("nothing to evaluate.", "Name a train file, or pass --predictions FILE.")
    if len(trains) > 1 and (asked.compare or asked.strategy):
        raise UsageError(
            "--compare and --strategy do their own resampling, from one train file.",
            "Name only the unresampled one.",
        )
    only_with(asked, "compare", "metric")
    guard.allow_inputs(trains)
    check_separating(asked)
    if (asked.folds or asked.time) and not needs_folds:
        flag = "--folds" if asked.folds else "--time"
        raise UsageError(f"{flag} does not apply: nothing is cross-validated.", "Add --compare.")
    if not asked.compare:
        remedy = "Add --compare, or drop --scheduler."
        refuse_on_cluster("one model's fit", "only the folds of --compare can", remedy)
    for train in trains:
        guard.allow_training(train, cross_validates=needs_folds)
        if test:
            guard.allow_testing(test)
            guard.allow_pair(train, test)
    if len(trains) > 1 and not test:
        raise UsageError("several train files need the same rows to score.", "Pass --test FILE.")


def _check_fits_target(
    data: Dataset, positive: int | None, metric: str | None, asked: Evaluating
) -> None:
    binned = bool(data.labels.edges)
    if metric and METRICS[metric].reads in (("ranks", "probabilities") if binned else ("errors",)):
        kind = "a binned target" if binned else "classes"
        raise UsageError(f"--metric {metric} does not apply to {kind}.", "Choose another.")
    if asked.cascade and not binned:
        raise UsageError("--cascade needs a numeric target cut into bins.", "Pass --bins.")
    if binned and (asked.threshold or asked.plot):
        flag = "--threshold" if asked.threshold else "--plot"
        raise UsageError(f"{flag} needs scores, and a binned target has estimates.", "Drop it.")
    if asked.threshold and positive is None:
        raise UsageError(
            f"--threshold needs a positive class, and there are {len(data.labels.names)} classes.",
            "Name one with --positive, or drop it.",
        )
