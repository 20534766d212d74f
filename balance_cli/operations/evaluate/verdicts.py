"""The answer to "did it help?", in words."""

from collections import defaultdict
from collections.abc import Mapping

from balance_cli.evaluation.choice import Choice
from balance_cli.evaluation.metrics import BY_COUNTS, label_of, measure
from balance_cli.evaluation.uncertainty import Gain, gains
from balance_cli.operations.evaluate.results import Result, number
from balance_cli.operations.outcome import Document
from balance_cli.sampling.chance import Chance


def _shown(figure: float | None) -> str:
    return "undefined" if figure is None else f"{figure:,.0f}" if figure > 999 else f"{figure:.3f}"


def _figure(result: Result, metric: str) -> float | None:
    return number(measure(result.scored, only=metric)[metric])


def on_comparison(
    choice: Choice, cv: Document, metric: str, on_test: Mapping[str, Result], seed: int
) -> list[str]:
    if not choice.has_skill:
        return ["Nothing helped: no strategy can be told from guessing on these rows."]
    if choice.winner == choice.baseline:
        return _nothing_helped(choice, cv[choice.baseline], metric)
    winner, baseline = choice.winner, choice.baseline
    tuned = ", both at tuned thresholds" if _moves(cv[winner], metric) else ""
    verdict = (
        f"{winner} helped: {label_of(metric)} is {_shown(cv[winner][metric])} against "
        f"{_shown(cv[baseline][metric])} for {baseline} in cross-validation{tuned}."
    )
    if not on_test:
        return [verdict]
    return [verdict, _second_opinion(on_test[winner], on_test[baseline], metric, seed)]


def _moves(row: Document, metric: str) -> bool:
    """Whether a tuned threshold has a say in this figure."""
    return "untuned" in row and metric in BY_COUNTS


def _nothing_helped(choice: Choice, plain: Document, metric: str) -> list[str]:
    label = label_of(metric)
    lines = [f"Nothing helped: no strategy beats {choice.baseline} on {label} beyond noise."]
    if _moves(plain, metric):
        lines = [f"Nothing helped: resampling is no better than moving the threshold, on {label}."]
        if (plain[metric] or 0) > (plain["untuned"][metric] or 0):
            lines.append(
                f"Moving it to {plain['threshold']:g} takes {label} from "
                f"{_shown(plain['untuned'][metric])} to {_shown(plain[metric])} on the folds."
            )
    if (gain := choice.gains.get(first := choice.ranking[0])) and gain.size > 0:
        why = "it cannot be told from guessing" if gain.beyond_noise else "its lead is within noise"
        lines.append(f"{first} ranks first, but {why}.")
    return lines


def _second_opinion(winner: Result, baseline: Result, metric: str, seed: int) -> str:
    ours, theirs = _figure(winner, metric), _figure(baseline, metric)
    if ours is None or theirs is None:
        return f"The test file cannot tell: {label_of(metric)} is undefined there."
    (gain,) = gains(baseline.scored, [winner.scored], metric, Chance(seed).about("gains"))
    return f"On the test file it is {_word(gain)}: {_shown(ours)} against {_shown(theirs)}."


def against_first(results: Mapping[str, Result], cascade: bool, seed: int) -> Document:
    """Each result against the first, or each cascade against its single regressor."""
    first, *others = results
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
            by_word = defaultdict(list)
            for metric in metrics:
                by_word[_word(found[metric][place])].append(label_of(metric))
            words = "; ".join(f"{word} on {', '.join(labels)}" for word, labels in by_word.items())
            lines.append(f"Against {baseline}, {name} is {words}.")
    return {"verdict": lines} if lines else {}


def _word(gain: Gain) -> str:
    if gain.beyond_noise:
        return "better"
    if gain.high < 0:
        return "worse"
    return "level" if not gain.size else f"{'ahead' if gain.size > 0 else 'behind'} within noise"
