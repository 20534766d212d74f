"""From a recipe to plans: the one route, for files and for cross-validation folds alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from balance_cli.errors import InputError
from balance_cli.runtime.remarks import listed
from balance_cli.sampling.arrays import Codes, Counts, Rows, every_row, where
from balance_cli.sampling.catalog import METHODS
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.features import Features
from balance_cli.sampling.methods.random import bags
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.quotas import common_classes, wanted_counts
from balance_cli.sampling.synthesis import resampled
from balance_cli.sampling.task import Task
from balance_cli.settings import Recipe


@dataclass(frozen=True)
class Request:
    recipe: Recipe
    labels: Codes
    names: Sequence[str]
    load: Callable[[Rows | None], Features]  # compact, of some rows or all, if the method asks
    seed: int
    fixed_counts: Mapping[int, int] = field(default_factory=dict)
    edited_classes: Sequence[int] = ()


@dataclass(frozen=True)
class Planned:
    plans: list[Plan]  # one, or one per bag
    stages: dict[str, Counts]  # class counts after each method


def make_plans(request: Request) -> Planned:
    recipe, labels = request.recipe, request.labels
    method = METHODS[recipe.method]
    task = _task(request)
    if method.reads == "all rows" or recipe.clean:
        task = replace(task, features=request.load(None))
    if recipe.bags:
        plans = bags(task, recipe.bags)
    elif method.reads == "growing rows":
        plans = [_grow_alone(task, request)]
    else:
        plans = [method.run(task)]
    stages = {recipe.method: plans[0].counts(labels, len(task.names))}
    if recipe.clean:
        plans = [_cleaned(task, plans[0], recipe.clean)]
        stages[recipe.clean] = plans[0].counts(labels, len(task.names))
    _refuse_emptied(task, stages)
    return Planned(plans, stages)


def _task(request: Request) -> Task:
    recipe, labels, names = request.recipe, request.labels, request.names
    effect = METHODS[recipe.method].effect
    counts = wanted = np.bincount(labels, minlength=len(names))
    if effect != "cleans":
        wanted = wanted_counts(counts, names, recipe.ratio, request.fixed_counts, effect == "adds")
    edited = common_classes(counts)
    if request.edited_classes:
        edited = np.isin(np.arange(len(names)), request.edited_classes)
    chance = Chance(request.seed).about("resample")
    return Task(recipe, labels, names, wanted - counts, edited[labels], None, chance)


def _grow_alone(task: Task, request: Request) -> Plan:
    """Run a method on the growing classes only, so that the common rows are never held."""
    rows = where((task.change > 0)[task.labels])
    features = request.load(rows) if task.features is None else task.features.take(rows)
    part = replace(task, labels=task.labels[rows], editable=task.editable[rows], features=features)
    plan = METHODS[task.recipe.method].run(part).renumbered(rows)
    return replace(plan, keep=every_row(len(task.labels)))


def _cleaned(task: Task, plan: Plan, cleaner: str) -> Plan:
    """Clean the table as it would be written. Real rows of rare classes are never removed."""
    assert task.features is not None
    after = replace(
        task,
        recipe=Recipe(cleaner, scale=task.recipe.scale, rule=task.recipe.rule),
        labels=task.labels[plan.origins()],
        editable=np.concatenate([task.editable[plan.keep], np.ones(len(plan.source), bool)]),
        features=resampled(task.features, task.labels, plan),
    )
    survives = np.zeros(len(plan), bool)
    survives[METHODS[cleaner].run(after).keep] = True
    return plan.surviving(survives)


def _refuse_emptied(task: Task, stages: dict[str, Counts]) -> None:
    method, after = list(stages.items())[-1]
    before = np.bincount(task.labels, minlength=len(task.names))
    if emptied := [task.names[c] for c in where((before > 0) & (after == 0))]:
        raise InputError(
            f"{method} would remove every row of class {listed(emptied)}: "
            "its rows lie among those of other classes.",
            "Use a gentler cleaner (tomek, or enn with --rule majority), or undersample at random.",
        )
