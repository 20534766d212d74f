"""The commands that give the winner's figures again."""

import shlex
from dataclasses import asdict

from balance_cli.evaluation.strategies import BAGGING_MEMBERS, Approach
from balance_cli.operations.evaluate.study import Study
from balance_cli.operations.outcome import Document
from balance_cli.sampling.catalog import command_for
from balance_cli.settings import MODELS, SEED, Evaluating
from balance_cli.tables import storage


def how_to_reproduce(
    study: Study, asked: Evaluating, winner: Approach, threshold: float | None, seed: int
) -> Document:
    file, strategy = study.trainings[0].data.file, winner.strategy
    reading = {k: v for part in asdict(study.given).values() for k, v in part.items()}
    if file.record and reading["target"] == file.record.target:
        del reading["target"]
    common = _flags(reading | {"seed": seed != SEED and str(seed)})
    train, commands = _as_argument(file.path), []
    if recipe := strategy.recipe:
        command = command_for(recipe.method)
        named = "train.csv" if storage.is_stream(train) else train
        output = storage.tagged(named, strategy.name.partition("@")[0])
        options = {
            "method": recipe.method != command and recipe.method,
            "ratio": recipe.ratio,
            "clean": recipe.clean,
            "assume_train": not file.intact,
        }
        commands.append(["balance", command, train, "-o", output, *_flags(options), *common])
        train = output
    options = {
        "test": study.test.file.path if study.test else bool(recipe) and "TEST_FILE",
        "model": winner.model != MODELS[0] and winner.model,
        "strategy": not recipe and strategy.method != "none" and strategy.name,
        "cascade": winner.cascade,
        "positive": asked.positive,
        "threshold": threshold is not None and repr(threshold),
    }
    commands.append(["balance", "evaluate", train, *_flags(options), *common])
    return {
        "commands": [shlex.join(command) for command in commands],
        "setting": _setting(winner),
        "threshold": threshold,
    }


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") and path != "-" else path


def _flags(options: Document) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True or (value is False and name.endswith("_row")):
            words.append(flag if value else f"--no-{flag[2:]}")
        elif value not in (None, False) or (name == "skip_rows" and value == 0):
            words += [
                w for v in (value if isinstance(value, list) else [value]) for w in (flag, str(v))
            ]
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
