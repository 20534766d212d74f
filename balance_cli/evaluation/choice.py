"""Picking a winner from train folds alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from balance_cli.errors import InputError
from balance_cli.evaluation.fitting import Candidate
from balance_cli.evaluation.folds import spread
from balance_cli.evaluation.intervals import Gain, beats_guessing, gains
from balance_cli.evaluation.metrics import METRICS, measure
from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Comparison, Reproduce, Standing
from balance_cli.evaluation.scoring import figures_of, untuned
from balance_cli.evaluation.strategies import BAGGING_MEMBERS, NONE
from balance_cli.runtime.remarks import warn


def compare(
    candidates: Mapping[str, Candidate],
    out_of_fold: Mapping[str, Predictions],
    failures: Mapping[str, InputError],
    metric: str,
    seed: int,
) -> Comparison:
    """The best plain model wins, unless a rival beats both it and guessing beyond noise."""
    plain = [name for name, c in candidates.items() if c.strategy == NONE and not c.cascade]
    for name, failure in failures.items():
        if name in plain:
            raise failure
        warn(f"Skipped {name}: in some fold, {failure.cause}")

    def merit(name: str) -> float:
        figure = METRICS[metric].sign * float(measure(out_of_fold[name], metric))
        return -np.inf if np.isnan(figure) else figure

    ranking = sorted(out_of_fold, key=merit, reverse=True)
    baseline = next(name for name in ranking if name in plain)
    rivals = {name: out_of_fold[name] for name in ranking if name != baseline}
    gain = gains(out_of_fold[baseline], rivals, metric, seed)
    by_error = METRICS[metric].reads == "errors"
    skilled = [name for name in ranking if by_error or beats_guessing(out_of_fold[name])]
    best = next((name for name in skilled if name in gain and gain[name].beyond_noise), baseline)
    return Comparison(
        best,
        baseline,
        metric,
        folds=len(np.unique(np.asarray(out_of_fold[best].fold))),
        cv={name: _standing(out_of_fold[name], metric, gain.get(name)) for name in ranking},
        skipped={name: failure.cause for name, failure in failures.items()},
        reproduce=Reproduce(_setting(candidates[best]), out_of_fold[best].threshold),
        has_skill=bool(skilled),
        winner=candidates[best],
        out_of_fold={name: out_of_fold[name] for name in (best, baseline, *ranking)},
    )


def _standing(predictions: Predictions, metric: str, gain: Gain | None) -> Standing:
    plain = untuned(predictions)
    standing = Standing(
        figures_of(predictions),
        predictions.threshold,
        spread(predictions, metric),
        figures_of(plain) if plain else None,
    )
    if gain is None:
        return standing
    return replace(
        standing,
        gain=gain.size,
        gain_interval=(gain.low, gain.high),
        beyond_noise=gain.beyond_noise,
    )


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
