"""Picking a winner from training folds alone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from balance_cli.evaluation.folds import Trial
from balance_cli.evaluation.metrics import BY_ERROR, LOWER_IS_BETTER, measure
from balance_cli.evaluation.uncertainty import Gain, beats_guessing, gains
from balance_cli.sampling.chance import Chance


@dataclass(frozen=True)
class Choice:
    ranking: list[str]  # best first
    baseline: str
    winner: str
    gains: dict[str, Gain]
    has_skill: bool  # whether anything beats guessing


def choose(trials: Mapping[str, Trial], plain: Collection[str], metric: str, seed: int) -> Choice:
    """The best plain model wins, unless a rival beats both it and guessing beyond noise."""

    def merit(name: str) -> float:
        figure = float(measure(trials[name].tuned, only=metric)[metric])
        return -np.inf if np.isnan(figure) else -figure if metric in LOWER_IS_BETTER else figure

    ranking = sorted(trials, key=merit, reverse=True)
    baseline = next(name for name in ranking if name in plain)
    rivals = [name for name in ranking if name != baseline]
    scored = [trials[name].tuned for name in rivals]
    paired = gains(trials[baseline].tuned, scored, metric, Chance(seed).about("gains"))
    gain = dict(zip(rivals, paired, strict=True))
    skilled = [name for name in ranking if metric in BY_ERROR or beats_guessing(trials[name].tuned)]
    proven = (name for name in skilled if name in gain and gain[name].beyond_noise)
    return Choice(ranking, baseline, next(proven, baseline), gain, bool(skilled))
