"""From samples to predictions: on the test rows, out of fold, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from balance_cli.evaluation import choice
from balance_cli.evaluation.calibration import prior_corrected, with_calibrated
from balance_cli.evaluation.fitting import Candidate, Sample, Scorer, blended, fit, predict
from balance_cli.evaluation.folds import Fold, Trial
from balance_cli.evaluation.goals import Goal, Threshold
from balance_cli.evaluation.guessing import has_skill
from balance_cli.evaluation.models import Model, blend
from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Comparison
from balance_cli.evaluation.strategies import Strategy
from balance_cli.evaluation.thresholds import as_basis, decided, warn_of_doubtful_floor
from balance_cli.runtime.remarks import note
from balance_cli.runtime.workers import each, on_cluster
from balance_cli.sampling.arrays import rows_by_class, where
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.quotas import wanted_counts

LARGE_ROWS = 100_000
SAMPLE_ROWS, SAMPLE_CLASS_ROWS = 50_000, 500
THRESHOLD_FOLDS = 2  # of a large table are rows enough to set a threshold


@dataclass(frozen=True)
class Plan:
    """What to try."""

    models: Mapping[str, Model]
    strategies: Sequence[Strategy]
    cascade: bool
    threshold: Threshold
    metric: str | None  # what to choose a winner by; None keeps every candidate
    seed: int
    picks_model: bool = False  # before any strategy is tried
    may_stop: bool = False  # the strategies that trail

    def candidates(self, name: str | None = None) -> dict[str, Candidate]:
        """By the given name or else the strategy's, with the model in front of several."""
        found = {}
        for (kind, model), strategy in product(self.models.items(), self.strategies):
            label = name or strategy.name
            label = f"{kind}/{label}" if len(self.models) > 1 else label
            found[label] = Candidate(kind, model, strategy)
            if self.cascade:
                found[f"{label}+cascade"] = Candidate(kind, model, strategy, True)
        return found


class Samples(NamedTuple):
    """What to learn from, and what to score."""

    train: Sample
    folds: Sequence[Fold]
    test: Sample | None = None
    valid: Sample | None = None  # for the threshold and the calibration, in place of folds


def try_all(plan: Plan, name: str | None, rows: Samples) -> dict[str, Predictions]:
    candidates = plan.candidates(name)
    found = _out_of_fold(_trial(plan, rows.train, rows.folds), candidates) if rows.folds else {}
    _warn_of_floors(plan, found)
    if rows.test:
        found, bases = _on_test(plan, rows, candidates, found)
    if rows.valid:
        return {name: with_calibrated((found[name], bases[name])) for name in candidates}
    return {n: _with_corrected(found[n], rows.train, c.strategy) for n, c in candidates.items()}


def choose(plan: Plan, rows: Samples) -> tuple[dict[str, Predictions], Comparison]:
    """The predictions of the winner and the baseline, and how they were chosen."""
    train, folds, test, valid = rows
    is_large = len(train.features) > LARGE_ROWS
    trial = _trial(plan, *(_sampled(train, folds, plan.seed) if is_large else (train, folds)))
    plan, comparison = _compared(plan, trial, reports_folds=not test)
    finalists = {name: plan.candidates()[name] for name in (comparison.best, comparison.baseline)}
    found = bases = {name: comparison.out_of_fold[name] for name in finalists}
    if is_large:
        _note_sample(trial.sample, train)
        comparison = replace(comparison, sample_rows=len(trial.sample.features))
    if is_large and not valid:
        found = bases = _out_of_fold(
            _trial(plan, train, _enough(rows) if test else folds), finalists
        )
    if not valid:
        _warn_of_floors(plan, {comparison.best: bases[comparison.best]})
    if test:
        found, bases = _on_test(plan, rows, finalists, bases)
    how = replace(comparison.reproduce, threshold=found[comparison.best].threshold)
    # On the workers, which have scikit-learn loaded already.
    pairs = [(found[name], bases[name]) for name in finalists]
    adjusted = each(with_calibrated, pairs, "Calibrating", "processes")
    return dict(zip(finalists, list(adjusted), strict=True)), replace(comparison, reproduce=how)


def for_new_rows(
    plan: Plan, candidate: Candidate, rows: Samples
) -> tuple[Scorer, Predictions | None]:
    """The fitted model, and any held-out predictions that its threshold and calibration rest on."""
    scorer = fit(candidate, rows.train, plan.seed)
    if rows.valid:
        return scorer, as_basis(plan.threshold, rows.valid.truth, scorer(rows.valid.features))
    if not rows.folds:
        return scorer, None
    found = _out_of_fold(_trial(plan, rows.train, _enough(rows)), {"": candidate})
    _warn_of_floors(plan, found)
    return scorer, found[""]


def _enough(rows: Samples) -> Sequence[Fold]:
    return rows.folds[-THRESHOLD_FOLDS:] if len(rows.train.features) > LARGE_ROWS else rows.folds


def _with_corrected(predictions: Predictions, train: Sample, strategy: Strategy) -> Predictions:
    """Undo random undersampling, which alone changes each class's odds by a known amount."""
    before, after = train.before, train.truth.counts
    if strategy.method == "undersample":
        after = wanted_counts(after, train.truth.classes, strategy.ratio, {}, adds=False)
    if before is None or strategy.method not in ("none", "undersample") or (before == after).all():
        return predictions
    if predictions.output is None or predictions.truth.binned:
        return predictions
    return replace(
        predictions, adjusted={"corrected": prior_corrected(predictions.output, before, after)}
    )


