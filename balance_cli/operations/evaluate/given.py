"""`--predictions`: the same report for a model of the user's own."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import permutations

import numpy as np

from balance_cli.errors import InputError, LeakError, UsageError
from balance_cli.evaluation.metrics import Scored, measure
from balance_cli.evaluation.thresholds import DEFAULT, Goal, parse_threshold
from balance_cli.operations import guard
from balance_cli.operations.dataset import Dataset, load_dataset, open_file
from balance_cli.operations.evaluate.classes import choose_positive, truth_of
from balance_cli.operations.evaluate.results import Findings, Result, number
from balance_cli.operations.evaluate.verdicts import against_first
from balance_cli.operations.outcome import Document
from balance_cli.runtime.remarks import listed, quoted, warn
from balance_cli.sampling.arrays import Floats, Mask, every_row
from balance_cli.settings import Evaluating, Input
from balance_cli.tables.columns.bins import read_numbers
from balance_cli.tables.columns.labels import UNLABELLED, Labels, read_labels
from balance_cli.tables.columns.names import find_columns


def judge_given(asked: Evaluating, given: Input, seed: int, stack: ExitStack) -> Findings:
    threshold = _threshold(asked)
    file = stack.enter_context(open_file(str(asked.predictions), given.reading))
    guard.allow_testing(file, may_have_changed=True)
    data = load_dataset(file, given)
    preds = find_columns(data.table, asked.pred, "--pred")
    scores = find_columns(data.table, asked.score, "--score")
    if len(set(named := [*preds, *scores, data.labels.column])) < len(named):
        raise UsageError("--target, --pred and --score name one column twice.", "Name each once.")

    binned = data.labels.values is not None
    predicted = {} if binned else {column: _predicted(data, column) for column in preds}
    labels = _with_predicted_classes(data.labels, predicted)
    truth = truth_of(replace(data, labels=labels), choose_positive(labels, labels.counts, asked))
    results = {}
    for column in preds:
        if binned:
            results[column] = Result(truth.judge(_numbers(data, column, "--pred")))
        else:
            codes = predicted[column].renamed(labels).codes
            results[column] = Result(Scored(labels.codes, codes, truth.classes, truth.positive))
    for column in scores:
        results[column] = Result(
            _from_scores(data, labels, truth.positive, column, threshold), threshold
        )
    file.opened.check_unchanged()
    details = {"target": labels.column, "test": file.path} | _agreement(results)
    details |= against_first(results, False, seed) | ({"bins": labels.edges} if binned else {})
    return Findings(labels.names, results, "predictions", every_row(0), details)


def _threshold(asked: Evaluating) -> float:
    threshold = parse_threshold(asked.threshold) if asked.threshold else DEFAULT
    if isinstance(threshold, Goal):
        raise LeakError(
            f"--threshold {asked.threshold} would be tuned on the very rows that it is scored on.",
            "Choose it on validation rows, and pass it as a number.",
        )
    if asked.threshold and not asked.score:
        raise UsageError("--threshold applies to --score, not to --pred.", "Drop it.")
    return threshold


def _refuse_gaps(data: Dataset, column: str, missing: Mask) -> None:
    if missing.any():
        raise InputError(
            f"{data.table.position(int(missing.argmax()))} has no prediction in {quoted(column)}.",
            "Fill it in or remove the row.",
        )


def _predicted(data: Dataset, column: str) -> Labels:
    try:
        labels = read_labels(data.table, column)
    except InputError as error:
        if "--bins" not in error.remedy:
            raise
        raise InputError(error.cause, "If it holds scores, pass it as --score.") from None
    _refuse_gaps(data, column, labels.codes == UNLABELLED)
    return labels


def _numbers(data: Dataset, column: str, flag: str) -> Floats:
    values = read_numbers(data.table, column, flag)
    _refuse_gaps(data, column, np.isnan(values))
    return values


def _with_predicted_classes(labels: Labels, predicted: dict[str, Labels]) -> Labels:
    """A model may predict a class that these rows lack, but not speak another language."""
    for column, own in predicted.items():
        known = labels.index_of(own.names)
        new = [name for name, label in zip(own.names, known, strict=True) if label is None]
        if new and (len(labels.names) == 2 or len(new) > len(known) / 2):
            raise InputError(
                f"{quoted(column)} predicts {listed(new)}, and the classes of "
                f"{quoted(labels.column)} are {listed(labels.names)}.",
                "Spell the labels one way in both or, if it holds scores, pass it as --score.",
            )
        labels = replace(labels, names=[*labels.names, *new])
    return labels


def _from_scores(
    data: Dataset, labels: Labels, positive: int | None, column: str, threshold: float
) -> Scored:
    if positive is None or len(labels.names) != 2:
        raise InputError(
            f"--score ranks one class against another, and {quoted(labels.column)} has "
            f"{len(labels.names)}.",
            "Use --pred, or a target column with two classes.",
        )
    scores = _numbers(data, column, "--score")
    decided = np.where(scores >= threshold, np.int16(positive), np.int16(1 - positive))
    scored = Scored(labels.codes, decided, 2, positive, scores)
    name = quoted(labels.names[positive])
    if not scored.has_probabilities:
        warn(f"{quoted(column)} is no probability; rows from {threshold:g} up count as {name}.")
    if measure(scored, only="roc_auc")["roc_auc"] < 0.4:
        warn(
            f"{quoted(column)} is lower for class {name}. If it scores the other, pass --positive."
        )
    return scored


def _agreement(results: dict[str, Result]) -> Document:
    """Cohen's kappa between each pair of models."""
    kappas: Document = {}
    for a, b in permutations(results, 2):
        ours, theirs = results[a].scored, results[b].scored
        between = Scored(ours.predicted, theirs.predicted, ours.classes, None)
        kappas.setdefault(a, {})[b] = number(measure(between, only="kappa")["kappa"])
    return {"agreement": kappas} if kappas else {}
