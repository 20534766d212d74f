"""The models, as factories of scikit-learn estimators. `--help` reads this without loading any."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from balance_cli.errors import UsageError
from balance_cli.runtime.remarks import quoted

FOREST_TREES = 100
Style = Literal["codes", "one-hot", "standardised", "table"]  # see inputs.py


class Job(NamedTuple):
    """What a factory is told."""

    regression: bool
    seed: int
    threads: int
    categories: list[int]  # the input's columns that hold category codes


class Model(NamedTuple):
    make: Callable[[Job], Any]
    inputs: Style
    bagged: tuple[Callable[[Job], Any], int] | None = None  # a bag's member, and how many
    picks_columns: bool = False


def boosting(job: Job) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingRegressor if job.regression else HistGradientBoostingClassifier
    # Early stopping would validate on a slice of the train rows, which leaks once they have
    # been oversampled.
    categories = job.categories or None
    return kind(early_stopping=False, categorical_features=categories, random_state=job.seed)


def logistic(job: Job) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Ridge() if job.regression else LogisticRegression(max_iter=1000)


def forest(job: Job) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestRegressor if job.regression else RandomForestClassifier
    return kind(FOREST_TREES, n_jobs=job.threads, random_state=job.seed)


def tree(job: Job, features: str | None = None) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if job.regression:
        return DecisionTreeRegressor(random_state=job.seed)
    return DecisionTreeClassifier(max_features=features, random_state=job.seed)


MODELS = {
    "boosting": Model(boosting, "codes"),
    "logistic": Model(logistic, "standardised"),
    # With a bag per tree, balanced bagging is the balanced random forest.
    "forest": Model(forest, "one-hot", bagged=(partial(tree, features="sqrt"), FOREST_TREES)),
    "tree": Model(tree, "one-hot"),
}
DEFAULT_MODEL = "boosting"


def choose_models(chosen: Sequence[Any]) -> dict[str, Model]:
    """Each is the name of a built-in model, or an estimator of the caller's own."""
    models: dict[str, Model] = {}
    for choice in chosen or [DEFAULT_MODEL]:
        if isinstance(choice, str) and choice in MODELS:
            models[choice] = MODELS[choice]
        elif hasattr(choice, "fit") and not isinstance(choice, type):
            name = type(choice).__name__
            name = f"{name}-{len(models) + 1}" if name in models else name
            picks = any(setting.endswith("transformers") for setting in _settings(choice))
            models[name] = Model(partial(_copy_of, choice), "table", picks_columns=picks)
        else:
            raise UsageError(
                f"{quoted(str(choice))} is not a model.", f"Choose from {', '.join(MODELS)}."
            )
    return models


def _settings(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _copy_of(estimator: Any, job: Job) -> Any:
    """Unfitted, and seeded wherever the caller has left that to chance."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    settings = _settings(copy)
    unseeded = [n for n, value in settings.items() if n.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unseeded, job.seed)) if unseeded else copy