def _compared(plan: Plan, trial: Trial, reports_folds: bool) -> tuple[Plan, Comparison]:
    """Also the plan, narrowed to the model if one was picked."""
    metric = str(plan.metric)
    if not plan.picks_model:
        found = choice.compare(trial, plan.candidates(), metric, plan.may_stop)
        plain = {c.model_name: n for n, c in plan.candidates().items() if c.is_plain}
        return plan, replace(found, models={kind: found.cv[name] for kind, name in plain.items()})
    tried = choice.try_models(trial, {k: Candidate(k, model) for k, model in plan.models.items()})
    members = {name: plan.models[name] for name in choice.contenders(tried, metric)}
    plan = replace(plan, models={(kind := "+".join(members)): blend(members)})
    found = choice.compare(trial, plan.candidates(), metric, plan.may_stop)
    listed = tried | {kind: found.out_of_fold[found.baseline]}
    order = choice.ranked(listed, metric, roughly=True)
    found = replace(
        found,
        models={name: choice.standing(listed[name], metric) for name in order},
        other_models={name: listed[name] for name in order if name != kind},
    )
    fair, chosen = choice.unflattered(trial, tried, metric), listed[kind]
    if found.best == found.baseline:
        found = replace(found, has_skill=has_skill(fair, metric))
    if reports_folds:
        fair = replace(fair, threshold=chosen.threshold, weights=chosen.weights)
        found = replace(found, out_of_fold=found.out_of_fold | {found.baseline: fair})
    return plan, found


def _is_fitted_here(train: Sample) -> bool:
    """Each process would hold its own copies of a large table."""
    return len(train.features) > LARGE_ROWS and not on_cluster()


def _trial(plan: Plan, train: Sample, folds: Sequence[Fold]) -> Trial:
    return Trial(train, folds, plan.threshold, plan.seed, _is_fitted_here(train))


def _sampled(train: Sample, folds: Sequence[Fold], seed: int) -> tuple[Sample, list[Fold]]:
    """The same share of each class, but more of one that would be left with few rows."""
    labels, counts = train.truth.labels, train.truth.counts
    least = min(SAMPLE_CLASS_ROWS, SAMPLE_ROWS // 2 // len(counts))
    sizes = np.maximum(counts * SAMPLE_ROWS // len(labels), least)
    kept = np.zeros(len(labels), bool)
    for rows, size in zip(rows_by_class(labels, len(counts)), sizes, strict=True):
        kept[Chance(seed).about("choice").pick(rows, size)] = True
    place = np.cumsum(kept) - 1
    cuts = [(place[ours[kept[ours]]], place[theirs[kept[theirs]]]) for ours, theirs in folds]
    return train.alone(where(kept)), [cut for cut in cuts if min(map(len, cut))]


def _note_sample(sample: Sample, train: Sample) -> None:
    kept = sample.truth.counts / np.maximum(train.truth.counts, 1)
    is_richer = kept.max() > 1.2 * len(sample.features) / len(train.features)
    caveat = " It is richer in rare rows, so its figures run high." if is_richer else ""
    note(f"Chose on a sample of {len(sample.features):,} rows, and then fitted to all.{caveat}")


def _out_of_fold(trial: Trial, candidates: Mapping[str, Candidate]) -> dict[str, Predictions]:
    found, failures = trial.run(candidates)
    if failures:
        raise next(iter(failures.values()))
    return found


def _warn_of_floors(plan: Plan, out_of_fold: Mapping[str, Predictions]) -> None:
    if isinstance(plan.threshold, Goal):
        for predictions in out_of_fold.values():
            warn_of_doubtful_floor(plan.threshold, predictions)


def _on_test(
    plan: Plan, rows: Samples, candidates: Mapping[str, Candidate], bases: dict[str, Predictions]
) -> tuple[dict[str, Predictions], dict[str, Predictions]]:
    """And the held-out predictions that their thresholds rest on: these, or the validation rows."""
    train, _, test, valid = rows
    assert test
    scored = [sample.features for sample in (test, valid) if sample]
    fits = list({part: None for candidate in candidates.values() for part in candidate.parts})
    job = partial(predict, train=train, tests=scored, seed=plan.seed)
    # After a comparison the processes are warm. Otherwise each fit gets all the threads.
    is_spread = plan.metric and not _is_fitted_here(train)
    answers = each(job, fits, "Fitting", "processes") if is_spread else map(job, fits)
    outputs = dict(zip(fits, list(answers), strict=True))
    truth, found, bases = replace(test.truth, trained_on=train.truth), {}, dict(bases)
    for name, candidate in candidates.items():
        on_test, *on_valid = map(blended, zip(*(outputs[p] for p in candidate.parts), strict=True))
        if valid:
            bases[name] = as_basis(plan.threshold, valid.truth, on_valid[0])
        own = decided(plan.threshold, truth, on_test, bases.get(name))
        found[name] = replace(own, shared_rows=test.shared_rows)
    return found, bases
