"""Fit on a train table, and score the rows of another as they stream past."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from balance_cli.errors import UsageError
from balance_cli.evaluation import study
from balance_cli.evaluation.calibration import Calibration
from balance_cli.evaluation.fitting import Scorer
from balance_cli.evaluation.goals import Goal, Threshold, Top
from balance_cli.evaluation.predictions import Predictions, Truth, decide
from balance_cli.evaluation.thresholds import decided, highest
from balance_cli.operations import guard, leaks, plans, samples
from balance_cli.operations.answers import answer_columns
from balance_cli.operations.carrying import kept_columns, refuse_clash
from balance_cli.operations.dataset import Dataset
from balance_cli.operations.inputs import Input
from balance_cli.results import Result
from balance_cli.runtime.remarks import counted, listed, note, quoted, warn
from balance_cli.runtime.workers import each
from balance_cli.sampling.arrays import Counts, Floats, Mask, every_row
from balance_cli.sampling.features import Features
from balance_cli.schema.encoding import part_reader
from balance_cli.settings import Predicting
from balance_cli.tables.arrow import from_numpy, texts
from balance_cli.tables.table import Selection, Table

Finish = Callable[[int, Selection, dict[str, pa.Array]], Any]  # a part's place, it, its answers


@dataclass(frozen=True, kw_only=True)
class PredictResult(Result):
    command: str = "predict"
    file: str
    train: str
    target: str
    positive: str | None
    model: str
    strategy: str
    threshold: float | None
    calibrated_on: str | None  # "folds", or the validation table
    rows: int = 0
    predicted: dict[str, int] = field(default_factory=dict)
    output: str | None = None  # once it has been written
    carried: dict[str, str] = field(repr=False)


class _Job(NamedTuple):
    """All that a worker needs to answer for a part."""

    score: Callable[[Selection], tuple[Floats, Counts]]  # and each feature's unfamiliar cells
    truth: Truth  # with no rows: it says what the classes are
    threshold: Threshold
    basis: Predictions | None
    calibration: Calibration | None
    labels: pa.Array

    def answers(
        self, part: Selection, known: tuple[Floats, Mask] | None
    ) -> tuple[dict[str, pa.Array], Counts]:
        """And the rows predicted of each class, followed by each feature's unfamiliar cells."""
        output, unfamiliar = (known[0], np.zeros(0, int)) if known else self.score(part)
        if known:
            found = decide(self.truth, output, np.where(known[1], -np.inf, np.inf))
        else:
            found = decided(self.threshold, self.truth, output, self.basis)
        calibrated = self.calibration(output) if self.calibration else output * np.nan
        found = replace(found, adjusted={"calibrated": calibrated})
        row = from_numpy(np.arange(part.start, part.start + len(part)))
        counts = np.bincount(found.predicted, minlength=len(self.truth.classes))
        return {"row": row} | answer_columns(found, self.labels), np.append(counts, unfamiliar)


@dataclass
class Scoring:
    """A fitted model and the rows that it is to score. `result` is complete once they have been."""

    result: PredictResult
    table: Table
    kept: list[str]
    _columns: list[str]
    _job: _Job

    def parts(self, finish: Finish, as_text: bool) -> Iterator[Any]:
        """`finish` of each part of the table in turn, which runs on the workers."""
        job = self._job._replace(labels=texts(self._job.truth.classes)) if as_text else self._job
        parts = self.table.selections(list(dict.fromkeys(self._columns + self.kept)))
        known = self._highest(job.threshold) if isinstance(job.threshold, Top) else lambda _: None
        items = ((place, part, known(part)) for place, part in enumerate(parts))
        totals: Any = 0
        for finished, counts in each(
            partial(_answer, job, self.kept, finish), items, "Scoring", self.table.source.place
        ):
            totals += counts
            yield finished
        counts, unfamiliar = np.split(totals, [len(job.truth.classes)])
        self._remark_on(unfamiliar)
        predicted = dict(zip(job.truth.classes, counts.tolist(), strict=True))
        self.result = replace(self.result, rows=len(self.table), predicted=predicted)

    def _remark_on(self, unfamiliar: Counts) -> None:
        for name, count in zip(self._columns, unfamiliar.tolist(), strict=False):
            if count:
                say = warn if count >= 20 and 4 * count > len(self.table) else note
                say(
                    f"In {counted(count, 'row')} of {self.table.name}, {quoted(name)} is unlike "
                    "any train row's: a new level, a first blank, or far out of range."
                )

    def _highest(self, top: Top) -> Callable[[Selection], tuple[Floats, Mask] | None]:
        """Which rows those are is known only once all have been scored."""
        parts, place = self.table.selections(self._columns), self.table.source.place
        outputs, unfamiliar = zip(*each(self._job.score, parts, "Ranking", place), strict=True)
        output = np.concatenate(outputs)
        del outputs
        self._remark_on(np.sum(unfamiliar, 0))
        scores = output[:, self._job.truth.positive]
        flagged = highest(scores, every_row(len(scores)), top.of(len(scores)))
        self.result = replace(self.result, threshold=float(scores[flagged].min()))
        return lambda part: (output[part.start :][: len(part)], flagged[part.start :][: len(part)])


def _answer(job: _Job, kept: list[str], finish: Finish, item: tuple[int, Selection, Any]) -> Any:
    place, part, known = item
    part = replace(part, piece=part.piece.loaded())
    answers, counts = job.answers(part, known)
    refuse_clash(kept, list(answers))
    return finish(place, part, answers), counts


