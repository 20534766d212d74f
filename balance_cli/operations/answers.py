"""Each scored row's answers as columns, for `--save-predictions` and `predict`."""

import numpy as np
import pyarrow as pa

from balance_cli.evaluation.predictions import Predictions
from balance_cli.evaluation.results import Evaluation
from balance_cli.sampling.arrays import Floats
from balance_cli.tables.arrow import from_numpy, texts


def saved_columns(result: Evaluation, as_text: bool) -> dict[str, pa.Array]:
    """A lone result, or the winner, has plain column names; any other has `NAME:` in front."""
    truth = next(iter(result.predictions.values())).truth
    labels = texts(truth.classes) if as_text else result.typed_classes
    true = (
        labels.take(from_numpy(truth.labels)) if truth.values is None else from_numpy(truth.values)
    )
    columns = {"row": from_numpy(truth.rows), "true": true}
    if truth.weights is not None:
        columns["weight"] = from_numpy(truth.weights)
    for name, predictions in result.predictions.items():
        prefix = "" if len(result.predictions) == 1 or name == result.best else f"{name}:"
        answers = answer_columns(predictions, labels)
        columns |= {prefix + kind: cells for kind, cells in answers.items()}
    order = from_numpy(np.argsort(truth.rows))
    return {name: cells.take(order) for name, cells in columns.items()}


def answer_columns(predictions: Predictions, labels: pa.Array) -> dict[str, pa.Array]:
    truth, decided = predictions.truth, labels.take(from_numpy(predictions.predicted))
    if predictions.output is None:
        return {"pred": decided}
    if truth.binned:
        return {"pred": from_numpy(predictions.output), "bin": decided}
    columns = {"pred": decided}
    adjusted = {f"{kind}_score": output for kind, output in predictions.adjusted.items()}
    for kind, output in ({"score": predictions.output} | adjusted).items():
        if truth.positive is None:
            columns |= {f"{kind}:{n}": _cells(output[:, c]) for c, n in enumerate(truth.classes)}
        else:
            columns[kind] = _cells(output if output.ndim == 1 else output[:, truth.positive])
    return columns


def _cells(scores: Floats) -> pa.Array:
    return from_numpy(scores, valid=~np.isnan(scores))
