"""Picking a kind of model, and then a strategy for it, from train folds alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from balance_cli.evaluation.fitting import Candidate, blended
from balance_cli.evaluation.folds import Trial, spread
from balance_cli.evaluation.guessing import beats_guessing, has_skill
from balance_cli.evaluation.intervals import Gain, gains
from balance_cli.evaluation.metrics import METRICS, measure
from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Comparison, Reproduce, Standing
from balance_cli.evaluation.scoring import figures_of, untuned
from balance_cli.evaluation.strategies import BAGGING_MEMBERS
from balance_cli.evaluation.thresholds import at_equal_alarms, needs_equal_alarms
from balance_cli.runtime.remarks import warn
from balance_cli.sampling.arrays import where

CONTENDING_ERRORS = 2.5
HEAT_FOLDS = 2  # that every strategy runs
FINALISTS = 2
LEAD = 0.2  # of its interval, which is nearly a standard error
RACED_CELLS = 40_000  # in a smaller table a fold costs little, and tells little


def yardstick(metric: str, binned: bool) -> str:
    """The figure that says most about `metric` with no threshold, and so with far less noise."""
    if binned or METRICS[metric].reads != "decisions":
        return metric
    return "roc_auc" if metric in ("balanced_accuracy", "g_mean") else "average_precision"


def _merit(predictions: Predictions, metric: str) -> float:
    figure = METRICS[metric].sign * float(measure(predictions, metric))
    return -np.inf if np.isnan(figure) else figure


def ranked(everyone: Mapping[str, Predictions], metric: str, roughly: bool = False) -> list[str]:
    if roughly:
        metric = yardstick(metric, any(one.truth.binned for one in everyone.values()))
    return sorted(everyone, key=lambda name: _merit(everyone[name], metric), reverse=True)


def try_models(trial: Trial, models: Mapping[str, Candidate]) -> dict[str, Predictions]:
    found, failures = trial.run(models)
    if not found:
        raise next(iter(failures.values()))
    for name, failure in failures.items():
        warn(f"Skipped {name}: in some fold, {failure.cause}")
    return found


def contenders(everyone: Mapping[str, Predictions], metric: str) -> list[str]:
    """The best model, and those that the folds cannot tell from it: their mean beats a pick."""
    truth = next(iter(everyone.values())).truth
    metric = yardstick(metric, truth.binned)
    merits = {name: _merit(one, metric) for name, one in everyone.items()}
    best = max(merits.values())
    if METRICS[metric].sign < 0:
        error = -best / len(truth.labels) ** 0.5
    else:
        rare_rows = (truth.counts.sum() - truth.counts.max()) or 1
        error = (abs(1 - best) / rare_rows) ** 0.5 / 2  # roughly, that of a difference
    return [name for name in everyone if not merits[name] < best - CONTENDING_ERRORS * error]


def unflattered(trial: Trial, everyone: Mapping[str, Predictions], metric: str) -> Predictions:
    """The best of several looks too good, so each fold takes the models that the others choose."""
    first = next(iter(everyone.values()))
    fold, outputs = np.asarray(first.fold), []
    for own in (fold == f for f in np.unique(fold)):
        chosen = contenders({n: one.take(where(~own)) for n, one in everyone.items()}, metric)
        outputs.append(blended([np.asarray(everyone[name].output)[own] for name in chosen]))
    return trial.decided(outputs)


def compare(
    trial: Trial, candidates: Mapping[str, Candidate], metric: str, may_stop: bool
) -> Comparison:
    """The best plain model wins, unless a rival beats both it and guessing beyond noise."""
    plain = [name for name, c in candidates.items() if c.is_plain]
    stopped = _heats(trial, candidates, plain, metric) if may_stop else {}
    found, failures = trial.run({n: c for n, c in candidates.items() if n not in stopped})
    for name, failure in failures.items():
        if name in plain:
            raise failure
        warn(f"Skipped {name}: in some fold, {failure.cause}")
    equal_alarms = needs_equal_alarms(metric, trial.threshold, trial.sample.truth)
    alike = at_equal_alarms(found, plain[0]) if equal_alarms else found
    ranking = ranked(alike, metric)
    baseline = next(name for name in ranking if name in plain)
    rivals = {name: alike[name] for name in ranking if name != baseline}
    gain = gains(alike[baseline], rivals, metric, trial.seed, others=len(stopped))
    ahead = [name for name in rivals if gain[name].beyond_noise]
    # A far smaller error is worth having even where the median's is as small.
    fallback = ahead[0] if ahead and METRICS[metric].reads == "errors" else baseline
    best = next((name for name in ahead if beats_guessing(found[name], metric)), fallback)
    return Comparison(
        best,
        baseline,
        metric,
        model=candidates[best].model_name,
        folds=len(trial.folds),
        equal_alarms=equal_alarms,
        cv={name: standing(alike[name], metric, gain.get(name)) for name in ranking} | stopped,
        skipped={name: failure.cause for name, failure in failures.items()},
        reproduce=Reproduce(_setting(candidates[best]), found[best].threshold),
        has_skill=has_skill(found[best], metric),
        winner=candidates[best],
        out_of_fold={name: found[name] for name in (best, baseline, *ranking)},
    )


def _heats(
    trial: Trial, candidates: Mapping[str, Candidate], plain: list[str], metric: str
) -> dict[str, Standing]:
    """Those that stop after the first folds: of a blend's first member, and then of all of it."""
    features = trial.sample.features
    cells = (features.numbers.size + features.levels.size) * len(candidates[plain[0]].parts)
    if cells < RACED_CELLS or len(trial.folds) < 2 * HEAT_FOLDS:
        return {}
    stopped = _trailing(trial, {n: c.parts[0] for n, c in candidates.items()}, plain, metric)
    left = {name: candidate for name, candidate in candidates.items() if name not in stopped}
    stopped |= _trailing(trial, left, plain, metric)
    return dict(sorted(stopped.items(), key=lambda item: -(item[1].gain or 0)))


