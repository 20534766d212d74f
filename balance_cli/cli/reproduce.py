"""The commands that give the winner's figures again."""

import re
import shlex
from dataclasses import replace
from typing import Any

from balance_cli.evaluation.models import DEFAULT_MODEL
from balance_cli.evaluation.results import Evaluation
from balance_cli.evaluation.thresholds import goal_for
from balance_cli.operations.inputs import Input
from balance_cli.sampling.catalog import command_for
from balance_cli.settings import (
    Common,
    Evaluating,
    Reading,
    Separating,
    flag_of,
    options_given,
    part_of,
)
from balance_cli.tables import storage


def with_commands(result: Evaluation, train: Input, asked: Evaluating) -> Evaluation:
    assert result.comparison
    found, winner = result.comparison, result.comparison.winner
    path = f"./{train.key}" if train.key.startswith("-") and train.key != "-" else train.key
    common = options_given(part_of(asked, Common)) | options_given(part_of(asked, Reading))
    common |= {"strict": None, "jobs": None, "scheduler": None}
    if train.record and train.record.target == asked.target:
        del common["target"]
    scoring: dict[str, Any] = {"test": result.test}
    threshold = None if found.reproduce.threshold is None else repr(found.reproduce.threshold)
    commands = []
    if column := asked.group or asked.time:
        common["ignore"] = [*asked.ignore, column]
    if recipe := winner.strategy.recipe:
        tag = re.sub("[@:/]", "-", winner.strategy.name)
        output = storage.tagged("train.csv" if storage.is_stream(path) else path, tag)
        command = command_for(recipe.method)
        making: dict[str, Any] = {"method": None if recipe.method == command else recipe.method}
        making |= options_given(recipe) | {
            "output": output,
            "assume_train": not train.intact or None,
        }
        commands.append(_command(command, path, making | common))
        path, scoring["test"] = output, result.test or "TEST_FILE"
    elif not result.test:  # the same folds again, each tuned on the others
        scoring["folds"] = asked.folds
        threshold = threshold and (asked.threshold or f"best-{goal_for(found.metric).metric}")
    # Only folds have a use for --time.
    unused = {"time": None, "date_format": None} if scoring["test"] else {}
    scoring |= options_given(part_of(asked, Separating)) | unused
    scoring |= {
        "model": None if winner.model_name == DEFAULT_MODEL else winner.model_name,
        "strategy": None if recipe or winner.strategy.name == "none" else winner.strategy.name,
        "cascade": winner.cascade or None,
        "positive": asked.positive,
        "threshold": threshold,
    }
    commands.append(_command("evaluate", path, scoring | common))
    found = replace(found, reproduce=replace(found.reproduce, commands=commands))
    return replace(result, comparison=found)


def _command(name: str, path: str, options: dict[str, Any]) -> str:
    words = ["balance", name, path]
    for option, value in options.items():
        if isinstance(value, bool):
            words.append(flag_of(option if value else f"no_{option}"))
        elif value is not None:
            for one in value if isinstance(value, list) else [value]:
                words += [flag_of(option), str(one)]
    return shlex.join(words)
