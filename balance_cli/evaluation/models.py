"""The models, as factories of scikit-learn estimators. `--help` reads this without loading any."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from balance_cli.errors import UsageError
from balance_cli.runtime.remarks import quoted

FOREST_TREES = 100
TREE_ROWS = 8000  # that each of the extra trees draws from a table much larger than this
Style = Literal["codes", "one-hot", "standardised", "table"]  # see inputs.py


class Job(NamedTuple):
    """What a factory is told."""

    regression: bool
    seed: int
    threads: int
    categories: list[int]  # the input's columns that hold category codes
    shape: tuple[int, int]  # the input's rows and columns


class Model(NamedTuple):
    make: Callable[[Job], Any]
    inputs: Style
    bagged: tuple[Callable[[Job], Any], int] | None = None  # a bag's member, and how many
    picks_columns: bool = False
    members: tuple[str, ...] = ()  # of a blend, which is the mean of their outputs


def boosting(job: Job) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingRegressor if job.regression else HistGradientBoostingClassifier
    # Small, regularised trees, each split from a few columns, do not memorise a few rare rows.
    return kind(
        max_leaf_nodes=15,
        min_samples_leaf=10,
        l2_regularization=1,
        max_features=min(max(0.3, 3 / job.shape[1]), 1.0),
        early_stopping=False,  # its slice of the train rows leaks once they are oversampled
        categorical_features=job.categories or None,
        random_state=job.seed,
    )


def logistic(job: Job) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Ridge() if job.regression else LogisticRegression(max_iter=1000)


def forest(job: Job) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestRegressor if job.regression else RandomForestClassifier
    return kind(FOREST_TREES, n_jobs=job.threads, random_state=job.seed)


def extra_trees(job: Job, trees: int = FOREST_TREES) -> Any:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    rows, columns = job.shape
    return (ExtraTreesRegressor if job.regression else ExtraTreesClassifier)(
        trees,
        criterion="squared_error" if job.regression else "entropy",
        min_samples_leaf=2,
        max_features=max(int(columns**0.5), min(int(0.3 * columns), 15)),
        bootstrap=rows > 2 * TREE_ROWS,
        max_samples=TREE_ROWS if rows > 2 * TREE_ROWS else None,
        n_jobs=job.threads,
        random_state=job.seed,
    )


def kernel(job: Job) -> Any:
    from balance_cli.evaluation.kernel import Kernel

    return Kernel(job.regression, job.seed)


def tree(job: Job, features: str | None = None) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if job.regression:
        return DecisionTreeRegressor(random_state=job.seed)
    return DecisionTreeClassifier(max_features=features, random_state=job.seed)


MODELS = {
    "boosting": Model(boosting, "codes"),
    "logistic": Model(logistic, "standardised"),
    "extra-trees": Model(extra_trees, "one-hot", bagged=(partial(extra_trees, trees=10), 10)),
    "kernel": Model(kernel, "standardised"),
    # With a bag per tree, balanced bagging is the balanced random forest.
    "forest": Model(forest, "one-hot", bagged=(partial(tree, features="sqrt"), FOREST_TREES)),
    "tree": Model(tree, "one-hot"),
}
DEFAULT_MODEL = "boosting"
COMPARED_MODELS = ("boosting", "logistic", "extra-trees", "kernel")
LINEAR_REGRESSOR = "ridge"  # what `logistic` is for a binned target


def built_in(name: str) -> Model:
    """`boosting+kernel` is a blend."""
    if "+" in name:
        return MODELS[DEFAULT_MODEL]._replace(members=tuple(name.split("+")))
    return MODELS["logistic" if name == LINEAR_REGRESSOR else name]


def as_regressors(models: Mapping[str, Model]) -> dict[str, Model]:
    return {name.replace("logistic", LINEAR_REGRESSOR): model for name, model in models.items()}


def choose_models(chosen: Sequence[Any]) -> dict[str, Model]:
    """Each is the name of a built-in model or blend, or an estimator of the caller's own."""
    models: dict[str, Model] = {}
    for choice in chosen or [DEFAULT_MODEL]:
        if isinstance(choice, str) and set(choice.split("+")) <= {*MODELS, LINEAR_REGRESSOR}:
            models[choice] = built_in(choice)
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
