"""Weights in training and in the figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import balance_cli
from tests.support import balance, blobs, fails, read, report, write


def surveyed(*sizes, seed=0, **shape):
    frame = blobs(*sizes, seed=seed, **shape)
    return frame.assign(sw=np.random.default_rng(seed).lognormal(5, 0.7, len(frame)).round(1))


@pytest.mark.parametrize("sizes", [(700, 150), (400, 300, 100)])
def test_weighted_figures_equal_scikit_learns(sizes):
    frame = surveyed(*sizes)
    write("d.csv", frame.assign(sw=frame.sw.mask(frame.index % 20 == 0, 0)))
    balance("split d.csv -t y --weight sw --train train.csv --test test.csv")
    said = report("evaluate train.csv --test test.csv --model logistic --save-predictions p.csv")
    saved, found = read("p.csv"), said["results"]["train.csv"]
    assert said["carried"] == {"sw": "weight"} and saved.weight.equals(read("test.csv").sw)
    y, called, weights = saved.true, saved.pred, {"sample_weight": saved.weight}
    average = {"average": "binary" if len(sizes) == 2 else "macro"}
    scores = saved.filter(like="score").squeeze()
    expected = {
        "precision": metrics.precision_score(y, called, **average, **weights),
        "recall": metrics.recall_score(y, called, **average, **weights),
        "f1": metrics.f1_score(y, called, **average, **weights),
        "kappa": metrics.cohen_kappa_score(y, called, **weights),
        "mcc": metrics.matthews_corrcoef(y, called, **weights),
        "accuracy": metrics.accuracy_score(y, called, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **weights),
        "roc_auc": metrics.roc_auc_score(y, scores, multi_class="ovr", **weights),
        "average_precision": metrics.average_precision_score(y, scores, **weights),
        "brier": metrics.brier_score_loss(y, scores, **weights),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert all(low <= found[name] <= high for name, (low, high) in found["intervals"].items())
    each = metrics.f1_score(y, called, average=None, **weights)
    assert [figures["f1"] for figures in found["per_class"].values()] == pytest.approx(each)
    again = report("evaluate --predictions p.csv -t true --pred pred --weight weight")
    assert again["results"]["pred"]["f1"] == pytest.approx(expected["f1"])


def test_flagging_every_row_is_worth_nothing_whatever_the_weights():
    for seed in range(12):
        frame = surveyed(90, 40, seed=seed).assign(p=1)
        result = balance_cli.evaluate(None, "y", predictions=frame, pred="p", weight="sw")
        for figures in (result.guessing.metrics, result.results["p"].metrics):
            assert figures["g_mean"] == figures["specificity"] == 0 and np.isnan(figures["mcc"])


def test_a_binned_target_has_weighted_errors():
    write("d.csv", surveyed(400).assign(y=lambda f: f.x0 * 3 + f.x1**2))
    said = report(
        "evaluate d.csv -t y --bins q0.9 --weight sw --model ridge --save-predictions p.csv"
    )
    saved = read("p.csv")
    expected = metrics.mean_absolute_error(saved.true, saved.pred, sample_weight=saved.weight)
    assert said["results"]["d.csv"]["mae"] == pytest.approx(expected)


@pytest.mark.parametrize("named_early", [True, False])
def test_a_model_is_trained_with_both_kinds_of_weight_once_each(named_early):
    parts = balance_cli.split(surveyed(600, 100), "y", ignore="sw")
    own = {"weight": "sw"} if named_early else {}
    fit = balance_cli.resample(parts.train, None, "smote", add_weights="w", mark="m", **own)
    result = balance_cli.evaluate(fit, test=parts.test, model=LogisticRegression(), weight="sw")
    features, weights = ["x0", "x1", "x2", "x3"], fit.w if named_early else fit.w * fit.sw
    model = LogisticRegression().fit(fit[features], fit.y, weights)
    assert result.predictions["train"].output == pytest.approx(
        model.predict_proba(parts.test[features])
    )


def test_appended_weights_give_sound_probabilities_and_stay_out_of_the_figures():
    write("d.csv", blobs(6000, 300))
    balance("split d.csv -t y --train train.csv --test test.csv")
    balance("undersample train.csv -o plain.csv")
    balance("undersample train.csv -o w.csv --add-weights w")
    line = "evaluate plain.csv w.csv --test test.csv --model logistic"
    plain, weighted = report(line)["results"].values()
    assert plain["predicted_rate"] > 3 * plain["true_rate"] == 3 * weighted["true_rate"]
    assert weighted["predicted_rate"] == pytest.approx(weighted["true_rate"], rel=0.25)
    assert "corrected_rate" in plain and "corrected_rate" not in weighted


@pytest.mark.slow
def test_the_unit_of_the_weights_changes_nothing():
    frame, line = surveyed(500, 80), "evaluate d.csv -t y --weight sw --compare --model logistic"
    found = []
    for unit in (1, 1 / 4096):
        write("d.csv", frame.assign(sw=frame.sw * unit))
        found.append(
            report(f"{line} --strategy smote --strategy class-weight --strategy guided -j 1")
        )
    assert found[0]["cv"] == found[1]["cv"] and found[0]["verdict"] == found[1]["verdict"]
    assert "--weight sw" in found[0]["reproduce"]["commands"][-1]


def test_a_tuned_threshold_follows_the_weights():
    frame, line = blobs(2000, 300), "evaluate d.csv -t y --model logistic --threshold precision=0.8"
    write("d.csv", frame.assign(sw=np.where(frame.x0 > 0.5, 1, 9)))
    found = report(f"{line} --weight sw")["results"]["d.csv"]
    assert found["precision"] >= 0.8


def test_weighted_intervals_cover_the_truth():
    chance, covered = np.random.default_rng(0), []
    for _ in range(60):
        y = np.repeat([0, 1], [200, 25])
        called = np.where(chance.random(len(y)) < 0.7, y, 1 - y)
        frame = pd.DataFrame({"y": y, "p": called, "sw": chance.lognormal(0, 1, len(y))})
        with pytest.warns(balance_cli.BalanceWarning):
            result = balance_cli.evaluate(None, "y", predictions=frame, pred="p", weight="sw")
        low, high = result.results["p"].intervals["recall"]
        covered.append(low <= 0.7 <= high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(("cell", "cause"), [(-1, "weight -1"), (None, "no weight"), ("x", '"x"')])
def test_a_bad_weight_is_named_by_its_line(cell, cause):
    frame = surveyed(50, 20).astype({"sw": object})
    frame.loc[3, "sw"] = cell
    write("d.csv", frame)
    fails("evaluate d.csv -t y --weight sw", "line 5", cause)
