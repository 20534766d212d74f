"""The answer to "did it help?", in words."""

from collections.abc import Mapping

from balance_cli.evaluation.choice import Choice
from balance_cli.evaluation.metrics import LOWER_IS_BETTER, measure
from balance_cli.evaluation.uncertainty import Gain, gains
from balance_cli.operations.evaluate.results import Result, number
from balance_cli.operations.outcome import Document
from balance_cli.sampling.chance import Chance


def _shown(figure: float | None) -> str:
    return "undefined" if figure is None else f"{figure:,.0f}" if figure > 999 else f"{figure:.3f}"


def _label(metric: str) -> str:
    return metric.upper() if metric in ("f1", "mcc", "mae", "rmse") else metric


def _figure(result: Result, metric: str) -> float | None:
    return number(measure(result.scored, only=metric)[metric])


def on_comparison(
    choice: Choice, cv: Document, metric: str, on_test: Mapping[str, Result]
) -> list[str]:
    label, plain = _label(metric), cv[choice.baseline]
    if not choice.has_skill:
        return ["Nothing helped: no strategy does better than guessing on these features."]
    if choice.winner != choice.baseline:
        return _on_winner(choice, cv, metric, on_test)
    if "untuned" not in plain:
        return [f"Nothing helped: no strategy beats {choice.baseline} on {label} beyond noise."]
    lines = [f"Nothing helped: resampling is no better than moving the threshold, on {label}."]
    if (plain[metric] or 0) > (plain["untuned"][metric] or 0):
        lines.append(
            f"Moving it to {plain['threshold']:g} takes {label} from "
            f"{_shown(plain['untuned'][metric])} to {_shown(plain[metric])} in cross-validation."
        )
    if (first := choice.ranking[0]) != choice.baseline and choice.gains[first].size > 0:
        lines.append(f"{first} ranks first, but its lead is within noise.")
    return lines


def _on_winner(
    choice: Choice, cv: Document, metric: str, on_test: Mapping[str, Result]
) -> list[str]:
    winner, baseline, label = choice.winner, choice.baseline, _label(metric)
    tuned = ", both at tuned thresholds" if "untuned" in cv[winner] else ""
    lines = [
        f"{winner} helped: {label} is {_shown(cv[winner][metric])} against "
        f"{_shown(cv[baseline][metric])} for {baseline} in cross-validation{tuned}."
    ]
    if on_test:
        ours, theirs = (_figure(on_test[name], metric) for name in (winner, baseline))
        lead = ((ours or 0) - (theirs or 0)) * (-1 if metric in LOWER_IS_BETTER else 1)
        agrees = "agrees" if lead > 0 else "does not confirm it"
        lines.append(f"The test file {agrees}: {_shown(ours)} against {_shown(theirs)}.")
    return lines


def against_first(results: Mapping[str, Result], cascade: bool, seed: int) -> Document:
    """Each result against the first, or each cascade against its single regressor."""
    first, *others = results
    if len({len(result.scored.truth) for result in results.values()}) > 1:
        return {}  # folds of different files share no rows to pair
    metrics = ["f1"] if results[first].scored.errors is None else ["mae", "rmse", "f1"]
    contests = {first: others}
    if cascade:
        singles = [name for name in results if f"{name}+cascade" in results]
        contests = {first: singles[1:]} | {name: [f"{name}+cascade"] for name in singles[1:]}
        contests[first] += [f"{first}+cascade"]
    lines = []
    for baseline, rivals in filter(lambda contest: contest[1], contests.items()):
        scored = [results[name].scored for name in rivals]
        chance = Chance(seed).about("gains")
        found = {m: gains(results[baseline].scored, scored, m, chance) for m in metrics}
        for place, name in enumerate(rivals):
            words = ", ".join(f"{_word(found[m][place])} on {_label(m)}" for m in metrics)
            lines.append(f"Against {baseline}, {name} is {words}.")
    return {"verdict": lines} if lines else {}


def _word(gain: Gain) -> str:
    if gain.beyond_noise:
        return "better"
    if gain.high < 0:
        return "worse"
    return "level" if not gain.size else f"{'ahead' if gain.size > 0 else 'behind'} within noise"
