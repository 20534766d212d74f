"""The commands that give the winner's figures again."""

import re
import shlex

from balance_cli.evaluation.metrics import METRICS
from balance_cli.evaluation.strategies import BAGGING_MEMBERS, Approach
from balance_cli.evaluation.thresholds import goal_for
from balance_cli.operations.evaluate.gates import metric_named
from balance_cli.operations.evaluate.study import Study
from balance_cli.operations.outcome import Document
from balance_cli.sampling.catalog import command_for, options_given
from balance_cli.settings import MODELS, SEED, Evaluating, Recipe, options_typed
from balance_cli.tables import storage


def how_to_reproduce(
    study: Study, asked: Evaluating, winner: Approach, threshold: float | None, seed: int
) -> Document:
    file, strategy = study.trainings[0].data.file, winner.strategy
    train = f"./{file.path}" if file.path.startswith("-") and file.path != "-" else file.path
    common = _input_flags(study) + ["--seed", str(seed)] * (seed != SEED)
    commands = []
    scoring = ["--test", study.test.file.path] if study.test else []
    cut_off = [] if threshold is None else ["--threshold", repr(threshold)]
    if recipe := strategy.recipe:
        named = "train.csv" if storage.is_stream(train) else train
        output = storage.tagged(named, re.sub("[@:/]", "-", strategy.name))
        trusting = ["--assume-train"] * (not file.intact)
        commands.append([*_resampler(recipe, train), "-o", output, *trusting])
        train, scoring = output, scoring or ["--test", "TEST_FILE"]
    elif not study.test:  # the same folds again, each tuned on the others
        goal = (
            asked.threshold
            or f"best-{goal_for(metric_named(asked.metric or 'f1', METRICS)).metric}"
        )
        scoring = ["--folds", str(asked.folds)] * bool(asked.folds)
        cut_off = cut_off and ["--threshold", goal]
    scoring += ["--model", winner.model] * (winner.model != MODELS[0])
    scoring += ["--strategy", strategy.name] * (not recipe and strategy.method != "none")
    scoring += ["--cascade"] * winner.cascade
    scoring += [] if asked.positive is None else ["--positive", asked.positive]
    commands.append(["evaluate", train, *scoring, *cut_off])
    return {
        "commands": [shlex.join(["balance", *command, *common]) for command in commands],
        "setting": _setting(winner),
        "threshold": threshold,
    }


def _resampler(recipe: Recipe, train: str) -> list[str]:
    words = [command := command_for(recipe.method), train]
    words += ["--method", recipe.method] * (recipe.method != command)
    for option, value in options_given(recipe).items():
        words += [f"--{option}", str(value)]
    return words


def _input_flags(study: Study) -> list[str]:
    """The target, roles and reading options as the user gave them."""
    given, record = study.given, study.trainings[0].data.file.record
    words = []
    for part in (given.target, given.roles, given.reading):
        for name, value in options_typed(part).items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            elif not (name == "target" and record and record.target == value):
                for one in value if isinstance(value, list) else [value]:
                    words += [f"--{flag}", str(one)]
    return words


def _setting(winner: Approach) -> str | None:
    """For a strategy that lives in the model, not in a file."""
    ratio = winner.strategy.ratio
    if winner.strategy.method == "class-weight":
        return (
            f"class weights that bring the classes to {ratio}"
            if ratio
            else 'class_weight="balanced"'
        )
    if winner.strategy.method == "balanced-bagging":
        members = "each tree" if winner.model == "forest" else f"each of {BAGGING_MEMBERS} models"
        return f"{members} fitted to a bootstrap sample cut down to {ratio or '1:1'}"
    return None