def _trailing(
    trial: Trial, candidates: Mapping[str, Candidate], plain: list[str], metric: str
) -> dict[str, Standing]:
    """A lead that will be beyond noise shows early, in the yardstick and in the metric itself."""
    found, failures = trial.run(candidates, HEAT_FOLDS)
    if failures.keys() & set(plain) or np.count_nonzero(found[plain[0]].truth.counts) < 2:
        return {}
    ranking = ranked(found, metric, roughly=True)
    place = min(map(ranking.index, plain))
    equal_alarms = needs_equal_alarms(metric, trial.threshold, trial.sample.truth)
    alike = at_equal_alarms(found, ranking[place]) if equal_alarms else found
    rivals = {name: alike[name] for name in ranked(alike, metric) if name not in plain}
    gain = gains(alike[ranking[place]], rivals, metric, trial.seed)
    leading = [n for n in ranking[:place] if gain[n].size > LEAD * (gain[n].high - gain[n].low)]
    return {
        name: standing(rivals[name], metric, gain[name]._replace(beyond_noise=False))
        for name in rivals
        if name not in leading[:FINALISTS]
    }


def standing(predictions: Predictions, metric: str, gain: Gain | None = None) -> Standing:
    plain = untuned(predictions)
    found = Standing(
        figures_of(predictions),
        predictions.threshold,
        spread(predictions, metric),
        len(np.unique(np.asarray(predictions.fold))),
        figures_of(plain) if plain else None,
    )
    if gain is None:
        return found
    interval = (gain.low, gain.high)
    return replace(found, gain=gain.size, gain_interval=interval, beyond_noise=gain.beyond_noise)


def _setting(winner: Candidate) -> str | None:
    method, ratio = winner.strategy.method, winner.strategy.ratio
    if method == "class-weight" and ratio:
        return f"class weights that bring the classes to {ratio}"
    if method == "class-weight":
        return 'class_weight="balanced"'
    if method == "balanced-bagging":
        members = "each tree" if winner.model.bagged else f"each of {BAGGING_MEMBERS} models"
        return f"{members} fitted to a bootstrap sample cut down to {ratio or '1:1'}"
    return None