def predict(
    train: Input, new: Input, valid: Input | None, model: Any, asked: Predicting
) -> Scoring:
    stakes = plans.stakes_of(asked)
    strategies = [asked.strategy] if asked.strategy else []
    plan = plans.make_plan([] if model is None else [model], strategies, asked, [train])
    if asked.costs and asked.threshold and plan.threshold != Goal("cost"):
        raise UsageError("--costs only sets the threshold, and --threshold does too.", "Drop one.")
    guard.allow_training(train, cross_validates=False)
    if valid:
        guard.allow_testing(valid)
        guard.allow_pair(train, valid)
    _, (data,), (validation,) = samples.load_alike([train], [valid], asked)
    question = samples.Question(samples.choose_positive(data, validation, asked.positive), stakes)
    if not (valid or train.record or asked.positive):
        _require_plain_positive(data, question.positive)
    plan = plans.fitted_to_target(plan, data, question.positive, asked)
    plan = replace(plan, threshold=plans.threshold_of(asked, data, bool(valid or asked.costs)))
    if data.labels.edges:
        plans.refuse_for_estimates(asked, valid=valid)
    names = samples.feature_names(data, new.table)
    kept = kept_columns(new.table, asked.keep)
    refuse_clash(kept, ["row", "pred", "score", "calibrated_score"])
    data, rows = _to_learn_from(data, question, plan, asked, has_valid=bool(valid))
    (held_out,) = samples.validation_samples([data], validation, question, asked)
    leaks.report_giveaways(data)
    *_, candidate = plan.candidates().values()
    scorer, basis = study.for_new_rows(plan, candidate, rows._replace(valid=held_out))
    read = part_reader(replace(data.for_models, in_ticks=False), new.table, names)
    job = _job(
        _scoring(scorer, read, rows.train.features), rows.train.truth, plan.threshold, basis, data
    )
    result = PredictResult(
        file=new.key,
        train=train.key,
        target=data.labels.column,
        positive=None if question.positive is None else data.labels.names[question.positive],
        model=candidate.model_name,
        strategy=candidate.strategy.name,
        threshold=_fixed(plan.threshold, basis, rows.train.truth),
        calibrated_on=valid.key if valid else "folds" if basis else None,
        carried=data.unused_by_models,
    )
    return Scoring(result, new.table, kept, list(names.values()), job)


def _require_plain_positive(data: Dataset, positive: int | None) -> None:
    """A table that was balanced elsewhere no longer shows which class is rare."""
    labels = data.labels
    is_even = positive is not None and labels.counts.max() < 1.5 * labels.counts.min()
    if is_even and not labels.edges and labels.index_of(["1", "true", "yes"]).count(positive) == 0:
        raise UsageError(
            f"the classes of {data.input.name} are about even, so neither is plainly the rare one.",
            f"Name the one to score with --positive: {listed(labels.names)}.",
        )


def _to_learn_from(
    data: Dataset, question: samples.Question, plan: study.Plan, asked: Predicting, has_valid: bool
) -> tuple[Dataset, study.Samples]:
    """With folds for the threshold and the calibration, unless those have other rows or none."""
    without_folds = partial(samples.to_learn_from, data, question, plan, asked, False)
    if has_valid or data.labels.edges:
        if asked.folds:
            raise UsageError("--folds does not apply: nothing is cross-validated.", "Drop it.")
        return without_folds()
    if isinstance(plan.threshold, Goal):
        guard.allow_training(data.input, cross_validates=True)
    elif data.input.purpose == "resampled":
        warn(
            f"calibrated_score is blank: {data.input.name} is resampled, so it has no true rates "
            "to calibrate on. Pass --valid FILE, or the plain train file and a --strategy."
        )
        return without_folds()
    return samples.to_learn_from(data, question, plan, asked, True)


def _scoring(scorer: Scorer, read: Callable[[Selection], Features], train: Features) -> Any:
    is_complete, known = ~np.isnan(train.numbers).any(0), list(map(np.unique, train.levels.T))
    is_written = train.texts is not None and (train.texts != "").all(0)
    low, high = np.fmin.reduce(train.numbers), np.fmax.reduce(train.numbers)
    low, high = (end / train.ticks_per_unit for end in (2 * low - high, 2 * high - low))

    def score(part: Selection) -> tuple[Floats, Counts]:
        rows = read(part)
        unseen = [
            np.sum(~np.isin(own, levels)) for own, levels in zip(rows.levels.T, known, strict=True)
        ]
        is_odd = (
            (np.isnan(rows.numbers) & is_complete) | (rows.numbers < low) | (rows.numbers > high)
        )
        blanks = [] if rows.texts is None else ((rows.texts == "") & is_written).sum(0)
        return scorer(rows), np.concatenate([is_odd.sum(0), unseen, blanks]).astype(int)

    return score


def _job(
    score: Any, truth: Truth, threshold: Threshold, basis: Predictions | None, data: Dataset
) -> _Job:
    calibration = Calibration.fit(np.asarray(basis.output), basis.truth) if basis else None
    empty, labels = truth.take(every_row(0)), samples.typed_classes(data, truth.classes)
    basis = basis and Predictions(empty, empty.labels, None, basis.threshold, basis.weights)
    return _Job(score, empty, threshold, basis, calibration, labels)


def _fixed(threshold: Threshold, basis: Predictions | None, truth: Truth) -> float | None:
    if isinstance(threshold, Goal) and basis:
        return basis.threshold
    plain = decide(truth, np.zeros((0, len(truth.classes))) if not truth.binned else np.zeros(0))
    return threshold if isinstance(threshold, float) else plain.threshold
