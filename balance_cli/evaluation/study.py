"""From samples to predictions: on the test rows, out of fold, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from balance_cli.evaluation.calibration import calibrated, prior_corrected
from balance_cli.evaluation.choice import compare
from balance_cli.evaluation.fitting import Candidate, Sample, predict
from balance_cli.evaluation.folds import Fold, cross_validate
from balance_cli.evaluation.models import Model
from balance_cli.evaluation.predictions import Predictions, decide
from balance_cli.evaluation.results import Comparison
from balance_cli.evaluation.strategies import Strategy
from balance_cli.evaluation.thresholds import Goal
from balance_cli.runtime.workers import each
from balance_cli.sampling.quotas import wanted_counts


def name_candidates(
    models: Mapping[str, Model], strategies: Sequence[Strategy], cascade: bool, name: str | None
) -> dict[str, Candidate]:
    """By the given name or else the strategy's, with the model in front if there are several."""
    candidates = {}
    for model, strategy in product(models, strategies):
        label = name or strategy.name
        label = f"{model}/{label}" if len(models) > 1 else label
        candidates[label] = Candidate(model, models[model], strategy)
        if cascade:
            candidates[f"{label}+cascade"] = Candidate(model, models[model], strategy, True)
    return candidates


@dataclass(frozen=True)
class Study:
    """Candidates for one train table."""

    candidates: dict[str, Candidate]
    train: Sample
    test: Sample | None
    folds: list[Fold]  # none unless they are needed
    threshold: float | Goal | None
    metric: str | None  # what to choose a winner by; None keeps every candidate
    seed: int


def run(study: Study) -> tuple[dict[str, Predictions], Comparison | None]:
    """The predictions of every candidate or, after a choice, of the winner and the baseline."""
    candidates, comparison = study.candidates, None
    out_of_fold: dict[str, Predictions] = {}
    if study.folds:
        out_of_fold, failures = cross_validate(
            candidates, study.train, study.folds, study.threshold, study.seed
        )
        if study.metric:
            comparison = compare(candidates, out_of_fold, failures, study.metric, study.seed)
            candidates = {name: candidates[name] for name in (comparison.best, comparison.baseline)}
        elif failures:
            raise next(iter(failures.values()))
    found = _on_test(study, study.test, candidates, out_of_fold) if study.test else out_of_fold
    if not comparison:
        return {
            n: _corrected(found[n], study.train, c.strategy) for n, c in candidates.items()
        }, None
    # On the workers, which have scikit-learn loaded already.
    pairs = [
        (side[name], out_of_fold[name]) for side in (found, out_of_fold) for name in candidates
    ]
    adjusted = list(each(_calibrated, pairs, "Calibrating", "processes"))
    finalists = dict(zip(candidates, adjusted[len(candidates) :], strict=True))
    comparison = replace(comparison, out_of_fold=comparison.out_of_fold | finalists)
    return dict(zip(candidates, adjusted, strict=False)), comparison


def _on_test(
    study: Study,
    test: Sample,
    candidates: dict[str, Candidate],
    out_of_fold: dict[str, Predictions],
) -> dict[str, Predictions]:
    fit = partial(predict, train=study.train, test=test.features, seed=study.seed)
    # After a comparison the processes are warm. Otherwise each fit gets all the threads.
    fits = list(candidates.values())
    outputs = each(fit, fits, "Fitting", "processes") if study.metric else map(fit, fits)
    found = {}
    for name, output in zip(candidates, list(outputs), strict=True):
        tuned = isinstance(study.threshold, Goal)
        fixed = study.threshold if isinstance(study.threshold, float) else None
        decided = decide(test.truth, output, out_of_fold[name].threshold if tuned else fixed)
        found[name] = replace(decided, tuned=tuned, shared_rows=test.shared_rows)
    return found


def _calibrated(pair: tuple[Predictions, Predictions]) -> Predictions:
    predictions, out_of_fold = pair
    if predictions.output is None or out_of_fold.output is None or predictions.truth.binned:
        return predictions
    adjusted = calibrated(predictions.output, out_of_fold.output, out_of_fold.truth.labels)
    return replace(predictions, adjusted={"calibrated": adjusted})


def _corrected(predictions: Predictions, train: Sample, strategy: Strategy) -> Predictions:
    """Only random undersampling moves the odds by a known amount."""
    before, after = train.before, train.truth.counts
    if strategy.method == "undersample":
        after = wanted_counts(after, train.truth.classes, strategy.ratio, {}, adds=False)
    if before is None or strategy.method not in ("none", "undersample") or (before == after).all():
        return predictions
    if predictions.output is None or predictions.truth.binned:
        return predictions
    adjusted = prior_corrected(predictions.output, before, after)
    return replace(predictions, adjusted={"corrected": adjusted})
