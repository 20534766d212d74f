"""The answer to "did it help?", in words."""

import math
from collections import defaultdict
from collections.abc import Mapping

from balance_cli.evaluation.guessing import beats_guessing
from balance_cli.evaluation.intervals import Gain, gains
from balance_cli.evaluation.metrics import METRICS, measure
from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Comparison
from balance_cli.evaluation.thresholds import at_equal_alarms


def _shown(figure: float) -> str:
    if math.isnan(figure):
        return "undefined"
    return f"{figure:,.0f}" if figure > 999 else f"{figure:.3f}"


def on_comparison(found: Comparison, on_test: Mapping[str, Predictions], seed: int) -> list[str]:
    best, baseline, metric = found.best, found.baseline, found.metric
    if not found.has_skill:
        if METRICS[metric].reads == "errors":
            centre = "median" if metric == "mae" else "mean"
            return [f"Nothing helped: no model beats guessing the {centre} for every row."]
        name = "the plain model" if best == "none" else best
        return [f"Nothing helped: {name} is no better than guessing, and nothing clearly beats it."]
    if best == baseline:
        return _nothing_helped(found)
    ours, theirs = (_shown(found.cv[name].metrics[metric]) for name in (best, baseline))
    tuned = ", both at tuned thresholds" if found.moves_threshold else ""
    if found.equal_alarms:
        tuned = ", at an equal number of alarms"
    verdict = (
        f"{best} helped: {METRICS[metric].label} is {ours} against {theirs} for {baseline} "
        f"in cross-validation{tuned}."
    )
    if not on_test:
        return [verdict]
    on_test = at_equal_alarms(on_test, baseline) if found.equal_alarms else on_test
    return [verdict, _second_opinion(on_test[best], on_test[baseline], metric, seed)]


def _nothing_helped(found: Comparison) -> list[str]:
    metric, plain = found.metric, found.cv[found.baseline]
    label = METRICS[metric].label
    lines = [f"Nothing helped: no strategy beats {found.baseline} on {label} beyond noise."]
    if found.moves_threshold and plain.untuned and plain.threshold is not None:
        lines = [f"Nothing helped: resampling is no better than moving the threshold, on {label}."]
        before, after = plain.untuned[metric], plain.metrics[metric]
        if (math.isnan(before) or METRICS[metric].sign * (after - before) > 0) and not (
            found.sample_rows or found.equal_alarms
        ):
            lines.append(
                f"Moving it to {plain.threshold:g} takes {label} from {_shown(before)} to "
                f"{_shown(after)} on the folds."
            )
    name, first = next(iter(found.cv.items()))
    if first.gain and first.gain > 0:
        why = (
            "it cannot be told from guessing" if first.beyond_noise else "its lead is within noise"
        )
        lines.append(f"{name} ranks first, but {why}.")
    return lines


def _second_opinion(winner: Predictions, baseline: Predictions, metric: str, seed: int) -> str:
    ours, theirs = measure(winner, metric), measure(baseline, metric)
    if math.isnan(ours) or math.isnan(theirs):
        return f"The test file cannot tell: {METRICS[metric].label} is undefined there."
    gain = gains(baseline, {"winner": winner}, metric, seed)["winner"]
    word = _word(gain, winner, metric)
    return f"On the test file it is {word}: {_shown(ours)} against {_shown(theirs)}."


def against_first(everyone: Mapping[str, Predictions], seed: int) -> list[str]:
    """Each cascade against its single regressor, and every other result against the first."""
    first, *others = everyone
    metrics = ["mae", "rmse", "f1"] if everyone[first].truth.binned else ["f1"]
    costs, beta = everyone[first].truth.stakes
    metrics = ["cost"] if costs else ["f_beta"] if beta else metrics
    contests: dict[str, dict[str, Predictions]] = defaultdict(dict)
    for name in others:
        single = name.removesuffix("+cascade")
        contests[single if single != name and single in everyone else first][name] = everyone[name]
    lines = []
    for baseline, rivals in contests.items():
        found = {metric: gains(everyone[baseline], rivals, metric, seed) for metric in metrics}
        for name in rivals:
            by_word = defaultdict(list)
            for metric in metrics:
                by_word[_word(found[metric][name], rivals[name], metric)].append(
                    METRICS[metric].label
                )
            words = "; ".join(f"{word} on {', '.join(labels)}" for word, labels in by_word.items())
            lines.append(f"Against {baseline}, {name} is {words}.")
    return lines + [_is_guessing(n, one) for n, one in everyone.items() if not beats_guessing(one)]


def _is_guessing(name: str, predictions: Predictions) -> str:
    what = "guessing the median" if predictions.truth.binned else "guessing"
    return f"On these rows, {name} cannot be told from {what}."


def _word(gain: Gain, predictions: Predictions, metric: str) -> str:
    if gain.size > 0 and not beats_guessing(predictions, metric):
        return "no better than the median" if metric == "mae" else "no better than guessing"
    if gain.beyond_noise:
        return "better"
    if gain.high < 0:
        return "worse"
    return "level" if not gain.size else f"{'ahead' if gain.size > 0 else 'behind'} within noise"
