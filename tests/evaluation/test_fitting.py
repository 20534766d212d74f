"""Train files side by side."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from balance_cli.evaluation.calibration import prior_corrected
from tests.support import FRAUD, WINE, balance, blobs, fails, mixed, read, report, write


def test_resampling_trades_precision_for_recall_and_distorts_probabilities():
    balance(f"split {FRAUD} -t fraud --train train.csv --test test.csv")
    balance("smote train.csv -o smote.parquet")
    balance("undersample train.csv -o under.csv")
    said = report("evaluate smote.parquet train.csv under.csv --test test.csv --model logistic")
    smote, plain, under = said["results"].values()
    assert said["positive"] == "1" and said["carried"]["payment_id"] == "id"
    for result in (smote, under):
        assert result["recall"] > plain["recall"] and result["precision"] < plain["precision"]
        assert result["predicted_rate"] > 4 * result["true_rate"]
    assert under["corrected_rate"] == pytest.approx(under["true_rate"], abs=0.015)
    assert under["corrected_brier"] < under["brier"]
    assert "corrected_rate" not in smote and "corrected_rate" not in plain


def test_990_to_10_undersampled_corrects_a_half_to_one_in_a_hundred():
    assert (
        prior_corrected(np.array([[0.5, 0.5]]), np.array([990, 10]), np.array([10, 10]))[0, 1]
        == 0.01
    )
    write("train.csv", pd.DataFrame({"x": ["a"] * 1000, "y": [0] * 990 + [1] * 10}))
    write("test.csv", "x,y\nb,0\nb,1\n")
    balance("undersample train.csv -t y --assume-train -o under.csv --categorical x")
    balance("evaluate under.csv --test test.csv --model tree --save-predictions p.csv")
    assert read("p.csv")[["score", "corrected_score"]].to_numpy().tolist() == [[0.5, 0.01]] * 2


def test_boosting_is_scikit_learns_with_no_early_stopping():
    train, test = (blobs(*rows, columns=3).round(1) for rows in ((9000, 2000), (400, 100)))
    write("train.csv", train)
    write("test.csv", test.iloc[:, ::-1])
    balance("evaluate train.csv --test test.csv -t y --save-predictions p.csv")
    settings = {"max_leaf_nodes": 15, "min_samples_leaf": 10, "l2_regularization": 1}
    model = HistGradientBoostingClassifier(early_stopping=False, **settings)
    scores = model.fit(train.iloc[:, :3], train.y).predict_proba(test.iloc[:, :3])[:, 1]
    assert np.abs(read("p.csv").score - scores).mean() < 0.005


def test_ids_are_no_features_even_once_oversampling_has_repeated_them():
    frame = blobs(300, 20, 20, gap=0).sort_values("y").round(2)
    frame = frame.assign(line=range(340), ref=[f"K{n}x" for n in range(340)])
    write("d.csv", frame)
    balance("oversample d.csv -t y -o over.csv --test-out test.csv")
    said = report("evaluate over.csv --test test.csv --model tree")
    assert said["carried"] == {"line": "id", "ref": "id"}
    assert said["results"]["over.csv"]["kappa"] < 0.4


@pytest.mark.parametrize("model", ["boosting", "logistic"])
def test_test_rows_do_not_shape_the_encoding(model):
    write("train.csv", mixed(200, 60))
    test, scores = mixed(40, 10, seed=5), []
    odd = test.assign(price=1e7, age=None, city="Oslo")
    for frame in (test, pd.concat([test, odd, odd])):
        write("test.csv", frame)
        balance(f"evaluate train.csv --test test.csv -t y --model {model} --save-predictions p.csv")
        scores.append(read("p.csv").score[:50].tolist())
    assert scores[0] == pytest.approx(scores[1])


def test_positive_names_one_of_many_classes():
    balance(f"split {WINE} -t quality --train a.csv --test b.csv")
    said = report("evaluate a.csv --test b.csv --model logistic --positive 7 --threshold 0.2")
    result = said["results"]["a.csv"]
    assert said["positive"] == "7" and result["recall"] == result["per_class"]["7"]["recall"] > 0.6
    fails("evaluate a.csv --test b.csv --threshold 0.2", "--positive", code=2)
    fails("evaluate a.csv --test b.csv --positive 9", '"3", "4"')


@pytest.mark.parametrize(
    ("goal", "metric", "least"),
    [("recall=0.9", "recall", 0.9), ("precision=0.8", "precision", 0.8), ("best-f1", "f1", 0.6)],
)
def test_a_threshold_is_tuned_on_training_folds_alone(goal, metric, least):
    write("train.csv", blobs(4000, 400))
    results = []
    for test in (blobs(4000, 400, seed=1), blobs(50, 50, gap=0, seed=2)):
        write("test.csv", test)
        line = f"evaluate train.csv --test test.csv -t y --model logistic --threshold {goal} -j 1"
        results.append(report(line)["results"]["train.csv"])
    assert results[0]["threshold"] == results[1]["threshold"] != 0.5
    assert least - 0.05 * goal.startswith("best") <= results[0][metric] < least + 0.12
    assert results[0]["untuned"]["recall"] != results[0]["recall"]


def test_a_test_file_that_differs_gets_a_message():
    frame = mixed(60, 20)
    write("train.csv", frame)
    for test, mention in (
        (frame.drop(columns="age"), '"age"'),
        (frame.assign(y=frame.y.map({0: "no", 1: "yes"})), '"no", "yes"'),
        (frame.assign(age=["old", *frame.age[1:]]), '"old"'),
    ):
        write("test.csv", test.iloc[::-1])
        fails("evaluate train.csv --test test.csv -t y", mention)
