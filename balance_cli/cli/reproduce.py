"""The commands that give the winner's figures again."""

import re
from dataclasses import replace
from typing import Any

from balance_cli.cli.next_steps import command, input_options
from balance_cli.evaluation.models import DEFAULT_MODEL
from balance_cli.evaluation.results import Evaluation
from balance_cli.evaluation.strategies import NONE
from balance_cli.evaluation.thresholds import goal_for
from balance_cli.operations.inputs import Input
from balance_cli.sampling.catalog import command_for
from balance_cli.settings import (
    Evaluating,
    Separating,
    options_given,
    part_of,
)
from balance_cli.tables import storage


def with_commands(result: Evaluation, train: Input, asked: Evaluating) -> Evaluation:
    assert result.comparison
    found, winner = result.comparison, result.comparison.winner
    path, common = train.key, input_options(asked)
    if train.record and train.record.target == asked.target:
        del common["target"]
    scoring: dict[str, Any] = {"test": result.test}
    threshold = None if found.reproduce.threshold is None else repr(found.reproduce.threshold)
    goal = asked.threshold or f"best-{goal_for(found.metric, bool(result.positive)).metric}"
    commands, recipe = [], winner.strategy.recipe
    # Weights for many classes cannot be typed, so they are tuned again, as folds are.
    is_weighted = bool(result.results[found.best].decision_weights)
    needs_folds = is_weighted or not result.test
    if column := asked.group or asked.time:
        common["ignore"] = [*asked.ignore, column]
    if recipe:
        tag = re.sub("[@:/]", "-", winner.strategy.name)
        output = storage.tagged("train.csv" if storage.is_stream(path) else path, tag)
        name = command_for(recipe.method)
        making: dict[str, Any] = {"method": None if recipe.method == name else recipe.method}
        making |= options_given(recipe) | {
            "output": output,
            "assume_train": not train.intact or None,
        }
        commands.append(command(name, [path], making | common))
        path = path if needs_folds else output
    if needs_folds:
        scoring["folds"], threshold = asked.folds, goal if threshold or is_weighted else None
    # Only folds have a use for --time.
    unused = {} if needs_folds else {"time": None, "date_format": None}
    scoring |= options_given(part_of(asked, Separating)) | unused
    scoring |= {
        "model": None if winner.model_name == DEFAULT_MODEL else winner.model_name,
        "strategy": None if path != train.key or winner.strategy == NONE else winner.strategy.name,
        "cascade": winner.cascade or None,
        "positive": asked.positive,
        "threshold": threshold,
    }
    commands.append(command("evaluate", [path], scoring | common))
    found = replace(found, reproduce=replace(found.reproduce, commands=commands))
    return replace(result, comparison=found)
