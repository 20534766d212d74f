"""The scikit-learn models. Only a process that fits one imports the library."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from balance_cli.errors import InputError
from balance_cli.evaluation.matrix import Style, matrices
from balance_cli.runtime.workers import jobs
from balance_cli.sampling.arrays import Codes, Floats, Rows
from balance_cli.sampling.features import Features

FOREST_TREES = 100
_STYLES: dict[str, Style] = {"boosting": "codes", "logistic": "standardised"}


@dataclass(frozen=True)
class Learner:
    """A model, with its training and test rows encoded once for any number of fits."""

    model: str
    train: Floats
    test: Floats
    categories: list[int]

    @staticmethod
    def of(model: str, train: Features, test: Features) -> "Learner":
        learner = Learner(model, *matrices(train, test, _STYLES.get(model, "one-hot")))
        if not learner.train.shape[1]:
            raise InputError(
                "no column can serve as a feature, so there is nothing to learn from.",
                "`balance inspect --columns` says why; --numeric and --categorical override it.",
            )
        return learner

    def probabilities(
        self,
        labels: Codes,
        classes: int,
        seed: int,
        rows: Rows,
        weights: Floats | None = None,
    ) -> Floats:
        """Of each class for each test row, after learning from some of the training rows."""
        result = np.zeros((len(self.test), classes))
        present = np.unique(labels[rows])
        if len(present) == 1:
            result[:, present] = 1
        else:
            model = _classifier(self.model, self.categories, seed)
            result[:, present] = self._run(model, labels, rows, weights, "predict_proba")
        return result

    def estimates(
        self,
        values: Floats,
        seed: int,
        rows: Rows,
        weights: Floats | None = None,
    ) -> Floats:
        if len(values[rows]) == 1:
            return np.full(len(self.test), values[rows][0])
        model = _regressor(self.model, self.categories, seed)
        return self._run(model, values, rows, weights, "predict").astype(float)

    def _run(
        self, model: Any, answers: Floats, rows: Rows, weights: Floats | None, method: str
    ) -> Floats:
        train = self.train[rows]
        if self.model == "boosting" and (unseen := np.isnan(train).all(0)).any():
            train = np.where(unseen, 0, train)
        with _thread_pools().limit(limits=jobs(), user_api="openmp"):
            with warnings.catch_warnings(action="ignore"):
                model.fit(train, answers[rows], sample_weight=weights)
            if hasattr(model, "n_jobs"):
                model.n_jobs = None  # threads would add up the trees' votes in any order
            return getattr(model, method)(self.test)


@cache
def _thread_pools() -> Any:
    import sklearn  # noqa: F401  # loads the OpenMP library that the controller looks for
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _boosting_options(categories: list[int], seed: int) -> dict[str, Any]:
    # Early stopping would validate on a slice of the training rows, which leaks once they
    # have been oversampled.
    return {
        "early_stopping": False,
        "categorical_features": categories or None,
        "random_state": seed,
    }


def _classifier(model: str, categories: list[int], seed: int) -> Any:
    from sklearn import ensemble, linear_model, tree

    match model:
        case "boosting":
            return ensemble.HistGradientBoostingClassifier(**_boosting_options(categories, seed))
        case "logistic":
            return linear_model.LogisticRegression(max_iter=1000)
        case "forest":
            return ensemble.RandomForestClassifier(FOREST_TREES, n_jobs=jobs(), random_state=seed)
        case "forest tree":
            return tree.DecisionTreeClassifier(max_features="sqrt", random_state=seed)
    return tree.DecisionTreeClassifier(random_state=seed)


def _regressor(model: str, categories: list[int], seed: int) -> Any:
    from sklearn import ensemble, linear_model, tree

    match model:
        case "boosting":
            return ensemble.HistGradientBoostingRegressor(**_boosting_options(categories, seed))
        case "logistic":
            return linear_model.Ridge()
        case "forest":
            return ensemble.RandomForestRegressor(FOREST_TREES, n_jobs=jobs(), random_state=seed)
    return tree.DecisionTreeRegressor(random_state=seed)
