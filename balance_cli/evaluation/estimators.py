"""Fit one estimator to encoded rows, and get a function that answers for others."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from balance_cli.errors import BalanceError, InputError
from balance_cli.evaluation.inputs import Encoder
from balance_cli.evaluation.models import Job, Model, build, parse_params
from balance_cli.evaluation.own_models import running
from balance_cli.evaluation.predictions import Truth
from balance_cli.runtime.remarks import first_line
from balance_cli.runtime.workers import jobs
from balance_cli.sampling.arrays import Floats, Rows

THREADED_CELLS = 1_000_000  # in a smaller fit, OpenMP's threads mostly wait for each other
Answer = Callable[[Any], Floats]  # for encoded rows


class Learner(NamedTuple):
    """Each method learns from some of the train rows."""

    name: str
    model: Model
    truth: Truth
    inputs: Any  # the train rows, encoded
    encoder: Encoder
    labels: Mapping[int, Any] | None  # what to call each class, if not by a number
    seed: int

    def answer(self, rows: Rows, cascade: bool) -> Answer:
        """Class probabilities or, for a binned target, estimates of it."""
        if self.truth.values is None:
            return self._probabilities(rows)
        return self._cascade(rows) if cascade else self._estimates(rows)

    def _cascade(self, rows: Rows) -> Answer:
        """A classifier picks the bin, and that bin's own regressor the value within it."""
        labels, values = self.truth.labels[rows], np.asarray(self.truth.values)[rows]
        pick, within = self._probabilities(rows), {}
        for label in np.unique(labels):
            own = labels == label
            within[label] = self._estimates(rows[own]), values[own].min(), values[own].max()

        def answer(inputs: Any) -> Floats:
            bins, estimates = pick(inputs).argmax(1), np.empty(inputs.shape[0])
            for label in np.unique(bins):
                estimate, low, high = within[label]
                estimates[bins == label] = estimate(inputs).clip(low, high)[bins == label]
            return estimates

        return answer

    def _probabilities(self, rows: Rows) -> Answer:
        present, labels = np.unique(self.truth.labels[rows], return_inverse=True)
        names, classes = np.arange(len(present)), len(self.truth.classes)
        if self.labels:
            names = np.array([self.labels[label] for label in present.tolist()])
        elif self.model.is_own and len(present) == 2 and present[0] == self.truth.positive:
            names = names[::-1]  # a setting such as scale_pos_weight means the class 1
        given = self._fit("predict_proba", rows, names[labels]) if len(present) > 1 else None
        name = self.name
        order = list(getattr(given and given.estimator, "classes_", np.sort(names)))
        if len(order) != len(names) or set(order) != set(names):
            raise InputError(f"the classes_ of {name} are not the labels that it was given.")
        columns = present[[names.tolist().index(label) for label in order]]

        def answer(inputs: Any) -> Floats:
            result, scores = np.zeros((inputs.shape[0], classes)), given(inputs) if given else 1
            if given and np.shape(scores) != (inputs.shape[0], len(columns)):
                raise InputError(f"{name} must give one score for each row and class.")
            result[:, columns] = scores
            return result

        return answer

    def _estimates(self, rows: Rows) -> Answer:
        values = np.asarray(self.truth.values)[rows]
        if len(rows) == 1:
            return lambda inputs: np.full(inputs.shape[0], values[0])
        return self._fit("predict", rows, values)

    def _fit(self, method: str, rows: Rows, answers: Floats) -> "_Answering":
        name, model, train = self.name, self.model, self.inputs
        if len(rows) != train.shape[0] or model.is_own or (np.diff(rows) != 1).any():
            train = train.take(rows) if hasattr(train, "iloc") else train[rows]
        threads = jobs() if train.size > THREADED_CELLS else 1
        job = Job(method == "predict", self.seed, jobs(), self.encoder.categories, train.shape)
        estimator = build(model, job._replace(threads=threads) if model.is_own else job)
        if not hasattr(estimator, method):
            remedy = "Wrap it in CalibratedClassifierCV, or pass --bins if it is a regressor."
            raise InputError(f"{name} gives no scores: it has no {method} method.", remedy)
        if model.inputs == "codes":
            train[:, np.isnan(train).all(0)] = 0  # boosting cannot bin a column of blanks
        weighting = self._weighting(estimator, rows)
        try:
            with _guarded(name, model, "be fitted"), _openmp().limit(limits=threads):
                estimator.fit(train, answers, **weighting)
        except BalanceError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"{name} could not be fitted: {first_line(error)}") from error
        if hasattr(estimator, "estimators_") and hasattr(estimator, "n_jobs"):
            estimator.n_jobs = None  # threads would add up the trees' votes in any order
        return _Answering(name, model, estimator, method, self.encoder.fill)

    def _weighting(self, estimator: Any, rows: Rows) -> dict[str, Floats]:
        if self.truth.weights is None:
            return {}
        step = ""
        while hasattr(estimator, "steps"):  # a pipeline wants to know which step they are for
            step, estimator = f"{step}{estimator.steps[-1][0]}__", estimator.steps[-1][1]
        accepted = inspect.signature(estimator.fit).parameters.values()
        if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in accepted):
            raise InputError(
                f"{self.name} cannot be trained with weights: its fit takes no sample_weight.",
                "Choose another model, or resample without weights.",
            )
        weights = self.truth.weights[rows]
        # The built-in penalties are set for rows that weigh 1.
        return {f"{step}sample_weight": weights if self.model.is_own else weights / weights.mean()}


@dataclass(frozen=True)
class _Answering:
    name: str
    model: Model
    estimator: Any
    method: str
    fill: Callable[[Any], Any] | None

    def __call__(self, inputs: Any) -> Floats:
        try:
            return self._answer(inputs)
        except InputError:
            if not self.fill:
                raise
            return self._answer(self.fill(inputs))

    def _answer(self, inputs: Any) -> Floats:
        with _guarded(self.name, self.model, "score rows"):
            answers = np.asarray(getattr(self.estimator, self.method)(inputs), float)
        if not np.isfinite(answers).all():
            raise InputError(
                f"{self.name} gave a score that is no number.", "Look for vast values."
            )
        return answers


def _guarded(name: str, model: Model, doing: str) -> AbstractContextManager[None]:
    return running(name, doing, parse_params(model.params)) if model.is_own else nullcontext()


@cache
def _openmp() -> Any:
    import sklearn  # noqa: F401  # loads the OpenMP library that the controller looks for
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
