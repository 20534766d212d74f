"""Did resampling help? For models fitted here, or for the user's own predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from balance_cli.errors import UsageError
from balance_cli.evaluation import scoring, study, verdicts
from balance_cli.evaluation.gates import missed_by_guessing, missed_gates, parse_gates
from balance_cli.evaluation.goals import Goal, Top, goal_for
from balance_cli.evaluation.guessing import trivial_costs, trivial_figures, trivial_name
from balance_cli.evaluation.metrics import metric_named
from balance_cli.evaluation.models import COMPARED_MODELS
from balance_cli.evaluation.predictions import Predictions, Stakes
from balance_cli.evaluation.results import Comparison, CostSummary, Evaluation, Guessing
from balance_cli.evaluation.strategies import NONE, default_field
from balance_cli.evaluation.subgroups import by_level
from balance_cli.operations import guard, leaks, plans, samples
from balance_cli.operations.carrying import kept_columns, read_levels
from balance_cli.operations.dataset import Dataset
from balance_cli.operations.inputs import Input
from balance_cli.operations.own_predictions import read_predictions
from balance_cli.runtime.remarks import note
from balance_cli.runtime.workers import refuse_on_cluster
from balance_cli.sampling.catalog import needs_features
from balance_cli.settings import Evaluating, flag_of, only_with, options_given

NEEDS_TRAINING = (
    "test", "model", "param", "compare", "strategy", "folds", "metric", "cascade",
    "ignore", "categorical", "numeric", "time", "date_format", "duplicates", "no_group",
    "stratify", "stable_by", "gap", "text",
)  # fmt: skip
ONLY_FOR_FOLDS = ("folds", "time", "date_format", "gap", "stratify", "stable_by")


class Tables(NamedTuple):
    trains: Sequence[Input]
    test: Input | None
    valid: Input | None
    predictions: Input | None

    @property
    def scored(self) -> Input:
        return self.predictions or self.test or self.trains[0]


def evaluate(tables: Tables, models: Sequence[Any], asked: Evaluating) -> Evaluation:
    metric = metric_named(asked.metric) if asked.metric else None
    gates = parse_gates(asked)
    stakes = plans.stakes_of(asked, [metric, *(gate.metric for gate in gates)])
    if not (tables.trains or tables.predictions):
        raise UsageError("nothing to evaluate.", "Name a train file, or pass --predictions FILE.")
    only_with(asked, "save_predictions", "keep")
    kept_columns(tables.scored.table, asked.keep)
    levels = read_levels(tables.scored.table, asked.by)
    if tables.predictions:
        result = _of_predictions(tables, models, stakes, asked)
    else:
        result = _of_models(tables, models, metric, stakes, asked)
    results, found = dict(result.results), result.predictions
    for name, one in found.items() if levels else ():
        by = {
            column: by_level(one, codes[one.truth.rows], names, result.main_metric, asked.seed)
            for column, (codes, names) in levels.items()
        }
        results[name] = replace(results[name], by=by)
    gated = [result.best] if result.best else list(found)
    missed = missed_gates(gates, {name: results[name] for name in gated})
    missed += missed_by_guessing(gates, {name: found[name] for name in gated}, result.comparison)
    return replace(
        result, results=results, missed=missed, valid=tables.valid.key if tables.valid else None
    )


def _of_predictions(
    tables: Tables, models: Sequence[Any], stakes: Stakes, asked: Evaluating
) -> Evaluation:
    given = options_given(asked) | {"test": tables.test, "model": models}
    unusable = [flag_of(name) for name in NEEDS_TRAINING if given.get(name)]
    if extra := unusable + [train.name for train in tables.trains]:
        raise UsageError(f"--predictions fits no model, so {extra[0]} does not apply.", "Drop it.")
    if not asked.pred and not asked.score:
        raise UsageError("--predictions needs a column.", "Pass --pred COL or --score COL.")
    only_with(asked, "score", "plot threshold save_predictions")
    if tables.valid and not asked.score:
        raise UsageError("--valid applies only with --score.", "Add that, or drop it.")
    data, found = read_predictions(tables.scored, tables.valid, stakes, asked)
    result = _scored(data, found, None, tables.scored, asked)
    return replace(result, scored_on="predictions", agreement=scoring.agreement(found) or None)


def _of_models(
    tables: Tables, models: Sequence[Any], metric: str | None, stakes: Stakes, asked: Evaluating
) -> Evaluation:
    trains, test, valid, _ = tables
    picks_model = asked.compare and not models
    plan = plans.make_plan(
        COMPARED_MODELS if picks_model else models, asked.strategy, asked, trains
    )
    plan = replace(plan, metric=metric, picks_model=picks_model, may_stop=not asked.strategy)
    needs_folds = asked.compare or not test or (isinstance(plan.threshold, Goal) and not valid)
    _check_options(tables, asked, needs_folds)
    plainest, datasets, (held_out, validation) = samples.load_alike(trains, [test, valid], asked)
    question = samples.Question(
        samples.choose_positive(datasets[plainest], held_out, asked.positive), stakes
    )
    plan = _completed(plan, datasets[plainest], question, bool(valid), asked)
    if held_out and validation:
        leaks.refuse_shared(validation, held_out)
    tests = samples.held_out_samples(datasets, held_out, question, asked)
    valids = samples.validation_samples(datasets, validation, question, asked)
    found: dict[str, Predictions] = {}
    comparison = None
    for place, data in enumerate(datasets):
        data, rows = samples.to_learn_from(data, question, plan, asked, needs_folds)
        datasets[place], rows = data, rows._replace(test=tests[place], valid=valids[place])
        if place == plainest:
            leaks.report_giveaways(data, [held_out] if held_out else [])
        if isinstance(plan.threshold, Top):
            count = len(rows.test.features) if rows.test else sum(len(v) for _, v in rows.folds)
            plan = replace(plan, threshold=plan.threshold.as_share_of(count))
        if asked.compare:
            found, comparison = study.choose(plan, rows)
        else:
            found |= study.try_all(plan, None if asked.strategy else data.input.key, rows)
    result = _scored(datasets[plainest], found, comparison, test, asked)
    left_out = len(held_out.table) - sum(result.classes.values()) if held_out else None
    return replace(
        result, models=[*plan.models], carried=datasets[0].unused_by_models, left_out=left_out
    )


def _completed(
    plan: study.Plan, data: Dataset, question: samples.Question, has_valid: bool, asked: Evaluating
) -> study.Plan:
    plan = plans.fitted_to_target(plan, data, question.positive, asked)
    binned = bool(data.labels.edges)
    if binned:
        plans.refuse_for_estimates(asked, plot=asked.plot, valid=has_valid)
    if not asked.compare:
        return replace(plan, threshold=plans.threshold_of(asked, data, is_tuned=has_valid))
    metric, threshold = plan.metric or plans.main_metric(question.stakes, binned), plan.threshold
    if threshold is None and not binned:
        threshold = goal_for(metric, question.positive is not None)
    rivals = plan.strategies if asked.strategy else default_field(data.labels.counts)
    if not (asked.strategy or data.encoding.columns):  # text has no distances
        rivals = [one for one in rivals if not (one.recipe and needs_features(one.recipe))]
    return replace(plan, strategies=[NONE, *rivals], metric=metric, threshold=threshold)


def _scored(
    data: Dataset,
    found: dict[str, Predictions],
    comparison: Comparison | None,
    test: Input | None,
    asked: Evaluating,
) -> Evaluation:
    truth, seed = next(iter(found.values())).truth, asked.seed
    if truth.weights is not None:
        note("Figures are weighted by --weight. Counts of rows are not.")
    if truth.stakes.costs and not (asked.threshold or any(one.tuned for one in found.values())):
        note("No threshold was tuned for these costs: pass --threshold best-cost, or --valid.")
    results = {name: scoring.score(one, seed) for name, one in found.items()}
    if comparison:
        verdict = verdicts.on_comparison(comparison, found if test else {}, seed)
    else:
        verdict = verdicts.against_first(found, seed)
    costs, beta = truth.stakes
    return Evaluation(
        target=data.labels.column,
        positive=None if truth.positive is None else truth.classes[truth.positive],
        scored_on="test" if test else "folds",
        test=test.key if test else None,
        classes=dict(zip(truth.classes, truth.counts.tolist(), strict=True)),
        bins=data.labels.edges,
        results=results,
        guessing=Guessing(trivial_name(truth), trivial_figures(truth)),
        costs=costs and CostSummary(*costs, *trivial_costs(truth)),
        beta=beta,
        main_metric=comparison.metric
        if comparison
        else plans.main_metric(truth.stakes, all(one.truth.binned for one in found.values())),
        seed=seed,
        split=_how_split(data, test, asked),
        comparison=comparison,
        verdict=verdict or None,
        predictions=found,
        typed_classes=asked.save_predictions and samples.typed_classes(data, truth.classes),
    )


def _how_split(data: Dataset, test: Input | None, asked: Evaluating) -> str:
    if test and not test.record:
        return f"{test.name} has no record of how it was held out"
    how = test.record if test and test.record else data.settled
    way = f"by {how.group}" if how.group else "at random, with the class shares kept"
    if how.time:
        way = f"in order of {how.time} and {way}" if how.group else f"in order of {how.time}"
    if not (test and test.record):
        return f"{data.input.name} was cut into {asked.folds or samples.FOLDS} folds, {way}"
    rows = "".join(f" of {split.rows:,}" for split in test.record.splits[-1:])
    return f"{len(test.table):,}{rows} rows were held out {way} (seed {test.record.seed})"


def _check_options(tables: Tables, asked: Evaluating, needs_folds: bool) -> None:
    trains, test, valid, _ = tables
    if asked.pred or asked.score:
        raise UsageError("--pred and --score apply only with --predictions FILE.", "Add that.")
    if len(trains) > 1 and (asked.compare or asked.strategy):
        raise UsageError(
            "--compare and --strategy do their own resampling, from one train file.",
            "Name only the unresampled one.",
        )
    if valid and not test:
        raise UsageError(
            "--valid tunes the threshold, so other rows must be scored.",
            "Add --test FILE, or pass this file as --test to score it untuned.",
        )
    only_with(asked, "compare", "metric")
    guard.allow_inputs(trains)
    for_folds = [name for name in options_given(asked) if name in ONLY_FOR_FOLDS]
    if for_folds and not needs_folds:
        flag = flag_of(for_folds[0])
        raise UsageError(f"{flag} does not apply: nothing is cross-validated.", "Add --compare.")
    if not asked.compare:
        remedy = "Add --compare, or drop --scheduler."
        refuse_on_cluster("one model's fit", "only the folds of --compare can", remedy)
    if valid and test:
        guard.allow_validation(valid, test)
    for train in trains:
        guard.allow_training(train, cross_validates=needs_folds)
        for held_out in filter(None, (test, valid)):
            guard.allow_testing(held_out)
            guard.allow_pair(train, held_out)
    if len(trains) > 1 and not test:
        raise UsageError("several train files need the same rows to score.", "Pass --test FILE.")
