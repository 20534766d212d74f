"""Every figure against scikit-learn, on the same predictions."""

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from tests.support import balance, blobs, fails, read, report, write


def expected(true, predicted, scores=None):
    average = "binary" if max(true) == 1 else "macro"
    confusion = metrics.multilabel_confusion_matrix(true, predicted)
    specificity = confusion[:, 0, 0] / confusion[:, 0].sum(1)
    figures = {
        "precision": metrics.precision_score(true, predicted, average=average, zero_division=0),
        "recall": metrics.recall_score(true, predicted, average=average),
        "f1": metrics.f1_score(true, predicted, average=average),
        "kappa": metrics.cohen_kappa_score(true, predicted),
        "mcc": metrics.matthews_corrcoef(true, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(true, predicted),
        "accuracy": metrics.accuracy_score(true, predicted),
        "g_mean": geometric_mean_score(true, predicted),
        "specificity": specificity[1] if average == "binary" else specificity.mean(),
    }
    if scores is not None:
        figures["roc_auc"] = metrics.roc_auc_score(true, scores, multi_class="ovr")
        figures["average_precision"] = metrics.average_precision_score(true, scores)
        figures["brier"] = metrics.brier_score_loss(true, scores)
    return figures


def check(result, true, predicted, scores=None):
    figures = expected(true, predicted, scores)
    assert {name: result[name] for name in figures} == pytest.approx(figures, abs=1e-12)
    confusion = [list(row.values()) for row in result["confusion"].values()]
    assert confusion == metrics.confusion_matrix(true, predicted).tolist()
    recalls = [figures["recall"] for figures in result["per_class"].values()]
    assert recalls == pytest.approx(metrics.recall_score(true, predicted, average=None))


@pytest.fixture
def predictions():
    chance = np.random.default_rng(0)
    y = (chance.random(3000) < 0.08).astype(int)
    smooth = 1 / (1 + np.exp(2 - 2 * y - chance.normal(size=3000)))
    frame = pd.DataFrame({"y": y, "smooth": smooth, "tied": smooth.round(1), "never": 0})
    frame["guess"] = np.where(chance.random(3000) < 0.9, y, 1 - y)
    write("p.csv", frame)
    return frame


def test_a_users_own_scores_and_labels(predictions):
    said = report(
        "evaluate --predictions p.csv -t y --score smooth --score tied --pred guess --threshold 0.4"
    )
    for name in ("smooth", "tied"):
        check(
            said["results"][name], predictions.y, (predictions[name] >= 0.4) * 1, predictions[name]
        )
    check(said["results"]["guess"], predictions.y, predictions.guess)
    assert said["results"]["guess"]["roc_auc"] is None
    assert said["results"]["tied"]["predicted_rate"] == pytest.approx(predictions.tied.mean())
    kappa = metrics.cohen_kappa_score(predictions.guess, predictions.tied >= 0.4)
    assert said["agreement"]["guess"]["tied"] == pytest.approx(kappa)


@pytest.mark.parametrize("sizes", [(400, 60), (300, 200, 40, 10)])
def test_a_fitted_models_saved_predictions(sizes):
    write("d.csv", blobs(*sizes, gap=0.8))
    balance("split d.csv -t y --test-size 0.4")
    said = report(
        "evaluate d.train.csv --test d.test.csv --model forest --save-predictions p.parquet"
    )
    saved = read("p.parquet")
    scores = saved.filter(like="score").squeeze().to_numpy()
    assert saved["true"].astype(int).tolist() == read("d.test.csv").y.tolist()
    assert said["positive"] == ("1" if len(sizes) == 2 else None)
    check(said["results"]["d.train.csv"], saved["true"].astype(int), saved.pred.astype(int), scores)


@pytest.mark.slow
def test_intervals_match_a_plain_bootstrap(predictions):
    intervals = report("evaluate --predictions p.csv -t y --score smooth")["results"]["smooth"][
        "intervals"
    ]
    chance = np.random.default_rng(1)
    samples = [predictions.iloc[chance.integers(0, 3000, 3000)] for _ in range(300)]
    for name, figure in {
        "f1": lambda s: metrics.f1_score(s.y, s.smooth >= 0.5),
        "average_precision": lambda s: metrics.average_precision_score(s.y, s.smooth),
    }.items():
        ends = np.percentile([figure(sample) for sample in samples], [2.5, 97.5])
        assert intervals[name] == pytest.approx(ends, abs=0.015)


def test_gates_exit_4_and_an_undefined_metric_fails(predictions):
    line = "evaluate --predictions p.csv -t y"
    balance(f"{line} --score smooth --min recall=0.3 --max brier=0.1")
    done = balance(f"{line} --score smooth --min recall=0.9 --max brier=0.1 --report r.md", code=4)
    assert "recall of smooth" in done.err and "brier" not in done.err and "recall" in done.out
    with open("r.md") as page:
        assert "Gate missed" in page.read()
    said = report(f"{line} --pred never --min precision=0", code=4)
    assert said["results"]["never"]["precision"] is None and "undefined" in said["missed"][0]
    fails(f"{line} --pred never --min recal=0.1", "recall", code=2)


def test_predictions_that_cannot_be_scored(predictions):
    line = "evaluate --predictions p.csv -t y"
    fails(f"{line} --score smooth --threshold best-f1", "tuned", code=3)
    fails(f"{line} --pred smooth", "--score")
    fails(f"{line} --pred guess --model tree", "--model", code=2)
    write("p.csv", predictions.assign(guess=predictions.guess.map({0: "no", 1: "yes"}), tied=None))
    fails(f"{line} --pred guess", '"no", "yes"')
    fails(f"{line} --score tied", "line 2")
