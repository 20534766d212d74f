"""The one table of methods, and which options each takes."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from balance_cli.errors import UsageError
from balance_cli.sampling.methods import condensing, editing, fitted, nearmiss, random, smote
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.quotas import parse_ratio
from balance_cli.sampling.task import Task
from balance_cli.settings import Recipe, options_typed


class Method(NamedTuple):
    run: Callable[[Task], Plan]
    effect: Literal["adds", "removes", "cleans"]  # only a cleaner has no target count
    reads: Literal["labels", "growing rows", "all rows"]
    takes: str = ""  # options beyond those that go with its effect
    fits_model: bool = False


_SMOTE = "neighbors scale clean categories rule"
_ENN = "neighbors scale rule"

METHODS = {
    "undersample": Method(random.undersample, "removes", "labels", "bags"),
    "nearmiss-1": Method(nearmiss.nearmiss_1, "removes", "all rows", "neighbors scale"),
    "nearmiss-2": Method(nearmiss.nearmiss_2, "removes", "all rows", "neighbors scale"),
    "nearmiss-3": Method(nearmiss.nearmiss_3, "removes", "all rows", "neighbors scale"),
    "iht": Method(fitted.instance_hardness, "removes", "all rows", fits_model=True),
    "centroids": Method(fitted.centroids, "removes", "all rows", "scale", fits_model=True),
    "tomek": Method(editing.tomek, "cleans", "all rows", "scale"),
    "enn": Method(editing.enn, "cleans", "all rows", _ENN),
    "renn": Method(editing.renn, "cleans", "all rows", _ENN),
    "allknn": Method(editing.allknn, "cleans", "all rows", _ENN),
    "ncr": Method(editing.ncr, "cleans", "all rows", "neighbors scale"),
    "cnn": Method(condensing.cnn, "cleans", "all rows", "scale"),
    "oss": Method(condensing.oss, "cleans", "all rows", "scale"),
    "oversample": Method(random.oversample, "adds", "labels", "smooth"),
    "smote": Method(smote.smote, "adds", "growing rows", _SMOTE),
    "borderline-1": Method(smote.borderline_1, "adds", "all rows", _SMOTE),
    "borderline-2": Method(smote.borderline_2, "adds", "all rows", _SMOTE),
    "adasyn": Method(smote.adasyn, "adds", "all rows", _SMOTE),
    "svm": Method(fitted.svm_smote, "adds", "all rows", _SMOTE, fits_model=True),
    "kmeans": Method(fitted.kmeans_smote, "adds", "all rows", _SMOTE, fits_model=True),
}


def options_given(recipe: Recipe) -> dict[str, object]:
    return {name: value for name, value in options_typed(recipe).items() if name != "method"}


def command_for(method: str) -> str:
    if METHODS[method].effect != "adds":
        return "undersample"
    return "oversample" if method == "oversample" else "smote"


def needs_features(recipe: Recipe) -> bool:
    return METHODS[recipe.method].reads != "labels" or bool(recipe.smooth)


def check_recipe(recipe: Recipe) -> None:
    """Refuse options that the method would have to ignore."""
    method = METHODS[recipe.method]
    cleans = method.effect == "cleans"
    takes = method.takes.split() + (["classes"] if cleans else ["ratio", "count"])
    name = "random undersampling" if recipe.method == "undersample" else recipe.method
    for option in options_given(recipe).keys() - set(takes):
        why = ", which has no target count" if cleans and option in ("ratio", "count") else ""
        raise UsageError(
            f"--{option} does not apply to {name}{why}.", "Drop it, or choose another --method."
        )
    if recipe.rule and method.effect == "adds" and recipe.clean != "enn":
        raise UsageError("--rule applies only with --clean enn.", "Add that, or drop --rule.")
    if recipe.smooth is not None and not 0 <= recipe.smooth <= 100:
        raise UsageError(f"--smooth {recipe.smooth} is not between 0 and 100.", "Try 0.2.")
    parse_ratio(recipe.ratio)
