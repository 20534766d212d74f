"""Ways of coping with imbalance, each as "train this way, then score these rows"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from balance_cli.errors import UsageError
from balance_cli.evaluation.models import FOREST_TREES, Learner
from balance_cli.runtime.remarks import quoted
from balance_cli.sampling.arrays import Codes, Counts, Floats, Rows, rows_by_class
from balance_cli.sampling.catalog import METHODS, check_recipe
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.features import Features
from balance_cli.sampling.planning import Request, make_plans
from balance_cli.sampling.quotas import parse_ratio, wanted_counts
from balance_cli.sampling.synthesis import resampled
from balance_cli.settings import Recipe

UNRESAMPLED = ("none", "class-weight", "balanced-bagging")
BAGGING_MEMBERS = 10


@dataclass(frozen=True)
class Strategy:
    name: str  # as typed: smote+enn@2:1
    method: str
    ratio: str | None = None
    clean: str | None = None

    @property
    def recipe(self) -> Recipe | None:
        if self.method in UNRESAMPLED:
            return None
        return Recipe(self.method, self.ratio, clean=cast(Any, self.clean))


NONE = Strategy("none", "none")


def parse_strategy(text: str) -> Strategy:
    name = text.strip().lower()
    methods, _, ratio = name.partition("@")
    method, _, clean = methods.partition("+")
    cleans = clean in ("tomek", "enn") and method in METHODS and "clean" in METHODS[method].takes
    if method not in (*UNRESAMPLED, *METHODS) or (clean and not cleans):
        raise UsageError(
            f"{quoted(text)} is not a strategy.",
            f"Choose from {', '.join((*UNRESAMPLED, *METHODS))}. A SMOTE method may add +tomek or "
            "+enn, and @RATIO sets the amount: smote+enn@2:1.",
        )
    if ratio and (method == "none" or (method in METHODS and METHODS[method].effect == "cleans")):
        raise UsageError(f"{method} has no target count, so it takes no ratio.", f"Drop @{ratio}.")
    parse_ratio(ratio)
    strategy = Strategy(name, method, ratio or None, clean or None)
    if strategy.recipe:
        check_recipe(strategy.recipe)
    return strategy


def default_field(counts: Counts) -> list[Strategy]:
    """The usual strategies, and two of them halfway (on a log scale) to balance."""
    halfway = float(counts.max() / counts[counts > 0].min()) ** 0.5
    milder = f"{round(halfway) if halfway >= 2 else round(halfway, 1):g}:1"
    names = "none class-weight undersample oversample smote adasyn smote+tomek smote+enn"
    names += " balanced-bagging" + (f" undersample@{milder} smote@{milder}" * (milder != "1:1"))
    return [parse_strategy(name) for name in names.split()]


@dataclass(frozen=True)
class Sample:
    """Labelled rows."""

    features: Features
    labels: Codes
    names: Sequence[str]
    values: Features | None = None  # a binned target, as one column of ticks

    def alone(self, rows: Rows) -> "Sample":
        values = None if self.values is None else self.values.take(rows)
        return Sample(self.features.alone(rows), self.labels[rows], self.names, values)

    @property
    def counts(self) -> Counts:
        return np.bincount(self.labels, minlength=len(self.names))


@dataclass(frozen=True)
class Approach:
    model: str
    strategy: Strategy = NONE
    cascade: bool = False


def predict(approach: Approach, train: Sample, test: Features, seed: int) -> Floats:
    """Class probabilities for the test rows or, for a binned target, estimates of it."""
    strategy = approach.strategy
    if strategy.recipe:
        train = _resampled(train, strategy.recipe, seed)
    learner = Learner.of(approach.model, train.features, test)
    chance = Chance(seed).about("model")
    if strategy.method == "balanced-bagging":
        return _bagged(approach, learner, train, chance)
    weights = _class_weights(train, strategy.ratio) if strategy.method == "class-weight" else None
    return _fit(approach, learner, train, chance.small_seed, np.arange(len(train.labels)), weights)


def _resampled(train: Sample, recipe: Recipe, seed: int) -> Sample:
    features, labels = train.features, train.labels

    def load(rows: Rows | None) -> Features:
        return features if rows is None else features.take(rows)

    plan = make_plans(Request(recipe, labels, train.names, load, seed)).plans[0]
    values = None if train.values is None else resampled(train.values, labels, plan)
    return Sample(resampled(features, labels, plan), labels[plan.origins()], train.names, values)


def _class_weights(train: Sample, ratio: str | None) -> Floats:
    counts = train.counts
    wanted = np.maximum(counts, counts.max() / float(parse_ratio(ratio)))
    weights = (wanted / np.maximum(counts, 1))[train.labels]
    return weights / weights.mean()


def _bagged(approach: Approach, learner: Learner, train: Sample, chance: Chance) -> Floats:
    """Each member learns from a bootstrap sample with the common classes cut down."""
    members = BAGGING_MEMBERS
    if approach.model == "forest":  # a member per tree makes it the balanced random forest
        learner, members = replace(learner, model="forest tree"), FOREST_TREES
    sizes = wanted_counts(train.counts, train.names, approach.strategy.ratio, {}, adds=False)
    classes = list(zip(rows_by_class(train.labels, len(sizes)), sizes, strict=True))
    total: Any = 0
    for draw in (chance.about(member) for member in range(members)):
        bag = np.concatenate([draw.with_replacement(rows, size) for rows, size in classes if size])
        total += _fit(approach, learner, train, draw.small_seed, np.sort(bag))
    return total / members


def _fit(
    approach: Approach,
    learner: Learner,
    train: Sample,
    seed: int,
    rows: Rows,
    weights: Floats | None = None,
) -> Floats:
    if train.values is None:
        return learner.probabilities(train.labels, len(train.names), seed, rows, weights)
    values = train.values.numbers[:, 0] / train.values.ticks_per_unit[0]
    if not approach.cascade:
        return learner.estimates(values, seed, rows, weights)
    # A classifier picks the bin, and that bin's own regressor the value within it.
    bins = learner.probabilities(train.labels, len(train.names), seed, rows, weights).argmax(1)
    estimates = np.empty(len(bins))
    for label in np.unique(bins):
        own = rows[train.labels[rows] == label]
        within = learner.estimates(values, seed, own).clip(values[own].min(), values[own].max())
        estimates[bins == label] = within[bins == label]
    return estimates
